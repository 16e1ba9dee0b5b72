"""Shows a run as it goes: a live tree at a terminal, plain lines anywhere else."""

from __future__ import annotations

import os
import sys
import time
from typing import TYPE_CHECKING

from recif.cli.views.output import columns, say
from recif.core.events import CheckRan, Event, Noted, RunEnded, RunStarted
from recif.core.translation import term, tr
from recif.reports.narration import describe_start, narrate
from recif.reports.state import RunState

if TYPE_CHECKING:
    from recif.cli.views.tree import LiveTree


class ProgressView:
    def __init__(self, to_stderr: bool) -> None:
        self.state: RunState | None = None
        self._to_stderr, self._since = to_stderr, time.time() - 0.001
        self._draws = (sys.stderr if to_stderr else sys.stdout).isatty() and os.environ.get("TERM") != "dumb"
        self._introduced, self._phase = False, ""
        self._tree: LiveTree | None = None

    def show(self, event: Event) -> None:
        if isinstance(event, RunStarted):
            self.state = RunState([event])
        assert self.state
        if not isinstance(event, RunStarted):
            self.state.apply(event)
        if 0 < event.at < self._since:  # A resumed run's past is not news.
            return
        if not self._introduced:
            self._introduced = True
            rows = [
                (tr("Run"), self.state.charter.run),
                *describe_start(self.state.charter, self.state.limits),
            ]
            say(f"{columns(rows)}\n", error=self._to_stderr)
        if self._draws:
            self._draw(self.state, event)
            return
        if self._phase != self.state.phase:
            self._phase = self.state.phase
            say(term(self._phase).capitalize(), error=self._to_stderr)
        if line := narrate(event):
            is_baseline = isinstance(event, CheckRan) and event.commit == self.state.charter.base
            line = tr("before the work, {event}", event=line) if is_baseline else line
            say(f"  [{event.agent}] {line}", error=self._to_stderr)

    def _draw(self, state: RunState, event: Event) -> None:
        from recif.cli.views.tree import LiveTree

        self._tree = self._tree or LiveTree(state, self._to_stderr)
        if isinstance(event, Noted) and (line := narrate(event)):
            self._tree.print(line)
        if isinstance(event, RunEnded):
            self.close()

    def close(self) -> None:
        if self._tree:
            self._tree.close()
            self._tree = None
