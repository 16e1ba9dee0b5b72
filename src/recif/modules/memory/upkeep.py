"""Runs the loops that a team has switched on, when a run adjourns."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from recif.core.errors import RecifError
from recif.core.events import Noted, RunEnded
from recif.kernel.hooks import Module
from recif.kernel.run import Run

Loop = Callable[[Run], Coroutine[Any, Any, str]]
"""Says what it did and spent, or nothing if it had nothing to do."""
_POLL = 0.1


class Upkeep(Module):
    """A loop has a budget of its own, so only a person's word stops it early."""

    def __init__(self, name: str, loop: Loop) -> None:
        self._name, self._loop = name, loop

    async def on_run_end(self, run: Run, ended: RunEnded) -> None:
        key = f"memory:{self._name}"
        if not ended.final or ended.status == "cancelled" or run.journal.has(key):
            return
        task = asyncio.create_task(self._loop(run))
        while not (await asyncio.wait([task], timeout=_POLL))[0]:
            stopped = run.folder.cancel.exists() or (run.halted and run.halted.status == "interrupted")
            if stopped and not task.cancelling():
                task.cancel()
        try:
            text = "" if task.cancelled() else task.result()
        except RecifError as error:
            text = f"The {self._name} did not finish. {error.problem}"
        if text:
            run.journal.once(key, Noted(kind="memory", text=text))
