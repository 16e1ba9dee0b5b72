"""Prints. All text goes through here, so that none of it can drive the terminal."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from recif.core.formats.text import strip_controls


def say(text: str = "", *, error: bool = False) -> None:
    stream = sys.stderr if error else sys.stdout
    try:
        print(strip_controls(text), file=stream, flush=True)
    except OSError:
        # A closed pipe or terminal must not stop the run, nor change its exit code when Python flushes.
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say_json(data: Any) -> None:
    from pydantic_core import to_jsonable_python

    say(json.dumps(to_jsonable_python(data), indent=2))


def columns(rows: Iterable[Sequence[object]]) -> str:
    cells = [[strip_controls(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )


def at_terminal() -> bool:
    """Whether a person can be asked. Without one, nothing ever waits on input."""
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()
