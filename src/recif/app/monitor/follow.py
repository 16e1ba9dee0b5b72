"""Follows a run from outside, whether it is live, over or crashed."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress

from recif.core.errors import InputError
from recif.core.events import Event, Progressed
from recif.core.system.files import read_json
from recif.kernel import journal
from recif.kernel.folder import RunFolder
from recif.reports.overview import Overview, overview_of
from recif.reports.result import PullLink, Result, result_of
from recif.reports.state import RunState
from recif.runtimes.folder import SessionFolder


class RunFollower:
    """Keeps a run's state up to date from its files."""

    state: RunState

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.live = folder, False
        self.events: list[Event] = []
        self.posted: list[Event] = []
        """What people have said that no coordinator has taken in yet."""
        self._reader = journal.JournalReader(folder.journal)
        self.refresh()

    def refresh(self) -> RunFollower:
        # The lock is tried first: a run that ends in between then looks ended, never interrupted.
        self.live = self.folder.live
        for event in self._reader.new_events():
            self._take(event)
        for event in self._not_journaled():
            self.state.apply(event)
        return self

    @property
    def overview(self) -> Overview:
        overview = overview_of(self.state, str(self.folder.report), self.live, time.time())
        return overview.model_copy(update={"pr": self.pull})

    @property
    def result(self) -> Result:
        return result_of(self.state, str(self.folder.report), self.live).model_copy(update={"pr": self.pull})

    @property
    def pull(self) -> PullLink | None:
        """The pull request of the run's branch, if it has one."""
        if (charter := self.state.charter).is_round:
            return RunFollower(RunFolder(self.folder.project, charter.follows)).pull
        link = (read_json(self.folder.pull) or {}).get("link")
        return PullLink(**link) if link else None

    @property
    def active(self) -> bool:
        return self.live and not (self.state.ended and self.state.ended.final)

    def _take(self, event: Event) -> None:
        if not self.events:
            self.state = RunState([event])
        else:
            try:
                self.state.apply(event)
            except KeyError:
                problem = f"{self.folder.journal}: a record before line {self._reader.lines + 1} is missing."
                raise InputError(problem, "Restore the file. The run's refs still hold its work.") from None
        self.events.append(event)

    def _not_journaled(self) -> Iterator[Event]:
        """Answers that no coordinator has taken in yet, and what unfinished sessions have spent."""
        with suppress(FileNotFoundError):
            self.posted = list(journal.inbox(self.folder.inbox))
        yield from self.posted
        for started in [session.started for session in self.state.sessions if not session.ended]:
            agent, name = started.agent, started.session
            if progress := SessionFolder(self.folder.session(agent, name)).progress():
                yield Progressed(agent=agent, session=name, usage=progress.usage, action=progress.action)
