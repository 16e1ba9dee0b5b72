"""Declares what a caller may ask of a run, once for the command line's flags and the API's arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

if TYPE_CHECKING:
    from recif.kernel.hooks import Module

StrPath = str | PathLike[str]


@dataclass(frozen=True)
class Flag:
    """Puts an option on the command line."""

    help: str
    metavar: str | None = None
    names: tuple[str, ...] = ()
    """By default, the option's own name with dashes."""


@dataclass(frozen=True)
class Setting(Flag):
    """A flag that overrides the configuration key of its name."""

    table: str = ""


class LimitOptions(TypedDict, total=False):
    jobs: Annotated[int | None, Setting("Sessions at once (4).", "N")]
    max_agents: Annotated[int | None, Setting("Agents in all (15).", "N")]
    max_depth: Annotated[int | None, Setting("Levels of agents (3).", "N")]
    budget_usd: Annotated[float | None, Setting("Dollars in all (20).", "X")]
    max_tokens: Annotated[int | None, Setting("Tokens in all, less cached reads (4 million).", "N")]
    max_time: Annotated[float | None, Setting("Time of work, in seconds or as 90m or 8h (2h).", "TIME")]


class Options(LimitOptions, total=False):
    """The options of a run. None means that one was not given."""

    goal_file: Annotated[StrPath | None, Flag("Read the goal from a file.", "FILE")]
    plan: Annotated[
        StrPath | Mapping[str, Any] | None,
        Flag("Skip planning and use this TOML, JSON or YAML plan.", "FILE"),
    ]
    checks: Annotated[
        Sequence[str] | None, Flag("A command that must pass. Repeatable.", "CMD", ("--check",))
    ]
    check: Sequence[str] | None
    """The same as `checks`, under the flag's name."""
    protect: Annotated[Sequence[str] | None, Setting("Paths that must not change. Repeatable.", "GLOB")]
    require_proof: Annotated[bool | None, Setting("Send back work that no test shows to do anything.")]
    team: Annotated[str | None, Flag("A team's name or folder. See `recif team list`.", "T")]
    preset: Annotated[str | None, Setting("solo-light or team-standard.", "P")]
    topology: Annotated[str | None, Setting("auto, pipeline, parallel, orchestrator or debate.", "T")]
    complexity: Annotated[str | None, Setting("auto, simple, medium or complex.", "C")]
    breaker: Annotated[str | None, Setting("fast, standard, critical or experiment.", "PROFILE")]
    runtime: Annotated[str | None, Setting("claude, codex, gemini, api, or one from your config.", "NAME")]
    model: Annotated[str | None, Setting("The model to use.", "MODEL")]
    config: Annotated[StrPath | None, Flag("Use this file in place of .recif/config.toml.", "FILE")]
    quality: Annotated[str | None, Setting("standard (checks only), review (the default) or debate.", "Q")]
    oversight: Annotated[str | None, Setting("autonomous, checkpoints (the default) or supervised.", "O")]
    yes: Annotated[bool, Flag("The same as --oversight autonomous.", names=("--yes", "-y"))]
    init: Annotated[bool, Flag("Make this folder a git repository if it is not in one.")]
    snapshot: Annotated[bool, Flag("Start from your uncommitted changes too.")]
    from_run: Annotated[str | None, Flag("Go on from that run's branch and decisions.", "RUN", ("--from",))]
    branch: Annotated[str | None, Flag("Name the run's branch (recif/RUN).", "NAME")]
    issue: Annotated[int | None, Flag("Take the goal from this issue of the project's forge.", "N")]
    pr: Annotated[bool, Flag("Push the result, and open a pull request.")]
    context: Annotated[
        Sequence[StrPath] | None, Flag("Source material: a file or folder. Repeatable.", "PATH")
    ]
    out: Annotated[StrPath | None, Flag("The goal is a document: put the result here.", "DIR")]
    format: Annotated[
        Sequence[str] | None, Flag("Also write the document as docx, pdf or html. Repeatable.", "FORMAT")
    ]
    temporal: Annotated[
        str | None, Setting("The Temporal server that queues the work.", "HOST:PORT", table="cluster")
    ]
    remote: Annotated[
        str | None, Setting("The git remote that all machines can reach.", "GIT_URL", table="cluster")
    ]
    detach: Annotated[bool, Flag("Go on in the background, and print the run's id.")]
    wait: Annotated[bool, Flag("Stay up until a usage limit lifts or an answer comes.")]
    dry_run: Annotated[bool, Flag("Show what would be used, and start nothing.")]
    project_dir: StrPath | None
    """Where the command would be typed. The current folder by default."""
    settings: Mapping[str, Any]
    """Any keys of the configuration, above all other layers."""
    base: str | None
    """The commit to start from, in place of the checkout's."""
    onto: str | None
    """The branch that the work is meant for, in place of the one that is checked out."""
    modules: Sequence["Module"]


FLAGS: dict[str, Flag] = {
    name: kind.__metadata__[0]
    for name, kind in Options.__annotations__.items()
    if hasattr(kind, "__metadata__")
}


NOT_FOR_BACKLOGS = ("goal_file", "plan", "issue", "from_run")


def listed(value: Any) -> list[Any]:
    """Returns a list, in which one string or path stands for a list of one."""
    return [value] if isinstance(value, str | PathLike) else list(value or [])
