"""Follows a run from outside, whether it is live, over or crashed."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress

from recif.core.errors import InputError
from recif.core.events import Event, Progressed, RunStarted
from recif.kernel import journal
from recif.kernel.folder import RunFolder
from recif.reports.overview import Overview, overview_of
from recif.reports.state import RunState
from recif.runtimes.folder import SessionFolder


class RunFollower:
    """Reads each record once, so that looking again costs only what is new."""

    state: RunState

    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.live = folder, False
        self.events: list[Event] = []
        self._offset = self._lines = 0
        if not self.refresh().events:
            raise self._damaged("it is empty")

    def refresh(self) -> RunFollower:
        # The lock is tried first: a run that ends in between then looks ended, never interrupted.
        self.live = self.folder.live
        self._read_journal()
        if self.events:
            for event in self._not_journaled():
                self.state.apply(event)
        return self

    @property
    def overview(self) -> Overview:
        return overview_of(self.state, str(self.folder.report), self.live, time.time())

    @property
    def active(self) -> bool:
        return self.live and not (self.state.ended and self.state.ended.final)

    def _read_journal(self) -> None:
        with self.folder.journal.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                # The last line may be half written, or a loss of power may have left a hole in it.
                if not line.endswith(b"\n") or (b"\0" in line and not file.peek(1)):
                    return
                if line.strip():
                    self._take(journal.parse(line, f"{self.folder.journal}, line {self._lines + 1}"))
                self._offset, self._lines = self._offset + len(line), self._lines + 1

    def _take(self, event: Event) -> None:
        if self.events:
            try:
                self.state.apply(event)
            except KeyError:
                raise self._damaged(f"a record before line {self._lines + 1} is missing") from None
        elif isinstance(event, RunStarted):
            self.state = RunState([event])
        else:
            raise self._damaged("its first record is missing")
        self.events.append(event)

    def _not_journaled(self) -> Iterator[Event]:
        """Answers that no coordinator has taken in yet, and what unfinished sessions have spent."""
        with suppress(FileNotFoundError):
            yield from journal.inbox(self.folder.inbox)
        for started in [session.started for session in self.state.sessions if not session.ended]:
            agent, name = started.agent, started.session
            if progress := SessionFolder(self.folder.session(agent, name)).progress():
                yield Progressed(agent=agent, session=name, usage=progress.usage, action=progress.action)

    def _damaged(self, how: str) -> InputError:
        return InputError(
            f"{self.folder.journal}: {how}.", "Restore the file. The run's refs still hold its work."
        )
