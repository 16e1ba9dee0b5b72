"""The arguments and flags that several commands share."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer

from recif.app.options import FLAGS, LimitOptions, Options, listed
from recif.cli import completion
from recif.core.formats.text import seconds_in

F = TypeVar("F", bound=Callable[..., None])
LIMITS = list(LimitOptions.__annotations__)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        return seconds_in(text) if re.fullmatch(r"(?i)([\d.]+ ?(d|h|min|m|s) ?)+", text) else float(text)
    raise typer.BadParameter("Give seconds, or a time such as 90m or 8h.")


def flag(name: str | Sequence[str], text: str, metavar: str | None = None) -> Any:
    parser = _seconds if metavar == "TIME" else None
    return typer.Option(*listed(name), help=text, metavar=metavar, show_default=False, parser=parser)


def option(name: str) -> Any:
    """Makes the flag of one of a run's options."""
    declared = FLAGS[name]
    return flag(declared.names or f"--{name.replace('_', '-')}", declared.help, declared.metavar)


def _parameter(name: str) -> Parameter:
    declared = get_args(Options.__annotations__[name])[0]
    first = next(iter(get_args(declared)), declared)
    kind: Any = list[str] if get_origin(first) is Sequence else first
    default = False if declared is bool else None
    kind = kind if declared is bool else kind | None
    annotation = Annotated[kind, option(name)]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def with_options(*names: str) -> Callable[[F], F]:
    """Gives a command the flags of these options, which it receives in its `**options`."""

    def decorate(command: F) -> F:
        *own, _ = signature(command, eval_str=True).parameters.values()
        first = [each for each in own if each.kind is not Parameter.KEYWORD_ONLY]
        every = [*first, *map(_parameter, names), *own[len(first) :]]
        vars(command)["__signature__"] = Signature(every)
        command.__annotations__ = {each.name: each.annotation for each in every}
        return command

    return decorate


RunId = Annotated[
    str | None,
    typer.Argument(
        metavar="[RUN]",
        help="A run, or the start of its id. The latest by default.",
        autocompletion=completion.runs,
    ),
]
Json = Annotated[bool, flag("--json", "Print one JSON document.")]
AgentName = Annotated[str | None, flag("--agent", "Only this agent, such as root/api.", "PATH")]
ConfigFile = Annotated[str | None, option("config")]
Runtime = Annotated[str | None, option("runtime")]
Model = Annotated[str | None, option("model")]
Detach = Annotated[bool, option("detach")]
Wait = Annotated[bool, option("wait")]
Topology = Annotated[str | None, option("topology")]
Complexity = Annotated[str | None, option("complexity")]
Quality = Annotated[str | None, option("quality")]
Oversight = Annotated[str | None, option("oversight")]
Sector = Annotated[str | None, flag("--sector", "The field of work, such as software or finance.", "S")]
ASK = "?"
"""Stands for the value of a flag that was given without one."""
