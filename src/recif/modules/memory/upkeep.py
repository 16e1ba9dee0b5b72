"""Runs the loops that a team has switched on, when a run adjourns."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, ClassVar

from recif.core.errors import RecifError
from recif.core.events import Noted, RunEnded
from recif.kernel.hooks import Module
from recif.kernel.run import Run
from recif.memory.writer import MemoryWriter
from recif.modules.memory.project import memory_at_end

Loop = Callable[[MemoryWriter, Run], Coroutine[Any, Any, str]]
"""Says what it did and spent, or nothing if it had nothing to do. It starts runs, so `app` supplies it."""
_POLL = 0.1


class Upkeep(Module):
    """Runs a loop as a run ends. The loop has a budget of its own, so only a person stops it early."""

    name: ClassVar[str]

    def __init__(self, loop: Loop) -> None:
        self._loop = loop

    async def on_run_end(self, run: Run, ended: RunEnded) -> None:
        key = f"memory:{self.name}"
        if (
            not ended.final
            or ended.status == "cancelled"
            or any(note.key == key for note in run.events(Noted))
        ):
            return
        task = asyncio.create_task(self._loop(memory_at_end(run), run))
        while not (await asyncio.wait([task], timeout=_POLL))[0]:
            if run.stopped and not task.cancelling():
                task.cancel()
        try:
            text = "" if task.cancelled() else task.result()
        except RecifError as error:
            text = f"The {self.name} did not finish. {error.problem}"
        if text:
            run.record(key, Noted(kind="memory", text=text))


class Refresh(Upkeep):
    """Re-examines stale and dated entries as a run ends."""

    name = "refresh"


class SkillTrial(Upkeep):
    """Tries a candidate skill on past tasks as a run ends."""

    name = "trial"
