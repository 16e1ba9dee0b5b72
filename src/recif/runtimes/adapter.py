"""The interface between the supervisor and one kind of runtime."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from recif.core.session import Denial, Ending, Failure, Permissions, Runtime, SessionSpec, Usage


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    stdin: str
    env: dict[str, str] = field(default_factory=dict)
    """Added to the allow-listed environment."""


@dataclass(frozen=True)
class Probe:
    """What `recif doctor` says of a runtime."""

    version: str = ""
    sandbox: str = "none"
    advice: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """What would stop a session, each with its fix."""


@dataclass(frozen=True)
class Account:
    """Who pays for a runtime's sessions. It names a credential, and never holds one."""

    payer: str = ""
    """Such as "your Claude subscription" or "the API key in ANTHROPIC_API_KEY". Empty if unknown."""
    warning: str = ""
    problem: str = ""
    """Why there is no credential to use, with the fix."""


class Adapter(ABC):
    """Starts one program and reads its output. The supervisor acts on the attributes after each line."""

    inherits: ClassVar[tuple[str, ...]] = ()
    """Variables that the program needs beyond the common allow-list. `*` ends a prefix."""

    start_up: ClassVar[float] = 0
    """Seconds of silence that the program may need to start, on top of the idle time."""

    streams: ClassVar[bool] = True
    """Whether a model at work always makes output. If not, `reply_time` limits its silence."""

    def __init__(self, spec: SessionSpec, scratch: Path) -> None:
        self.spec = spec
        self.scratch = scratch
        """A private folder outside the worktree, removed when the session ends."""
        self.usage = Usage()
        self.model = spec.runtime.model
        self.action = ""
        """What the agent is doing, in a few words."""
        self.reply = ""
        self.in_tool = False
        """While a tool runs, silence is not idleness."""
        self.finishing = False
        """Whether the latest reply looks like the last. One that reaches a limit is then not cut short."""
        self.ending: Ending | None = None
        """Set it as soon as it is known: the supervisor then ends the program if it lingers."""
        self.detail = ""
        self.reset_at: float | None = None
        self.denials: list[Denial] = []
        self.warnings: list[str] = []
        self.failure: Failure | None = None
        self.unavailable_model = ""
        self.default_models: list[str] = []
        """If the user named no model: the one in use, then the smaller ones that could stand in."""

    @classmethod
    @abstractmethod
    def missing(cls, runtime: Runtime) -> str | None:
        """Why this runtime cannot start here and how to fix that, or None. Must be quick."""

    @classmethod
    def probe(cls, runtime: Runtime, permissions: Permissions) -> Probe:
        """A closer look at a runtime that is not missing. It may start programs, never a model."""
        return Probe()

    @classmethod
    def account(cls, runtime: Runtime) -> Account:
        """Finds the credential that a session would use. It may start programs, never a model."""
        return Account()

    @classmethod
    def notices(cls, runtime: Runtime) -> list[str]:
        """What else a user should be told when a run starts on this runtime."""
        return []

    @abstractmethod
    def launch(self) -> Launch: ...

    @abstractmethod
    def read(self, line: str) -> None:
        """Takes one line of standard output."""

    def poll(self) -> None:  # noqa: B027
        """Called several times a second, for whatever does not come on standard output."""

    def _note_failure(self, failure: Failure | None) -> None:
        """Records why the provider turned the session down. A default model that it refused steps down."""
        self.failure = failure
        if failure == "model" and len(self.default_models) > 1:
            self.unavailable_model, smaller = self.default_models[:2]
            self.warnings.append(
                f"This account cannot use {self.unavailable_model}, so Récif steps down to {smaller}. "
                "Choose a model with --model."
            )

    def conclude(self, exit_code: int, errors: str) -> None:
        """Called once the program is gone, with the end of its standard error."""
        if self.ending is None:
            self.ending = "crashed" if exit_code else "done"
            self.detail = f"It exited with code {exit_code}.\n{errors}".strip() if exit_code else ""
