"""Runs a check or a set-up command: bounded in time and output, and gone when it is over."""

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

from recif.core.system.processes import signal_group

_HEAD, _TAIL = 4000, 12_000
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Stopped(Exception):
    """The command was ended on request, so it has no result."""


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None if it ran out of time."""
    output: str
    seconds: float


class _Output:
    def __init__(self, pipe: int) -> None:
        self._pipe, self._kept, self._dropped = pipe, bytearray(), 0
        self.open = True

    def read(self, timeout: float) -> bool:
        if not self.open or not select.select([self._pipe], [], [], timeout)[0]:
            return False
        data = os.read(self._pipe, 65536)
        self.open = bool(data)
        self._kept += data
        if (excess := len(self._kept) - _HEAD - _TAIL) > 0:
            del self._kept[_HEAD : _HEAD + excess]
            self._dropped += excess
        return self.open

    def text(self) -> str:
        gap = f"\n[... {self._dropped} bytes left out ...]\n".encode() if self._dropped else b""
        data = self._kept[:_HEAD] + gap + self._kept[_HEAD:]
        return _ESCAPES.sub("", data.decode(errors="replace")).strip()


def execute(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    stopping: Callable[[], bool],
    holding: Sequence[int] = (),
) -> Finished:
    """The command inherits the locks in `holding`, which keeps its worktree from others if we die."""
    if not folder.is_dir():
        return Finished(1, f"The folder {folder.name} does not exist in this commit.", 0)
    began = time.monotonic()
    with subprocess.Popen(
        argv,
        cwd=folder,
        env={**env, "PWD": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        pass_fds=holding,
    ) as process:
        assert process.stdout
        output = _Output(process.stdout.fileno())
        try:
            while (code := process.poll()) is None and time.monotonic() - began < timeout:
                if stopping():
                    raise Stopped
                if not output.read(0.05) and not output.open:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.05)
        finally:
            signal_group(process.pid, signal.SIGKILL)
        for _ in range(64):  # Bounded, in case something that escaped the group is still writing.
            if not output.read(0):
                break
    notice = f"\n[It timed out after {timeout:g} s.]" if code is None else ""
    return Finished(code, (output.text() + notice).strip(), round(time.monotonic() - began, 3))
