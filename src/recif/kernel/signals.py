"""The ways out of an agent's loop other than delivering."""

from __future__ import annotations

from recif.core.events import AgentEnded, AgentStatus, RunStatus


class Pause(Exception):
    """Stops the run for now. Nothing is settled, so `resume` takes it up where it stopped."""

    def __init__(
        self, status: RunStatus, reason: str, reset_at: float | None = None, *, limit: str = ""
    ) -> None:
        super().__init__(reason)
        self.status, self.reason, self.reset_at, self.limit = status, reason, reset_at, limit


class Failure(Exception):
    """Gives up on an agent: it will not deliver."""

    def __init__(self, reason: str, status: AgentStatus = "failed") -> None:
        super().__init__(reason)
        self.reason, self.status = reason, status


class Ended(Exception):
    """A module has decided exactly how this agent ends."""

    def __init__(self, ended: AgentEnded) -> None:
        super().__init__(ended.reason)
        self.ended = ended


class Relieved(Exception):
    """A person has taken the agent over, so it drops the step that it was in."""


class Declined(Exception):
    """A person does not want the run at all."""


class NoReply(Failure):
    """A model was asked several times, and gave nothing usable."""
