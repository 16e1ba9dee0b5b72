"""The points at which a module adds behaviour, and the data that passes through them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from recif.core.events import AgentEnded, CheckRan, Judged, RunEnded, SessionEnded
from recif.core.plan import Plan

if TYPE_CHECKING:
    from recif.kernel.agent import Agent
    from recif.kernel.run import Run


@dataclass
class Request:
    """A session about to start. `on_brief` may change it."""

    step: str
    prompt: str
    commit: str
    role: str
    label: str = ""
    """Tells apart sessions of one step that an agent may run at once."""
    schema: dict[str, Any] | None = None
    feedback: str | None = None
    sections: list[str] = field(default_factory=list)
    """Markdown added after the prompt."""
    instructions: list[str] = field(default_factory=list)
    """Markdown added to the system prompt. Keep it the same for all agents, so that it caches."""
    writes: bool = False
    """Whether it may change files, if its role may."""
    runtime: str = ""
    """In place of the runtime of its role's profile."""
    fresh_setup: bool = False


@dataclass(frozen=True)
class Work:
    """A commit that an agent means to deliver."""

    base: str
    commit: str
    reply: str = ""
    conflicts: tuple[str, ...] = ()
    feedback: str | None = None
    """Why it was last sent back."""
    due: bool = False
    """Whether a session must work on it before it is judged."""
    checks: tuple[CheckRan, ...] = ()


@dataclass(frozen=True)
class Setback:
    work: Work
    verdict: Judged
    attempt: int
    last: bool
    """Whether the agent has no attempt left."""


class Module:
    """Override any of these. They are called in the order in which the modules are registered.

    A resumed run calls them again, so act through the agent's methods: each is a step that happens once.
    Raise `Failure` to give up on the agent, or `Pause` to stop until `resume`.
    """

    async def on_run_start(self, run: Run) -> None:
        """After the root's checks were tried, and before anything is spent."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        """Before each session."""

    async def on_session_end(self, agent: Agent, request: Request, ended: SessionEnded) -> Request | None:
        """After each session that replied. Return a request to go on with it, at the cost of no attempt."""
        return None

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        """Accepts, changes or replaces an agent's plan."""
        return plan

    async def on_children_created(self, agent: Agent, children: list[Agent]) -> None:
        """Once an agent's children exist, and before any of them starts."""

    async def run_children(self, agent: Agent, children: list[Agent]) -> Work | None:
        """Runs a team in its own way and gives the result. None leaves it to the dependency scheduler."""
        return None

    async def amend(self, agent: Agent, work: Work) -> Work:
        """Changes work by code: before it is judged, and before a conflict goes to a session."""
        return work

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        """May object to work that has passed its checks."""
        return None

    async def on_failure(self, agent: Agent, setback: Setback) -> Work | AgentEnded | None:
        """Gives the work to try again with, or the agent's end. None retries while attempts remain."""
        return None

    async def on_agent_end(self, agent: Agent, ended: AgentEnded) -> AgentEnded | None:
        """After an agent's end is recorded. If you have another go on with its task, return that one's."""
        return None

    async def on_run_end(self, run: Run, ended: RunEnded) -> None:
        """Before the end is recorded. If it is not final, the run may be resumed."""
