"""One run as its coordinator holds it: the shared parts, the clock and the way it ends."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from itertools import pairwise

from recif.core.brief import ROOT, Charter
from recif.core.config.schema import Limits
from recif.core.events import AgentCreated, AgentEnded, Event, Noted, RunResumed, RunStarted, SessionEnded
from recif.core.session import Usage
from recif.kernel.agent import Agent
from recif.kernel.budget import Budget
from recif.kernel.checks import Checks
from recif.kernel.executor import Executor
from recif.kernel.folder import RunFolder
from recif.kernel.hooks import Module
from recif.kernel.journal import Journal
from recif.kernel.sessions import Sessions
from recif.kernel.signals import Pause
from recif.workspace.repository import Repository

_POLL = 0.1
LIMIT_NAMES = {"budget_usd": "dollar", "max_tokens": "token", "max_time": "time"}


def active_seconds(events: Sequence[Event]) -> float:
    """Time with a coordinator at work. A crash ends a stretch at its last record."""
    return sum(
        later.at - earlier.at for earlier, later in pairwise(events) if not isinstance(later, RunResumed)
    )


def current_limits(journal: Journal) -> Limits:
    resumed = journal.all(RunResumed)
    return resumed[-1].limits if resumed else journal.all(RunStarted)[0].charter.config.limits


class Run:
    def __init__(
        self,
        charter: Charter,
        repository: Repository,
        folder: RunFolder,
        journal: Journal,
        executor: Executor,
        modules: Sequence[Module],
    ) -> None:
        self.charter, self.config = charter, charter.config
        self.repository, self.folder, self.journal = repository, folder, journal
        self.executor, self.modules = executor, modules
        self.limits = current_limits(journal)
        self.halted: Pause | None = None
        self.baseline: dict[str, bool] = {}
        """Whether each of the root's checks passed before any work."""
        self._deadline = time.monotonic() + self.limits.max_time - active_seconds(journal.events)
        spent = sum((ended.result.usage for ended in journal.all(SessionEnded)), Usage())
        self.budget = Budget(self.limits, spent, len(journal.all(AgentCreated)))
        self.sessions, self.checks = Sessions(self), Checks(self)
        self.agents: dict[str, Agent] = {}
        self.root = Agent(self, charter.brief, None)

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def halt(self, pause: Pause) -> None:
        """Stops every session and check, saving their work. The first reason stands."""
        self.halted = self.halted or pause
        self.executor.stop()

    def raise_if_halted(self) -> None:
        if self.halted:
            raise self.halted

    def exhaustion(self, limit: str | None = None) -> Pause:
        limit = limit or self.budget.exhausted or "budget_usd"
        amount = f"{limit.replace('_', '-')} {getattr(self.limits, limit):.10g}"
        return Pause("exhausted", f"The {LIMIT_NAMES[limit]} budget ran out (--{amount}).")

    def look_outside(self) -> None:
        self.journal.collect(self.folder.inbox)
        if self.folder.cancel.exists():
            self.halt(Pause("cancelled", "It was cancelled."))
        if self.seconds_left <= 0:
            self.halt(self.exhaustion("max_time"))

    async def keep_watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL)
            self.look_outside()

    def outcome(self, path: str) -> AgentEnded | None:
        """How a task ended, in the hands of whichever agent had it last."""
        ended = self.journal.find(f"{path}:ended", AgentEnded)
        return self.outcome(ended.succession.brief.path) if ended and ended.succession else ended

    def replies(self, path: str) -> list[SessionEnded]:
        """What an agent has said in the sessions in which it worked."""
        worked = [
            ended
            for ended in self.journal.of(path, SessionEnded)
            if ended.session.startswith(("work", "resolve"))
        ]
        return [ended for ended in worked if ended.result.reply]

    def notes(self, kind: str) -> list[Noted]:
        return [noted for noted in self.journal.all(Noted) if noted.kind == kind]

    def line_ref(self, path: str) -> str:
        """The ref that an agent's children are merged into."""
        return f"refs/heads/{self.charter.branch}" if path == ROOT else self.charter.ref(path, "team")
