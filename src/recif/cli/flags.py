"""The arguments and flags that several commands share."""

from collections.abc import Callable, Sequence
from inspect import Parameter, Signature, signature
from typing import Annotated, Any, TypeVar, get_args, get_origin

import typer

from recif.app.options import FLAGS, LimitOptions, Options
from recif.cli import completion

F = TypeVar("F", bound=Callable[..., None])
LIMITS = list(LimitOptions.__annotations__)


def flag(name: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=text, metavar=metavar, show_default=False)


def option(name: str) -> Any:
    """Makes the flag of one of a run's options."""
    declared = FLAGS[name]
    names = declared.names or [f"--{name.replace('_', '-')}"]
    return typer.Option(*names, help=declared.help, metavar=declared.metavar, show_default=False)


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
