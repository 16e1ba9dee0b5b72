"""What a caller may ask of a run. The command line's flags and the Python API's arguments are both these."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from recif.kernel.hooks import Module

StrPath = str | PathLike[str]


class LimitOptions(TypedDict, total=False):
    budget_usd: float | None
    max_tokens: int | None
    max_time: float | None
    max_agents: int | None
    max_depth: int | None
    jobs: int | None


class Options(LimitOptions, total=False):
    """None means that the option was not given."""

    goal_file: StrPath | None
    plan: StrPath | Mapping[str, Any] | None
    config: StrPath | None
    runtime: str | None
    model: str | None
    checks: Sequence[str] | None
    check: Sequence[str] | None
    """The same as `checks`, under the flag's name."""
    protect: Sequence[str] | None
    team: str | None
    preset: str | None
    topology: str | None
    complexity: str | None
    breaker: str | None
    quality: str | None
    oversight: str | None
    yes: bool
    init: bool
    snapshot: bool
    from_run: str | None
    context: Sequence[StrPath] | None
    out: StrPath | None
    temporal: str | None
    remote: str | None
    detach: bool
    wait: bool
    dry_run: bool
    project_dir: StrPath | None
    """Where the command would be typed. The current folder by default."""
    settings: Mapping[str, Any]
    """Any keys of the configuration, above all other layers."""
    base: str | None
    """The commit to start from, in place of the checkout's."""
    modules: Sequence[Module]


def listed(value: Any) -> list[Any]:
    """One string or path stands for a list of one."""
    return [value] if isinstance(value, str | PathLike) else list(value or [])
