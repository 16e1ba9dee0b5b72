"""Holds what the kernel shares during a run: the journal, the budget, the executor and the clock."""

from __future__ import annotations

from collections.abc import Sequence

from recif.core.brief import ROOT, Charter
from recif.core.config.schema import Limits
from recif.core.events import AgentCreated, Event, LimitsRaised, RunResumed, RunStarted, SessionEnded
from recif.core.session import Usage
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.budget import Budget
from recif.kernel.checks import CommandSlots
from recif.kernel.executor import Executor
from recif.kernel.folder import RunFolder
from recif.kernel.group import Group
from recif.kernel.hooks import Module
from recif.kernel.journal import Journal
from recif.kernel.run import Run
from recif.kernel.sessions import Sessions
from recif.kernel.signals import Pause
from recif.kernel.test_results import ResultStore
from recif.workspace.branch import RunBranch
from recif.workspace.repository import Repository

LIMIT_NAMES = {
    "budget_usd": stored("The dollar budget"),
    "max_tokens": stored("The token budget"),
    "max_time": stored("The time budget"),
}


def current_limits(journal: Journal) -> Limits:
    changes = [event for event in journal.all(Event) if isinstance(event, RunResumed | LimitsRaised)]
    return changes[-1].limits if changes else journal.all(RunStarted)[0].charter.config.limits


class Engine:
    def __init__(
        self,
        charter: Charter,
        repository: Repository,
        folder: RunFolder,
        journal: Journal,
        executor: Executor,
        modules: Sequence[Module],
        group: Group | None = None,
    ) -> None:
        self.charter, self.config = charter, charter.config
        self.repository, self.folder, self.journal = repository.keeping(charter.kept), folder, journal
        self.branch = RunBranch(repository, charter.branch, charter.refs)
        self.executor, self.modules = executor, modules
        self.limits = current_limits(journal)
        self.group = group or Group(self.limits.jobs, self.config.serial_checks)
        self.halted: Pause | None = None
        spent = sum((ended.result.usage for ended in journal.all(SessionEnded)), Usage())
        self.budget = Budget(self.limits, spent, len(journal.all(AgentCreated)))
        self.sessions, self.commands = Sessions(self), CommandSlots(self)
        self.results = ResultStore(folder, repository, self.config, journal.masker)
        self.agents: dict[str, Agent] = {}
        self.run = Run(self)
        self.root = Agent(self, charter.brief, None)

    @property
    def seconds_left(self) -> float:
        return self.limits.max_time - self.journal.clock.seconds

    def halt(self, pause: Pause) -> None:
        """Stops every session and check, saving their work. The first reason stands."""
        self.halted = self.halted or pause
        self.executor.stop()

    def raise_if_halted(self) -> None:
        if self.halted:
            raise self.halted

    def exhaustion(self, limit: str | None = None) -> Pause:
        limit = limit or self.budget.exhausted or self.group.exhausted or "budget_usd"
        amount = f"{limit.replace('_', '-')} {getattr(self.limits, limit):.10g}"
        return Pause(
            "exhausted",
            stored("{budget} ran out (--{flag}).", budget=LIMIT_NAMES[limit], flag=amount),
            limit=limit,
        )

    async def ask_for_more(self) -> bool:
        """Waits for the run's group to raise its limits, and says whether it did."""
        if not (limits := await self.group.higher_limits(self)):
            return False
        if limits != self.limits:  # Another of its sessions may have asked first.
            self.journal.append(LimitsRaised(limits=limits))
            self.budget.grow(
                limits.budget_usd - self.limits.budget_usd, limits.max_tokens - self.limits.max_tokens
            )
            self.limits = limits
        return True

    def poll(self) -> None:
        """Takes in what other processes have posted, and halts on a cancel or at the time limit."""
        self.journal.clock.save()
        self.journal.collect(self.folder.inbox)
        if self.folder.cancel.exists():
            self.halt(Pause("cancelled", stored("It was cancelled.")))
        if self.seconds_left <= 0:
            self.halt(self.exhaustion("max_time"))

    def line_ref(self, path: str) -> str:
        """The ref that an agent's children are merged into."""
        return f"refs/heads/{self.charter.branch}" if path == ROOT else self.charter.ref(path, "team")

    def advance_branch(self, commit: str) -> str:
        """Moves the run's branch, or says why not. A round's is ahead of its base already."""
        return "" if self.charter.is_round and commit == self.charter.base else self.branch.advance(commit)

    async def move_line(self, path: str, commit: str) -> None:
        """Moves that ref. The run's branch stays where it is if a person has it, and catches up later."""
        if path == ROOT:
            await in_thread(self.advance_branch, commit)
        else:
            await in_thread(self.repository.set_ref, self.line_ref(path), commit)
