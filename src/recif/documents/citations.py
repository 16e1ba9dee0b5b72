"""Works out which file, and which page of it, a link or a mention cites."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from recif.core.formats.text import composed
from recif.core.system.places import CONTEXT
from recif.documents.markdown import is_external
from recif.documents.reading import unit_of
from recif.documents.source import Source

_RANGE = r"\d{1,5}(?: ?(?:[-\u2013]|à|to) ?\d{1,5})?"
_NUMBERED = re.compile(
    r"(?i)\b(?:pp?\.? ?|(?:pages?|slides?|diapos?\.?|diapositives?) (?:n° ?)?)"
    rf"({_RANGE}(?:(?:, | et | and ){_RANGE}(?= ?[);\]]|[.,](?!\d)|$| et | and ))*)(?!\d)"
)
_SHEET = r"(?i)\b(?:feuilles?|onglets?|sheets?|tabs?) ?:? ?[«“\"']? ?({names})(?!\w)(?: ?[»”\"'])?"
_LONGEST_RANGE = 500


@dataclass
class Citation:
    target: str
    label: str = ""
    path: str | None = None
    """The file that it names. None for a web address, or if there is no such file."""
    pages: list[str] = field(default_factory=list)
    """The pages, sheets or slides that it names."""

    @property
    def is_broken(self) -> bool:
        return self.path is None and not is_external(self.target) and not self.target.startswith("/")


def _numbers(ranges: str) -> Iterator[str]:
    for each in re.findall(_RANGE, ranges):
        first, *last = map(int, re.findall(r"\d+", each))
        end = last[0] if last and first < last[0] < first + _LONGEST_RANGE else first
        yield from map(str, range(first, end + 1))


class Library:
    """The files that a document may cite."""

    def __init__(
        self,
        given: Sequence[str],
        forms: Mapping[str, str],
        files: Collection[str],
        read: Callable[[str], str | None],
    ) -> None:
        """`given` is the source material. `read` gives a file's text, or None if it vouches for nothing."""
        self.given, self._read = given, read
        self._paths = {composed(path): path for path in (*given, *files)}
        self._paths |= {composed(form): path for path, form in forms.items()}
        self._sources: dict[str, Source | None] = {}

    @cached_property
    def mention(self) -> re.Pattern[str]:
        """Matches the bare name of a file of the source material."""
        names = {composed(posixpath.basename(path)) for path in self.given}
        choices = "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if "." in name)
        return re.compile(rf"(?<![\w./-])(?:[\w./-]{{1,200}}/)?(?:{choices or '(?!)'})(?:\.md)?(?!\w)")

    def source(self, path: str | None) -> Source | None:
        if path and path not in self._sources:
            text = self._read(path)
            self._sources[path] = None if text is None else Source(text, unit_of(path))
        return self._sources[path] if path else None

    def _find(self, document: str, name: str) -> str | None:
        name = CONTEXT + name.rpartition(CONTEXT)[2] if CONTEXT in name else name
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(composed(document)), name))
        name = re.sub(r"^(\.\./)+", "", posixpath.normpath(name))
        if found := self._paths.get(beside) or self._paths.get(name):
            return found
        ending = (path for known, path in self._paths.items() if known.endswith(f"/{name}"))
        folder = (each for each in (beside, name) for known in self._paths if known.startswith(f"{each}/"))
        return next(ending, None) or next(folder, None)

    def cite(self, document: str, target: str, label: str = "") -> Citation:
        """Reads a link of a document. Its page may be in its target, as `#page=3`, or in its words."""
        citation = Citation(target, label)
        if is_external(target):
            return citation
        name, _, fragment = composed(target).partition("#")
        citation.path = self._find(document, re.sub(r":[\d-]+$|\?.*", "", name))
        if not citation.path and fragment:  # The sign may be part of the name.
            citation.path, fragment = self._find(document, composed(target)), ""
        if citation.path and (unit := unit_of(citation.path)):
            citation.pages = self._in_fragment(citation.path, fragment) if unit == "sheet" else []
            numbered = re.fullmatch(rf"(?i)(?:page|slide|p)?[=-]?({_RANGE})(&.*)?", fragment)
            citation.pages += _numbers(numbered[1]) if numbered and unit != "sheet" else []
            for _, pages in self.places(citation, label):
                citation.pages += [page for page in pages if page not in citation.pages]
        return citation

    def _sheets(self, path: str) -> dict[str, str]:
        source = self.source(path)
        return {composed(name).casefold(): name for name in (source.pages if source else ())}

    def _in_fragment(self, path: str, fragment: str) -> list[str]:
        name = re.sub(r"(?i)^(sheet|feuille|onglet)[=:]|![A-Z$]+\d.*", "", fragment).strip("' ")
        sheets = self._sheets(path)
        by_anchor = {re.sub(r"\W+", "-", f"sheet {key}"): sheet for key, sheet in sheets.items()}
        known = sheets.get(name.casefold()) or by_anchor.get(name.casefold())
        return [known] if known else [name] if "=" in fragment else []

    def places(self, citation: Citation, text: str) -> Iterator[tuple[re.Match[str], list[str]]]:
        """Finds where a text names pages, slides or sheets of what is cited: "p. 3", "feuille Ventes"."""
        unit = unit_of(citation.path) if citation.path else None
        if unit == "sheet" and citation.path and (sheets := self._sheets(citation.path)):
            names = "|".join(map(re.escape, sorted(sheets, key=len, reverse=True)))
            for found in re.finditer(_SHEET.format(names=names), text):
                yield found, [sheets.get(found[1].casefold(), found[1])]
        else:
            for found in _NUMBERED.finditer(text):
                yield found, list(_numbers(found[1])) if unit else []
