"""Starts a supervisor, or adopts one that is already there, and follows it to its result."""

from __future__ import annotations

import asyncio
import json
import os
from contextlib import suppress
from dataclasses import asdict
from typing import Protocol

from recif.core.session import Allowance, SessionResult, SessionSpec, Usage
from recif.core.system.locks import is_locked, try_lock
from recif.core.system.processes import kill_marked
from recif.runtimes.folder import Progress, SessionFolder
from recif.runtimes.launcher import launcher

_POLL = 0.1


class Meter(Protocol):
    """Whoever pays for a session."""

    @property
    def stopping(self) -> bool: ...

    def record(self, usage: Usage, action: str) -> None:
        """Takes the session's total so far."""

    def allowance(self) -> Allowance: ...

    async def top_up(self) -> bool:
        """Waits for a larger allowance, and says whether there is one."""


def has_started(folder: SessionFolder) -> bool:
    return is_locked(folder.supervisor_lock) or folder.progress() is not None or folder.result() is not None


def _start(folder: SessionFolder, spec: SessionSpec) -> int:
    """Gives the pipe on which the supervisor says that there is news."""
    lock = try_lock(folder.supervisor_lock, timeout=5)
    assert lock is not None
    folder.make_room()
    (its_input, orders), (news, its_output) = os.pipe(), os.pipe()
    try:
        with (folder.path / "supervisor.log").open("ab") as log:
            launcher.launch(str(folder.path.absolute()), [its_input, its_output, log.fileno(), lock])
    finally:
        for descriptor in (its_input, its_output, lock):
            os.close(descriptor)
    # A pipe rather than a file: the prompt is not masked.
    with suppress(BrokenPipeError), open(orders, "wb") as pipe:
        pipe.write(json.dumps(asdict(spec)).encode())
    return news


async def _wait_for_news(pipe: int | None) -> None:
    if pipe is None:
        return await asyncio.sleep(_POLL)
    loop, woken = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(pipe, woken.set)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(_POLL):
                await woken.wait()
            os.read(pipe, 4096)
    finally:
        loop.remove_reader(pipe)
    return None


async def _follow(folder: SessionFolder, meter: Meter, news: int | None) -> None:
    while is_locked(folder.supervisor_lock):
        progress = folder.progress() or Progress()
        meter.record(progress.usage, progress.action)
        if meter.stopping:
            folder.stop.touch()
        elif progress.short_of == folder.allowance():
            if await meter.top_up():
                folder.save(meter.allowance())
            else:
                folder.stop.touch()
        await _wait_for_news(news)


async def watch(folder: SessionFolder, spec: SessionSpec, meter: Meter) -> SessionResult:
    """Runs the session in `folder` at most once, however many times it is called."""
    folder.path.mkdir(parents=True, exist_ok=True)
    watching = try_lock(folder.watcher_lock, timeout=5)
    assert watching is not None
    news = None
    try:
        if progress := folder.progress():
            meter.record(progress.usage, progress.action)
        folder.save(meter.allowance())
        if not has_started(folder):
            news = await asyncio.to_thread(_start, folder, spec)
        await _follow(folder, meter, news)
    finally:
        os.close(watching)
        if news is not None:
            os.close(news)
    if (result := folder.result()) is None:
        await asyncio.to_thread(kill_marked, spec.mark)
        last_words = (folder.path / "supervisor.log").read_text(errors="replace")[-2000:]
        usage = (folder.progress() or Progress()).usage
        result = SessionResult("lost", detail=f"Its supervisor died.\n{last_words}".strip(), usage=usage)
        folder.save(result)
    meter.record(result.usage, "")
    return result
