"""Looks for a quotation or a figure in a source, page by page."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations, pairwise

from recif.documents.form import NO_TEXT, Unit, parts
from recif.documents.numbers import NUMBERS, Number, plain, readings

_LINK_TARGET = re.compile(r"\]\([^()\s]*\)|\[\^[\w-]+\]")
_WORD = re.compile(r"\d{1,3}(?:[ ,]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)?|[^\W\d_]+")
_OMISSION = re.compile(r"\[[^\[\]]*\]|\((?:…|\.\.\.)\)|…|\.\.\.")
_NOTE_CALL = r"(?:<\d{1,2}>)?"
_MARGIN = 600
"""The letters of footnotes, footer and header that may lie inside a sentence that goes on overleaf."""


def _words(text: str) -> list[str]:
    """Drops what typesetting changes: case, accents, spaces, punctuation. Numbers stay whole."""
    text = unicodedata.normalize("NFKD", plain(text).casefold().replace("œ", "oe"))
    words = _WORD.findall(re.sub("[\u0300-\u036f]", "", text))
    return [f"<{word.replace(' ', '').replace(',', '.')}>" if word[0].isdigit() else word for word in words]


def _end_of(words: Sequence[str], letters: str, start: int = 0) -> int | None:
    found = re.compile(_NOTE_CALL.join(words)).search(letters, start)
    return found.end() if found else None


def _kind(number: Number) -> str:
    if number.scale != 1:
        return "percent" if number.is_percent else "scaled"
    return "money" if number.currency else "bare"


class Page:
    """A page, a sheet or a slide, or the whole of a source that has none."""

    def __init__(self, text: str) -> None:
        self.is_blank = text.strip() == NO_TEXT
        self._text = text

    def _lines(self) -> Iterator[str]:
        return (_LINK_TARGET.sub("", line) for line in self._text.split("\n"))

    @cached_property
    def letters(self) -> str:
        return "".join("".join(_words(line)) for line in self._lines())

    @cached_property
    def _values(self) -> dict[str, list[float]]:
        values: dict[str, set[float]] = defaultdict(set)
        for found in NUMBERS.finditer(plain(" ".join(self._lines()))):
            number = Number.of(found)
            values[_kind(number)].update(each.value * number.scale for each in number.readings)
            groups = re.split(" " if number.readings else ",", number.digits)
            for start, end in combinations(range(len(groups) + 1), 2) if len(groups) > 1 else ():
                values["piece"].update(each.value for each in readings(" ".join(groups[start:end])))
        return {kind: sorted(each) for kind, each in values.items()}

    def _holds(self, kinds: str, value: float, within: float) -> bool:
        within += 1e-12 * value
        lists = (self._values.get(kind, []) for kind in kinds.split())
        return any(bisect_left(each, value - within) < bisect_left(each, value + within) for each in lists)

    def has_piece(self, figure: Number) -> bool:
        """Whether it is part of a number here: "120 135" may be two cells of a table."""
        return any(self._holds("piece", each.value, 1e-9) for each in figure.readings)

    def has_figure(self, figure: Number, value: float, within: float) -> bool:
        """Whether a number here is within reach of one reading of a figure. Its unit may be in a heading."""
        size = figure.scale
        if figure.is_percent:
            return self._holds("percent bare", value * size, within * size) or self._holds(
                "bare", value, within
            )
        units = [unit for unit in (1e3, 1e6, 1e9) if unit <= size or (size == 1 and value >= 10 * unit)]
        return (
            self._holds("bare money scaled", value * size, within * size)
            or any(self._holds("bare", value * size / unit, within * size / unit) for unit in units)
            or (figure.is_bare and self._holds("percent", value / 100, within / 100))
        )


class Source:
    def __init__(self, text: str, unit: Unit | None) -> None:
        self.unit = unit
        self.pages = {name: Page(said) for name, said in (parts(text) if unit else {"": text}).items()}

    def pages_with(self, quotation: str) -> list[str]:
        """Names the pages that a quotation is on. Words may be left out of it with […]."""
        pieces = [words for piece in _OMISSION.split(quotation) if (words := _words(piece))]
        found = [name for name, page in self.pages.items() if self._in_order(pieces, page.letters)]
        for (name, page), (following, overleaf) in pairwise({} if found else self.pages.items()):
            if self._goes_on(pieces, page.letters, overleaf.letters):
                return [name, following]
        return found

    @staticmethod
    def _in_order(pieces: Sequence[Sequence[str]], letters: str) -> bool:
        end: int | None = 0
        return all((end := _end_of(words, letters, end or 0)) is not None for words in pieces)

    def _goes_on(self, pieces: Sequence[Sequence[str]], page: str, overleaf: str) -> bool:
        if len(pieces) != 1:
            return len(pieces) > 1 and self._in_order(pieces, page + overleaf)
        letters = "".join(pieces[0])
        foot, head = page[-len(letters) - _MARGIN :], overleaf[: len(letters) + _MARGIN]
        cut = bisect_left(range(len(letters) + 1), True, key=lambda size: letters[:size] not in foot) - 1
        return min(cut, len(letters) - cut) >= 4 and letters[cut:] in head
