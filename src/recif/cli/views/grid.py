"""A table that fits any terminal, and is quick with thousands of rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions
from rich.segment import Segment

from recif.core.formats.text import one_line

StyledText = tuple[str, str]
"""Text and its style."""
Cell = str | StyledText | list[StyledText]
_GAP = 2


@dataclass(frozen=True)
class Column:
    title: str = ""
    right: bool = False
    spare: int = 0
    """Where there is no room, the column with the highest number goes first. One with 0 stays."""
    least: int = 0
    """If set, the width that it may be cut to."""


def _spans(cell: Cell) -> list[StyledText]:
    spans = [(cell, "")] if isinstance(cell, str) else [cell] if isinstance(cell, tuple) else cell
    return [(text if text.isprintable() else one_line(text), style) for text, style in spans]


def _length(spans: list[StyledText]) -> int:
    return sum(cell_len(text) for text, _ in spans)


def _cut(spans: list[StyledText], room: int) -> Iterator[StyledText]:
    for text, style in spans:
        if (length := cell_len(text)) >= room:
            yield set_cell_size(text, room - 1) + "…", style
            return
        room -= length
        yield text, style


class Grid:
    def __init__(self, columns: Sequence[Column], rows: Sequence[Sequence[Cell]]) -> None:
        titles = [[(column.title, "bold") for column in columns]] if columns[0].title else []
        self._columns, self._rows = columns, [[_spans(cell) for cell in row] for row in (*titles, *rows)]

    def _widths(self, room: int) -> dict[int, int]:
        """Of the columns that are shown, by their place."""
        columns = self._columns
        natural = [max(map(_length, cells)) for cells in zip(*self._rows, strict=True)]
        widths = {at: min(width, columns[at].least or width) for at, width in enumerate(natural) if width}

        def left() -> int:
            return room - sum(widths.values()) - _GAP * (len(widths) - 1)

        for at in sorted(widths, key=lambda at: -columns[at].spare):
            if left() < 0 and columns[at].spare:
                del widths[at]
        for at in widths:
            widths[at] = max(1, min(natural[at], widths[at] + left()))
        return widths

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        widths = self._widths(options.max_width)
        for row in self._rows:
            owed = 0  # Spaces are written only when text follows them.
            for at, width in widths.items():
                slack, right = width - _length(row[at]), self._columns[at].right
                owed += max(0, slack) if right else 0
                for text, style in row[at] if slack >= 0 else _cut(row[at], width):
                    if text:
                        styled = console.get_style(style) if style and console.is_terminal else None
                        yield Segment(" " * owed + text, styled)
                        owed = 0
                owed += _GAP + (0 if right else max(0, slack))
            yield Segment.line()
