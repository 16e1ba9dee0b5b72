"""The text form of a document: Markdown, with a heading for each page, sheet or slide."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from recif.core.errors import InputError

Unit = Literal["page", "sheet", "slide"]
NO_TEXT = "(No text here: it may be a picture.)"
_HEADING = re.compile(r"(?m)^## (Page|Slide|Sheet):? (.+)$")


class Unreadable(InputError):
    """A file that gives no text. Its problem follows the file's name: "x.pdf: it is encrypted."."""

    code = "unreadable"


class NoText(Unreadable):
    """A sound file with only pictures in it."""


@dataclass(frozen=True)
class Part:
    """A page, a sheet or a slide."""

    unit: Unit
    name: str

    @property
    def heading(self) -> str:
        return f"\n## {self.unit.capitalize()}{':' * (self.unit == 'sheet')} {self.name}\n"


def body(text: str) -> str:
    """Keeps a source's own lines from passing for headings."""
    return re.sub(r"(?m)^#", r"\\#", "\n".join(text.splitlines())).strip()


def table(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yields a Markdown table, less its empty rows. It holds one row at a time."""
    first = True
    for row in rows:
        cells = [" ".join(cell.split()).replace("|", "\\|") for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        if not cells:
            continue
        yield f"| {' | '.join(cells)} |"
        if first and len(cells) > 1:  # A lone cell above the header is a title.
            yield "|" + " --- |" * len(cells)
            first = False


def parts(text: str) -> dict[str, str]:
    """Splits a text form by the name of each page, sheet or slide."""
    _, *found = _HEADING.split(text)
    return dict(zip(found[1::3], found[2::3], strict=True))
