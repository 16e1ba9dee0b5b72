"""Reads a web page as Markdown, without its scripts and styles."""

from __future__ import annotations

import re
from collections.abc import Iterator

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from recif.documents.form import table
from recif.documents.reading import plain_text

_WIDEST_SPAN = 1000
_NOTE = re.compile(r"(foot|end)note(?P<back>-ref)?-\d+")
"""How mammoth names the notes of a DOCX file, and the links back from them."""


def _span(cell: Tag, direction: str) -> int:
    given = str(cell.get(direction, "")).strip()
    return min(max(int(given), 1), _WIDEST_SPAN) if given.isdecimal() else 1


class _Converter(MarkdownConverter):
    """Keeps each cell under its heading: markdownify ignores `rowspan`, and a bar inside a cell."""

    def __init__(self) -> None:
        super().__init__(heading_style="ATX", bullets="-", escape_asterisks=False, escape_underscores=False)
        self._cells: dict[int, str] = {}

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        self._cells[id(el)] = text
        return ""

    convert_th = convert_td

    def convert_tr(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return text

    def convert_table(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        """`text` is whatever lies outside the cells, such as a caption."""
        return "\n".join(["\n", text.strip(), "", *table(self._rows(el)), "\n"])

    def _rows(self, grid: Tag) -> Iterator[list[str]]:
        spanning: dict[int, tuple[int, str]] = {}
        """By column: the row at which a cell ends, and its text."""
        for number, row in enumerate(grid.find_all("tr")):
            line = {column: text for column, (end, text) in spanning.items() if end > number}
            column = 0
            for cell in (each for each in row.find_all(["td", "th"]) if id(each) in self._cells):
                while column in line:
                    column += 1
                line[column] = self._cells.pop(id(cell))
                spanning[column] = number + _span(cell, "rowspan"), line[column]
                column += _span(cell, "colspan")
            yield [line.get(column, "") for column in range(max(line, default=-1) + 1)]

    def convert_a(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if note := _NOTE.fullmatch(str(el.get("href", "")).removeprefix("#")):
            return "" if note["back"] else f"[^{note[0]}]"
        return str(super().convert_a(el, text, parent_tags))  # type: ignore[misc]

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if note := _NOTE.fullmatch(str(el.get("id", ""))):
            return f"[^{note[0]}]: {' '.join(text.split())}\n"
        return str(super().convert_li(el, text, parent_tags))  # type: ignore[misc]

    def convert_img(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"(Picture: {alt})" if (alt := el.get("alt")) else ""

    def convert_title(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return f"\n\n{text.strip()}\n\n"


def markdown_of(html: str) -> str:
    return str(_Converter().convert_soup(BeautifulSoup(html, "lxml")))


def read(data: bytes) -> Iterator[str]:
    yield markdown_of(plain_text(data))
