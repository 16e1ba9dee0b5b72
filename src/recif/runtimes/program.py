"""An agent's program as the supervisor sees it: bounded output, and no process left behind."""

from __future__ import annotations

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from recif.core.secrets.masking import Masker
from recif.core.system.processes import kill_marked, signal_group

if TYPE_CHECKING:
    import psutil

_LINE_LIMIT = 8_000_000
_LOG_LIMIT = 20_000_000
_TAIL_LIMIT = 4000
_ROUNDS = 50
_LOOK_EVERY = 0.5
_PR_SET_CHILD_SUBREAPER = 36


class Stream:
    """Splits one output into lines and keeps a masked log of it, both of bounded size."""

    def __init__(self, log: Path, masker: Masker, on_line: Callable[[str], None] | None = None) -> None:
        self._log, self._masker, self._on_line = log, masker, on_line
        self._pending = bytearray()
        self._logged = 0
        self.tail = ""

    def feed(self, data: bytes) -> None:
        """Takes the next bytes; none means the end."""
        self._pending += data
        whole = not data or len(self._pending) > _LINE_LIMIT
        if not self._pending or not (whole or b"\n" in data):
            return
        end = len(self._pending) if whole else self._pending.rfind(b"\n") + 1
        text = self._pending[:end].decode(errors="replace")
        del self._pending[:end]
        self.tail = (self.tail + text)[-_TAIL_LIMIT:]
        self._write(text)
        if self._on_line:
            for line in text.removesuffix("\n").split("\n"):
                self._on_line(line.removesuffix("\r"))

    def _write(self, text: str) -> None:
        if self._logged > _LOG_LIMIT:
            return
        self._logged += len(text)
        notice = "\n[The rest of the output was not kept.]\n" if self._logged > _LOG_LIMIT else ""
        # A full disk must not stop the metering.
        with suppress(OSError), self._log.open("a", encoding="utf-8") as log:
            log.write(self._masker.text(text) + notice)


@cache
def c_library() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def _adopt_orphans() -> bool:
    """Has Linux hand us whatever our descendants abandon, even if it drops its mark."""
    return sys.platform == "linux" and not c_library().prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


class Program:
    def __init__(
        self, argv: list[str], cwd: str, env: dict[str, str], stdin: Path, output: Stream, errors: Stream
    ) -> None:
        self._adopts = _adopt_orphans()
        self._descendants: list[psutil.Process] = []
        self._looked = time.monotonic()
        with stdin.open("rb") as source:
            pipe = subprocess.PIPE
            self._process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=source, stdout=pipe, stderr=pipe, start_new_session=True
            )
        assert self._process.stdout
        assert self._process.stderr
        self._streams = {self._process.stdout.fileno(): output, self._process.stderr.fileno(): errors}

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def pump(self, timeout: float) -> bool:
        """Passes on the output that arrives within `timeout`, and says whether any did."""
        if not self._adopts and time.monotonic() - self._looked > _LOOK_EVERY:
            self.note_descendants()
            self._looked = time.monotonic()
        if not self._streams:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout)
            return False
        ready = select.select(list(self._streams), [], [], timeout)[0]
        for descriptor in ready:
            data = os.read(descriptor, 65536)
            self._streams[descriptor].feed(data)
            if not data:
                del self._streams[descriptor]
        return bool(ready)

    def wait(self, seconds: float, unless: Callable[[], bool] = bool) -> None:
        deadline = time.monotonic() + seconds
        while self.running and not unless() and (left := deadline - time.monotonic()) > 0:
            self.pump(min(left, 0.05))

    def commands_cpu(self) -> float:
        """Seconds of processor time used by what the program has started."""
        import psutil

        total = 0.0
        with suppress(psutil.Error):
            program = psutil.Process(self._process.pid)
            total = sum(program.cpu_times()[2:4])
            for command in program.children(recursive=True):
                total += sum(command.cpu_times()[:4])
        return total

    def signal(self, number: int) -> None:
        signal_group(self._process.pid, number)

    def note_descendants(self) -> list[psutil.Process]:
        """All that the program has started, parents first, in whatever process group or session.

        Without Linux's adoption of orphans, one that loses its parent is known only if it was seen before.
        """
        import psutil

        known = [process for process in self._descendants if process.is_running()]
        found = dict.fromkeys(known)
        for ancestor in [psutil.Process(), *([] if self._adopts else known)]:
            with suppress(psutil.Error):
                found |= dict.fromkeys(ancestor.children(recursive=True))
        self._descendants = list(found)
        return self._descendants

    def _signal_each(self, processes: Iterable[psutil.Process], number: int) -> None:
        import psutil

        for process in processes:
            with suppress(psutil.Error):
                process.send_signal(number)

    def freeze(self) -> None:
        """Stops the program and every descendant, and reads what they had already written."""
        self.signal(signal.SIGSTOP)
        frozen: set[psutil.Process] = set()
        for _ in range(_ROUNDS):  # A process may fork between being listed and being stopped.
            if not (new := [process for process in self.note_descendants() if process not in frozen]):
                break
            self._signal_each(new, signal.SIGSTOP)
            frozen.update(new)
        for _ in range(_ROUNDS):
            if not self.pump(0):
                break

    def thaw(self) -> None:
        self._signal_each(reversed(self._descendants), signal.SIGCONT)
        self.signal(signal.SIGCONT)

    def end(self, mark: str) -> int:
        """Kills the program and all that it started, reads what is left, and gives the exit code."""
        orphans_to_be = [] if self._adopts else self.note_descendants()
        self.signal(signal.SIGKILL)
        code = self._process.wait()
        if not self._adopts:  # macOS hides the environment of its own programs, and with it their mark.
            self._signal_each(orphans_to_be, signal.SIGKILL)
            kill_marked(mark)
        while self._adopts and _has_children():
            import psutil

            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()
        while self._streams and self.pump(0):
            pass
        for stream in self._streams.values():
            stream.feed(b"")
        return code
