"""Makes a document fit for a reader outside the run: links that work, and a list of its sources."""

from __future__ import annotations

import html
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote, unquote

from recif.core.formats.text import plain_markdown
from recif.core.system.places import CONTEXT
from recif.core.translation import tr, tr_count
from recif.documents.citations import Citation, Library
from recif.documents.claims import Outline
from recif.documents.markdown import is_external, lists_sources, parse, relink, without_comments
from recif.documents.numbers import plain
from recif.documents.reading import is_picture, unit_of

_PAGES = re.compile(
    r"(?i)[,(]? *\b(pp?\.|pages?|slides?|diapo\w*\.?|feuille|onglet|sheet)\s.*|^\W*(sources?|\d+)\W*$"
)
_COMMON_WORDS = {
    "fr": re.compile(r"\b(le|la|les|des|du|et|est|une|pour|dans)\b"),
    "en": re.compile(r"\b(the|and|of|is|to|with|for|that)\b"),
}


def language_of(text: str) -> str:
    """Tells French from English, for the spelling checker and screen readers. Empty for any other."""
    counts = {language: len(words.findall(text)) for language, words in _COMMON_WORDS.items()}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > len(text.split()) / 25 else ""


class Edition:
    def __init__(self, path: str, text: str, library: Library, place: Callable[[str], str | None]) -> None:
        """`place` says where the reader will find a file, from the top of the result. None if nowhere."""
        self._path, self._text, self._library, self._place = path, text, library, place
        self.citations = Outline(path, text, library).citations

    def _address(self, citation: Citation) -> str | None:
        if not citation.path:
            return None if citation.is_broken else citation.target
        if (place := self._place(citation.path)) is None:
            return None
        up = "../" * self._path.count("/")
        beside = posixpath.relpath(f"/{place}", f"/{posixpath.dirname(self._path)}")
        address = quote(up + place if place.startswith("../") else beside)
        if unit := unit_of(citation.path):  # Only a PDF viewer follows a fragment, and Office fails on one.
            return address + (f"#page={citation.pages[0]}" if unit == "page" and citation.pages else "")
        return address + "".join(citation.target.partition("#")[1:]) * ("#" not in citation.path)

    def _moved(self, target: str, words: str = "") -> str | None:
        if not target or target.startswith("#") or is_external(target):
            return target
        return self._address(self._library.cite(self._path, unquote(target), plain(words)))

    def markdown(self) -> str:
        return self._for_reader(without_comments(self._text))

    def _for_reader(self, text: str) -> str:
        text = relink(text, self._moved)
        return re.sub(rf"(\.\./)*{re.escape(CONTEXT)}/", "", text) if self._library.given else text

    def page(self, markup: str) -> str:
        """Points the links of an HTML deliverable at the copies of its sources."""

        def moved(found: re.Match[str]) -> str:
            return f'{found[1]}"{html.escape(self._moved(html.unescape(found[3])) or found[3])}"'

        return re.sub(r"""(?i)(\b(?:href|src)=)(["'])(.*?)\2""", moved, markup)

    def _entry(self, citations: Sequence[Citation]) -> str:
        first = citations[0]
        name = posixpath.basename(first.path) if first.path else first.target
        labels = (_PAGES.sub("", each.label).strip() for each in citations)
        titles = (label for label in labels if label and name not in label and not label[0].isdigit())
        title = max(titles, key=len, default="")
        pages = list(dict.fromkeys(page for each in citations for page in each.pages))
        unit = unit_of(first.path) if first.path else None
        listed = plain_markdown(", ".join(pages if unit == "sheet" else sorted(pages, key=int)))
        where = (
            {
                "page": tr("p. {pages}", pages=listed),
                "slide": tr_count("slide {pages}", "slides {pages}", len(pages), pages=listed),
                "sheet": tr_count("sheet {pages}", "sheets {pages}", len(pages), pages=listed),
            }[unit]
            if unit and pages
            else ""
        )
        link = f"[{plain_markdown(name)}](<{self._address(Citation(first.target, '', first.path))}>)"
        return ", ".join(filter(None, [plain_markdown(title[:1].upper() + title[1:]), link, where]))

    def _is_source(self, citation: Citation) -> bool:
        if citation.path:
            place = self._place(citation.path)
            return bool(place and place != citation.path and not is_picture(place))
        return citation.target.lower().startswith(("http://", "https://"))

    def _entries(self, listed: Sequence[Citation]) -> Iterator[str]:
        sources: dict[str, list[Citation]] = {}
        for citation in filter(self._is_source, self.citations):
            sources.setdefault(citation.path or citation.target, []).append(citation)
        known = {citation.path or citation.target for citation in listed}
        return (self._entry(citations) for name, citations in sources.items() if name not in known)

    def with_sources(self) -> str:
        """Gives the Markdown with its list of sources. One that the author wrote is only completed."""
        text = without_comments(self._text)
        headings = [node for node in parse(text).children if node.type == "heading" and node.map]
        own = [node for node in headings if lists_sources(node)][-1:]
        lines = text.split("\n")
        starts = [
            node.map[0] for node in headings if node.map and (node in own or (own and node.tag <= own[0].tag))
        ]
        start = own[0].map[0] if own and own[0].map else len(lines)
        end = next((line for line in starts if line > start), len(lines))
        listed = Outline(self._path, "\n".join(lines[start:end]), self._library).citations
        entries = "\n".join(f"- {entry}" for entry in self._entries(listed))
        title = f"## {tr('Sources')}" if entries and not own else ""
        before, after = (self._for_reader("\n".join(part)) for part in (lines[:end], lines[end:]))
        return "\n\n".join(filter(None, [before, title, entries, after]))
