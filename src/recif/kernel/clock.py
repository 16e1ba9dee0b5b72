"""Counts a run's seconds of work on the monotonic clock, which stands still while the machine sleeps."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from pathlib import Path

from recif.core.system.files import read_json, write_atomic

_SAVE_EVERY = 1.0


class Clock:
    def __init__(self, recorded: float, file: Path) -> None:
        """`recorded` is the journal's last reading. `file` has a later one, if a coordinator died since."""
        saved = read_json(file) or {}
        self._file, self._seconds = file, max(recorded, saved.get("seconds", 0.0))
        self._since: float | None = None
        self._saved_at = 0.0
        self._zero: float | None = saved.get("zero")
        """What the monotonic clock read when the last coordinator's count would have been zero."""

    @property
    def seconds(self) -> float:
        return self._seconds + (0 if self._since is None else time.monotonic() - self._since)

    def start(self) -> None:
        self._seconds, self._since = self.seconds, time.monotonic()

    def stop(self) -> None:
        self._seconds, self._since, self._zero = self.seconds, None, None

    def advance_to(self, seconds: float) -> None:
        self._seconds += max(0.0, seconds - self.seconds)

    def count_downtime(self) -> None:
        """Counts the time since the last coordinator died, for when one of its sessions is still at work."""
        if self._zero is not None:
            self.advance_to(time.monotonic() - self._zero)

    def save(self, always: bool = False) -> None:
        """Writes the reading down, at most once a second, so that a crash loses no more than that."""
        if (now := time.monotonic()) - self._saved_at >= _SAVE_EVERY or always:
            self._saved_at = now
            with suppress(OSError):
                write_atomic(self._file, json.dumps({"seconds": self.seconds, "zero": now - self.seconds}))
