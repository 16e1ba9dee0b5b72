"""Runs the agent's commands: guarded, sandboxed, and bounded in time and output."""

from __future__ import annotations

import os
import select
import signal
import subprocess
import time
from pathlib import Path

from recif.core.session import Denial, SessionSpec
from recif.core.system.processes import shell, signal_group
from recif.runtimes import sandbox
from recif.runtimes.guard.commands import refusal


class Runner:
    def __init__(self, spec: SessionSpec, scratch: Path, output_limit: int) -> None:
        self._worktree, self._permissions, self._limit = spec.worktree, spec.permissions, output_limit
        self._temp = scratch / "tmp"
        self._temp.mkdir()

    def refusal(self, command: str) -> Denial | None:
        private = sandbox.chosen(self._permissions) == "bubblewrap"
        return refusal(command, self._permissions, self._worktree, private_temp=private)

    def run(self, command: str, seconds: float) -> tuple[int | None, str]:
        """The exit code, or None if time ran out, and the start and end of the output."""
        with subprocess.Popen(
            sandbox.wrap(shell(command), self._worktree, self._permissions, temp=str(self._temp)),
            cwd=self._worktree,
            env=os.environ | {"TMPDIR": str(self._temp)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as process:
            try:
                output = self._collect(process, time.monotonic() + seconds)
                return process.poll(), output
            finally:
                signal_group(process.pid, signal.SIGKILL)

    def _collect(self, process: subprocess.Popen[bytes], deadline: float) -> str:
        assert process.stdout
        pipe, kept, dropped, head = process.stdout.fileno(), bytearray(), 0, self._limit // 4
        while time.monotonic() < deadline:
            # A background job may keep the pipe open after the command has ended.
            over = process.poll() is not None
            data = os.read(pipe, 1 << 20) if select.select([pipe], [], [], 0 if over else 0.05)[0] else b""
            kept += data
            excess = max(len(kept) - self._limit, 0)
            del kept[head : head + excess]
            dropped += excess
            if over:
                break
            if not data:
                time.sleep(0.005)
        if dropped:
            kept[head:head] = f"\n[... {dropped} bytes left out ...]\n".encode()
        return kept.decode(errors="replace")
