"""Cuts a document into claims: each is a sentence, a table row or a block quote, with what it cites."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from markdown_it.tree import SyntaxTreeNode

from recif.core.formats.text import composed
from recif.documents.citations import Citation, Library
from recif.documents.markdown import lists_sources, parse, target_of, words_of
from recif.documents.numbers import NUMBERS, Number, plain

_FIRST_MARK = 0xF0000
MARK = "[\U000f0000-\U000ffffd]"
"""In a claim's text, one character of a private range stands for each citation."""
QUOTED = re.compile(
    r"«([^«»]{1,4000})»|“([^“”]{1,4000})”|(?<![\w\"])\"([^\"\s][^\"]{0,4000})\""
    r"|(?<!\w)\u2018([^\u2018]{1,4000}?)'(?!\w)"
)
_ASIDE = rf"(?:[\s(\[,;.\u2013\u2014-]*(?i:(?:sources?|cf\.?|voir|see) ?:? ?)?{MARK}[\s,;)\]]*)+\.?"
_SENTENCE_END = re.compile(
    rf"(?:(?<!\b[A-Z])(?<!\b[cC]f)(?<!\bMme)(?<!\b[MD]r)[.!?](?: ?[»”\"])?|(?=\n))(?:{_ASIDE})?"
    rf"(?=\s*(?<=\s)(?:[A-ZÀ-Ý«“\"]|\d+ ?%|{MARK} [a-zà-ÿ]))"
)
_ATTRIBUTION = re.compile(r"\s(?:[\u2013\u2014]|--|(?i:sources?) ?:)(?=[^\u2013\u2014]{0,150}$)")
_NEAR = 30
_NO_LANGUAGE = ("", "text", "txt", "plain", "plaintext")


@dataclass(frozen=True)
class Claim:
    text: str
    citations: Sequence[Citation]
    firm: bool = True
    """False where the citation may not be meant for all of it."""


class Outline:
    """What code can check in one document."""

    def __init__(self, path: str, text: str, library: Library) -> None:
        self._path, self._library = path, library
        self.citations: list[Citation] = []
        self.passages: list[str] = []
        """Its paragraphs, headings and cells."""
        self.listings: list[str] = []
        """The lines of its code blocks that name no programming language."""
        self.tables: list[list[list[str]]] = []
        self.claims: list[Claim] = []
        tree = parse(re.sub(MARK, "", composed(text)))
        self._footnotes: dict[int, str] = {}
        for note in (node for node in tree.walk() if node.type == "footnote"):
            self._footnotes[note.meta["id"]] = "".join(re.findall(MARK, self._text(note)))
        self._numbered: dict[str, str] = {}
        self._numbered = dict(self._reference_list(tree))
        self._read(tree.children)

    def _reference_list(self, tree: SyntaxTreeNode) -> Iterator[tuple[str, str]]:
        """Yields what each number such as [1] stands for, in the list under a "Sources" heading."""
        inside = False
        for block in tree.children:
            inside = lists_sources(block) if block.type == "heading" else inside
            if inside and block.type == "ordered_list":
                items = enumerate(block.children, int(block.attrs.get("start", 1)))
                entries = [(str(number), self._text(item)) for number, item in items]
            else:
                entries = re.findall(r"(?m)^\[(\d+)\](.*)", self._text(block)) if inside else []
            yield from ((number, "".join(re.findall(MARK, text))) for number, text in entries)

    def _cited(self, text: str) -> list[Citation]:
        return [self.citations[ord(mark) - _FIRST_MARK] for mark in re.findall(MARK, text)]

    def _mark(self, target: str, label: str = "") -> str:
        self.citations.append(self._library.cite(self._path, target, label))
        return chr(_FIRST_MARK + len(self.citations) - 1)

    def _link(self, node: SyntaxTreeNode) -> str:
        target, label = target_of(node), plain(words_of(node))
        if not target or target.startswith("#"):
            return ""
        mark, found = self._mark(target, label), NUMBERS.match(label)
        if QUOTED.fullmatch(label):  # It may be a title.
            self.claims.append(Claim(label, self._cited(mark), firm=False))
        figure = Number.of(found) if found and node.type == "link" else None
        is_figure = figure and not figure.is_year and (not figure.is_bare or len(figure.digits) > 2)
        return label + mark if is_figure else mark

    def _inline(self, node: SyntaxTreeNode) -> str:
        if node.type in ("link", "image"):
            return self._link(node)
        if node.type == "footnote_ref":
            return self._footnotes.get(node.meta["id"], "")
        if node.children:
            return "".join(map(self._inline, node.children))
        text = re.sub(r"<br ?/?>", "\n", words_of(node))
        text = re.sub(r"\[(\d{1,3})\]", lambda found: self._numbered.get(found[1], found[0]), text)
        text = self._library.mention.sub(lambda found: self._mark(found[0]), text)
        return plain(re.sub(r"https?://[^\s<>]*[^\s<>.,;)]", lambda found: self._mark(found[0]), text))

    def _text(self, node: SyntaxTreeNode) -> str:
        """Gives a block's words, less the pages that they name: those go to the nearest citation."""
        text = "\n".join(self._inline(each) for each in node.walk() if each.type == "inline")
        for mark in reversed(re.findall(MARK, text)):
            citation, at = self._cited(mark)[0], text.index(mark)
            start = max(at - _NEAR, 0)
            for found, pages in self._library.places(citation, text[start : at + 3 * _NEAR]):
                first, end = start + found.start(), start + found.end()
                follows = first > at and re.fullmatch(r"[\s,(:]*", text[at + 1 : first])
                leads = end <= at and re.fullmatch(r" (?:de|du|of|in) ?(?:l'|la |the )?", text[end:at])
                if follows or leads:
                    citation.pages += [page for page in pages if page not in citation.pages]
                    text = text[:first] + text[end:]
                    break
        return text

    def _sentences(self, text: str, others: Sequence[Citation] = ()) -> Iterator[Claim]:
        quoted = [found.span() for found in QUOTED.finditer(text)]
        ends = [found.end() for found in _SENTENCE_END.finditer(text)]
        ends = [end for end in ends if not any(start < end < stop for start, stop in quoted)]
        for start, end in zip([0, *ends], [*ends, len(text)], strict=True):
            if cited := self._cited(sentence := text[start:end]) or others:
                yield Claim(sentence, cited)
            elif cited := self._cited(text):
                yield from (Claim(found[0], cited, firm=False) for found in QUOTED.finditer(sentence))

    def _around(self, node: SyntaxTreeNode) -> list[Citation]:
        """Finds what a whole table or list cites, in the line that introduces it or the one that signs it."""
        before, after = node.previous_sibling, node.next_sibling
        if after and after.type == "paragraph" and _ATTRIBUTION.match(f" {words_of(after)}"):
            return self._cited(self._text(after))
        introduces = before and before.type == "paragraph" and self.passages[-1].rstrip().endswith(":")
        return self._cited(self.passages[-1]) if introduces else []

    def _table(self, node: SyntaxTreeNode) -> None:
        rows = [[self._text(cell) for cell in row.children] for row in node.walk() if row.type == "tr"]
        self.tables.append([[re.sub(MARK, "", cell) for cell in row] for row in rows])
        whole = self._cited("".join(rows[0])) or self._around(node)
        for row in rows:
            self.passages += row
            self.claims += [claim for cell in row for claim in self._sentences(cell)]
            if cited := self._cited("".join(row)) or (whole if row is not rows[0] else []):
                rest = [cell for cell in row if not re.search(MARK, cell)]
                self.claims += [Claim(cell, cited, firm=bool(QUOTED.fullmatch(cell))) for cell in rest]

    def _block_quote(self, node: SyntaxTreeNode) -> None:
        """One without quotation marks may be a call-out, unless it is introduced or signed as a quotation."""
        around = self._around(node)
        self.passages.append(text := self._text(node))
        if not (cited := self._cited(text) or around):
            return
        if QUOTED.search(text):
            self.claims += self._sentences(text, cited if QUOTED.match(text) else ())
            return
        words = re.split(MARK, _ATTRIBUTION.split(text)[0])[0]
        signed = re.search(rf"(?:\n|[.!?] )(?:[\u2013\u2014]|--) ?[^\n.]{{0,80}}{MARK}", text)
        self.claims.append(Claim(f"«{words}»", cited, firm=bool(signed or around)))
        self.claims += [] if signed else self._sentences(text)

    def _read(self, blocks: Sequence[SyntaxTreeNode]) -> None:
        for node in blocks:
            if node.type == "table":
                self._table(node)
            elif node.type == "blockquote":
                self._block_quote(node)
            elif node.type in ("paragraph", "heading"):
                around = self._around(node) if QUOTED.fullmatch(plain(words_of(node)).rstrip(". ")) else []
                self.passages.append(text := self._text(node))
                self.claims += self._sentences(text, around)
            elif node.type in ("fence", "code_block"):
                self.listings += node.content.splitlines() if node.info.strip() in _NO_LANGUAGE else []
            else:
                around, first = self._around(node) if node.type.endswith("_list") else [], len(self.passages)
                self._read(node.children)
                uncited = [text for text in self.passages[first:] if around and not re.search(MARK, text)]
                self.claims += [Claim(text, around, firm=False) for text in uncited]
