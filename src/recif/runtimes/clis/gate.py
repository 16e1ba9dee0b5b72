"""Holds each tool call until the supervisor has seen what the reply that asked for it cost.

Without it a quick tool could finish, and the next request leave, before a limit was noticed.
"""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from pathlib import Path


class Gate:
    def __init__(self, pipe: Path) -> None:
        os.mkfifo(pipe)
        self._pipe = pipe
        self._held: int | None = None
        self.command = f"cat {shlex.quote(str(pipe))}"
        """Blocks for one whole turn of the gate, and for ever if the supervisor is gone."""

    def turn(self) -> None:
        """Releases those who were waiting at the last turn, or else notices who is waiting now."""
        if self._held is not None:
            os.close(self._held)
            self._held = None
            return
        with suppress(OSError):  # Opening fails when no one is reading.
            self._held = os.open(self._pipe, os.O_WRONLY | os.O_NONBLOCK)
