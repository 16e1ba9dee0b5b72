"""Where sessions and commands run. A commit goes in and a commit comes out, so it need not be here."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Protocol

from recif.core.session import Permissions, SessionResult, SessionSpec
from recif.core.system.commands import Finished
from recif.runtimes.watch import Meter


@dataclass(frozen=True)
class SessionJob:
    name: str
    """Unique among its agent's sessions."""
    commit: str
    ref: str
    """Where to keep what it writes. Empty if it may not write."""
    spec: SessionSpec
    fresh_setup: bool = False
    left_out_commit: str = ""
    """From the agent's previous session. The files that it adds are put back, uncommitted."""


@dataclass(frozen=True)
class CommandJob:
    command: str
    commit: str
    folder: str
    timeout: float
    confined: Permissions | None = None
    """Set for a command that a model wrote."""
    updates: list[str] = field(default_factory=list)
    """Files whose new content is wanted. Such a command runs without the set-up, which it may be fixing."""
    recorded: bool = False
    """Whether each test's outcome is wanted."""
    junit: list[str] = field(default_factory=list)
    only: list[str] = field(default_factory=list)
    """Test files to narrow it to, where its runner allows that."""


class Executor(Protocol):
    async def session(self, job: SessionJob, meter: Meter) -> tuple[SessionResult, str]:
        """Runs a session, and gives its result and the commit that it left."""

    async def adopt(self, job: SessionJob, meter: Meter) -> tuple[SessionResult, str] | None:
        """Follows a session that an earlier coordinator began. None if it never started. It has no prompt."""

    async def command(self, job: CommandJob) -> tuple[Finished, str]:
        """Runs a command on a clean copy of a commit. Raises `Stopped` if `stop` cut it short."""

    def stop(self) -> None:
        """Has running commands end soon. Sessions learn of it from their meters."""

    async def close(self) -> None:
        """Leaves none of the run's processes."""
