"""Holds a run's lock and drives it until it ends, or until it waits for something that will not come now."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from recif.app.project import Project
from recif.app.run.audit import Audit
from recif.app.run.drafts import write_draft
from recif.app.run.executors import executor_for
from recif.app.run.notify import Notifier
from recif.app.run.outputs import write_outputs
from recif.core.brief import Charter
from recif.core.config.schema import Limits
from recif.core.errors import PreflightError
from recif.core.events import Answered, Asked, RunEnded, RunResumed, RunStarted
from recif.core.secrets.masking import Masker
from recif.core.translation import stored
from recif.kernel.coordinator import coordinate
from recif.kernel.engine import Engine, current_limits
from recif.kernel.folder import RunFolder
from recif.kernel.group import Group
from recif.kernel.journal import Journal, Listener, inbox, read
from recif.kernel.signals import Pause
from recif.modules.memory.skills import read_learned, with_learned
from recif.modules.registry import Registry
from recif.reports.result import Result, result_of
from recif.reports.state import RunState
from recif.runtimes.launcher import launcher
from recif.workspace import copies


@dataclass(frozen=True)
class RunObserver:
    """Who is following the run, and what they can do for it."""

    on_event: Listener | None = None
    """Gets the journal so far, then each event as it happens."""
    ask: Callable[[Asked, RunState], Answered | None] | None = None
    """Puts a question to a person. None from it leaves the run waiting."""
    wait: bool = False
    """Whether to stay up until a provider's limit lifts."""
    group: Group | None = None
    """The other runs of this process, with which it shares its slots and its budget."""


class Driver:
    def __init__(
        self,
        project: Project,
        folder: RunFolder,
        observer: RunObserver,
        registry: Registry,
        first: RunStarted | None = None,
    ) -> None:
        self.project, self.folder, self._observer = project, folder, observer
        self._registry = registry
        self._lock = folder.lock()
        try:
            self.journal = Journal(folder.journal, Masker(), folder.private)
            copy = (first.charter if first else self.charter).config.copy_in
            self.journal.masker = Masker(copies.find(project.repository, copy).values())
            if first:
                self.journal.append(first)
            events = read(folder.journal) if first else self.journal.stored
        except BaseException:
            os.close(self._lock)
            raise
        self.state = RunState(events)
        self._audit, self._notifier = (
            Audit(project.repository, events),
            Notifier(folder, self.state, ends=not observer.group),
        )
        self.journal.listeners += [self.state.apply, self._audit.add, self._notifier.add]
        if show := observer.on_event:
            self.journal.listeners.append(show)
            for event in events:
                show(event)

    def __enter__(self) -> Driver:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._observer.group:
            launcher.dismiss()
        os.close(self._lock)

    @property
    def charter(self) -> Charter:
        """With its secrets, unlike that of the state."""
        return self.journal.all(RunStarted)[0].charter

    def reopen(self, limits: Limits | None = None) -> None:
        self.folder.summary.unlink(missing_ok=True)
        self.journal.append(RunResumed(limits=limits or current_limits(self.journal)))

    async def resume(self, limits: Limits) -> Result:
        """A run that is waiting for a person is left as it is until it has an answer."""
        ended = self.state.ended
        unanswered = (
            ended and ended.status == "waiting" and not ended.reset_at and limits == self.state.limits
        )
        if ended and unanswered and not await self._can_go_on(ended):
            return self.finish()
        self.reopen(limits)
        return await self.drive()

    async def drive(self) -> Result:
        """If cancelled, it saves the work and writes the report before it lets go."""
        try:
            while await self._can_go_on(await self._run_until_pause()):
                self.reopen()
        except asyncio.CancelledError:
            self.finish()
            raise
        return self.finish()

    def finish(self) -> Result:
        self._audit.write()
        write_draft(self.folder, self.state)
        result = write_outputs(self.project, self.folder, self.state)
        self._notifier.finish(result)
        return result

    def stored_result(self) -> Result:
        """The result of a run that is over. It does whatever a crash at the very end left undone."""
        self.project.branch(self.charter).catch_up()
        if not self.folder.summary.exists():
            return self.finish()
        self._notifier.finish(result := result_of(self.state, str(self.folder.report)))
        return result

    async def _run_until_pause(self) -> RunEnded:
        charter, repository = self.charter, self.project.repository
        executor = executor_for(self.project, self.folder, charter)
        learned = charter.learned or read_learned(self.project.root, repository.git.maybe, charter)
        charter, modules = with_learned(charter, learned), self._registry.modules(charter)
        engine = Engine(
            charter, repository, self.folder, self.journal, executor, modules, self._observer.group
        )
        task, auditing = asyncio.create_task(coordinate(engine)), asyncio.create_task(self._audit.keep_up())
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError:
                engine.halt(Pause("interrupted", stored("It was stopped, and its work so far is saved.")))
        auditing.cancel()
        ended = task.result()
        if (current := asyncio.current_task()) and current.cancelling():
            raise asyncio.CancelledError
        return ended

    async def _can_go_on(self, ended: RunEnded) -> bool:
        if ended.status != "waiting":
            return False
        if not self._has_answer() and (ask := self._observer.ask):
            for asked in list(self.state.questions.values()):
                if answer := ask(asked, self.state):
                    self.folder.post(answer)
        # With neither a question nor a limit to wait for, the answer came in as the run was stopping.
        if self._has_answer() or not (self.state.questions or ended.reset_at):
            return True
        if not self._observer.wait:
            return False
        self.finish()
        while (
            time.time() < (ended.reset_at or float("inf"))
            and not self.folder.cancel.exists()
            and not self._has_answer()
        ):
            await asyncio.sleep(0.2)
        return True

    def _has_answer(self) -> bool:
        return any(isinstance(event, Answered) for event in inbox(self.folder.inbox))

    def fail_preflight(self, error: PreflightError) -> Result:
        self.journal.append(RunEnded(status="failed", reason=str(error), final=False))
        return self.finish()
