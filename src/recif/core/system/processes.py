"""Starts commands in one shell, and finds and ends the processes that a run started, and no other.

Each carries a mark in its environment, `RUN/kind/...`. A mark outlives a dead parent, a new session
and a reused process id, which a recorded pid does not.
"""

from __future__ import annotations

import os
import shutil
from contextlib import suppress

MARK = "RECIF_MARK"
_ROUNDS = 20  # A process may fork between being listed and being killed.


def shell(command: str) -> list[str]:
    """The arguments that run a command in bash. To dash, `pytest &>log` is a background job that passes."""
    return [shutil.which("bash") or "/bin/sh", "-c", command]


def kill_marked(mark: str) -> None:
    """Kills every process with this mark or one under it, and their descendants."""
    import psutil

    for _ in range(_ROUNDS):
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                carried = process.environ().get(MARK, "")
                if f"{carried}/".startswith(f"{mark}/") and process.pid != os.getpid():
                    found |= {process, *process.children(recursive=True)}
        if not found:
            return
        for process in found:
            with suppress(psutil.Error):
                process.kill()


def signal_group(leader: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)
