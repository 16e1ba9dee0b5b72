"""Tells the world outside about a run."""

from __future__ import annotations

from recif.core.events import Event
from recif.kernel.folder import RunFolder
from recif.reports.result import Result
from recif.reports.state import RunState


class Announcer:
    def __init__(self, folder: RunFolder, state: RunState) -> None:
        self._folder, self._state = folder, state

    def add(self, event: Event) -> None:
        """Takes each new event, after the state has."""

    def finish(self, result: Result) -> None:
        """Called once the report is written."""
