"""Runs a command: bounded in time and output, and gone when it is over."""

from __future__ import annotations

import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from recif.core.system.processes import signal_group

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Stopped(Exception):
    """The command was ended on request, so it has no result."""


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None if it ran out of time."""
    output: str
    seconds: float
    results: str = ""
    """What its test runners reported, if that was asked for, as `SuiteReport.dumps` writes it."""


class _Output:
    """The first quarter of `limit` bytes from the start of a pipe, and the rest from its end."""

    def __init__(self, pipe: IO[bytes] | None, limit: int) -> None:
        self._pipe, self._limit, self._head = pipe.fileno() if pipe else -1, limit, limit // 4
        self._kept, self._dropped = bytearray(), 0
        self.open = bool(pipe)

    def read(self, timeout: float) -> bool:
        if not self.open or not select.select([self._pipe], [], [], timeout)[0]:
            return False
        data = os.read(self._pipe, 65536)
        self.open = bool(data)
        self._kept += data
        if (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._head : self._head + excess]
            self._dropped += excess
        return self.open

    def text(self) -> str:
        gap = f"\n[... {self._dropped} bytes left out ...]\n".encode() if self._dropped else b""
        data = self._kept[: self._head] + gap + self._kept[self._head :]
        return _ESCAPES.sub("", data.decode(errors="replace")).rstrip()


def execute(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    stopping: Callable[[], bool] = lambda: False,
    holding: Sequence[int] = (),
    *,
    limit: int = 16_000,
    stdin: IO[bytes] | None = None,
    log: IO[bytes] | None = None,
) -> Finished:
    """Runs a command to its end, keeps `limit` bytes of its output, and kills what it left running.

    It inherits the locks in `holding`, which keeps its worktree from others if we die. With a `log`,
    the output goes there instead, and the background jobs of a command that ends in time may live on.
    """
    if not folder.is_dir():
        return Finished(1, f"The folder {folder.name} does not exist in this commit.", 0)
    began, code = time.monotonic(), None
    with subprocess.Popen(
        argv,
        cwd=folder,
        env={**env, "PWD": str(folder)},
        stdin=stdin or subprocess.DEVNULL,
        stdout=log or subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        pass_fds=holding,
    ) as process:
        output = _Output(process.stdout, limit)
        try:
            while (code := process.poll()) is None and time.monotonic() - began < timeout:
                if stopping():
                    raise Stopped
                if not output.read(0.05) and not output.open:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.05)
        finally:
            if code is None or not log:
                signal_group(process.pid, signal.SIGKILL)
        for _ in range(64):  # Bounded, in case something that escaped the group is still writing.
            if not output.read(0):
                break
    notice = f"\n[It timed out after {timeout:g} s.]" if code is None else ""
    return Finished(code, (output.text() + notice).lstrip("\r\n"), round(time.monotonic() - began, 3))
