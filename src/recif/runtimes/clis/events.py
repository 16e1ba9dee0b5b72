"""Reads a CLI's JSON: the lines that it prints, its transcript and its settings."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from recif.core.formats import jsonc

Event = dict[str, Any]


def read_settings(path: Path) -> dict[str, Any]:
    """A JSON object that may hold comments, or nothing if there is none to read."""
    try:
        settings = jsonc.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}
    return settings if isinstance(settings, dict) else {}


def deliver(line: str | bytes, handle: Callable[[Event], None]) -> None:
    """Skips a line that is not an event, or whose shape a newer CLI has changed."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        handle(json.loads(line))


class Transcript:
    """A growing file that will appear somewhere under `folder`."""

    def __init__(self, folder: Path, pattern: str) -> None:
        self._folder, self._pattern = folder, pattern
        self._path: Path | None = None
        self._position = 0

    def follow(self, handle: Callable[[Event], None]) -> None:
        """Delivers the whole lines written since the last call."""
        self._path = self._path or next(self._folder.glob(self._pattern), None)
        if self._path is None:
            return
        with suppress(OSError), self._path.open("rb") as file:
            file.seek(self._position)
            while (line := file.readline()).endswith(b"\n"):
                self._position += len(line)
                deliver(line, handle)
