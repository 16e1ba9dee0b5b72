"""Turns Markdown into the small tree that every writer draws from. All text in it is only text."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it.tree import SyntaxTreeNode

from recif.core.formats.text import strip_controls
from recif.documents.edition import language_of
from recif.documents.markdown import is_external, parse, target_of, words_of
from recif.documents.numbers import NUMBERS, plain

_KINDS = {
    "bullet_list": "list",
    "ordered_list": "list",
    "list_item": "item",
    "blockquote": "quote",
    "fence": "listing",
    "code_block": "listing",
    "code_inline": "code",
    "th": "cell",
    "td": "cell",
    "hardbreak": "break",
}
_TRANSPARENT = ("inline", "thead", "tbody")
_UNSEEN = ("front_matter", "footnote_block", "footnote_anchor")
_BOUND = re.compile(r"(?<=\d) (?=\d{3}\b|[%€$£]|[kM]d?€)|(?<=«) | (?=[»:;?!](?!\w))|(?<=\bp\.) (?=\d)")
"""The spaces that a line must not break at."""
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg")
_LINE, _WIDEST = 90, 112
"""The characters of a table that fit across a page, in type of 10 points and of 8."""
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ "}


@dataclass
class Node:
    kind: str
    children: list[Node] = field(default_factory=list)
    text: str = ""
    target: str = ""
    """A link's address, or a picture's path from the top of the result."""
    number: int | None = None
    """A heading's level, a numbered list's start, a footnote's own, or the size of a table's type."""
    align: str = "left"
    widths: list[int] = field(default_factory=list)
    """Those that a table's columns need, in characters."""

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def words(self) -> str:
        return "".join(node.text for node in self.walk())


def _starts_a_line(softbreak: SyntaxTreeNode) -> bool:
    """Whether what follows was meant as a line of its own: a label in bold, or a dash and a name."""
    following = softbreak.next_sibling
    following = following and (following if words_of(following) else following.next_sibling)
    return bool(following and (following.type == "strong" or words_of(following).startswith("\u2014")))


def _widths(columns: Sequence[Sequence[str]]) -> list[int]:
    """Gives each column room for its longest word, then shares what is left of a line among long cells."""
    least = [min(max(3, *map(len, " ".join(texts).split(" "))), 24) + 4 for texts in columns]
    wishes = [
        max(min(max(map(len, texts)), 36) + 4 - own, 0) for texts, own in zip(columns, least, strict=True)
    ]
    share = min(max(_LINE - sum(least), 0) / (sum(wishes) or 1), 1)
    return [own + round(wish * share) for own, wish in zip(least, wishes, strict=True)]


def _fit(table: Node) -> None:
    """Sets a column of numbers to the right, and gives each column a width that suits its words."""
    columns = list(zip(*(row.children for row in table.children), strict=True))
    table.widths = _widths([[cell.words for cell in cells] for cells in columns])
    for cells in columns:
        values = [plain(cell.words).strip("+- ") for cell in cells[1:] if cell.words.strip(" -\u2013\u2014")]
        side = "right" if values and all(map(NUMBERS.fullmatch, values)) else "left"
        for cell in cells:
            cell.align = cell.align or side


def _across_a_page(table: Node) -> Iterator[Node]:
    """Cuts a table that is too wide, such as twelve months, into even parts. Each has the first column."""
    first, *others = table.widths
    parts = math.ceil(sum(others) / (_WIDEST - first)) if sum(table.widths) > _WIDEST else 1
    step = math.ceil(len(others) / parts) or 1
    size = max(min(10 * _LINE // (first + sum(others[:step])), 10), 7)
    for start in range(1, max(len(table.widths), 2), step):
        rows = [
            Node(row.kind, row.children[:1] + row.children[start : start + step]) for row in table.children
        ]
        widths = [first, *table.widths[start : start + step]]
        yield Node("table", rows, widths=widths, number=size)


def _tick(item: Node) -> None:
    """Draws the box of a task list."""
    first = next((node for node in item.walk() if node.text), item)
    first.text = _BOXES.get(first.text[:4].lower(), first.text[:4]) + first.text[4:]


class Layout:
    def __init__(self, markdown: str, file: Path, top: Path) -> None:
        """`file` is where the Markdown is. Only pictures under `top` are drawn."""
        self.file, self.top = file, top.resolve()
        tree = parse(strip_controls(markdown))
        self._bodies = {node.meta["id"]: node for node in tree.walk() if node.type == "footnote"}
        self.footnotes: list[Node] = []
        self._numbers: dict[int, int] = {}
        self.blocks = self._all(tree.children)
        headings = [node for node in self.blocks if node.kind == "heading"]
        self.title = headings[0].words if headings else file.stem
        if headings and headings[0] is self.blocks[0] and [each.number for each in headings].count(1) == 1:
            self._promote(headings)
        self.language = language_of(" ".join(node.words for node in self.blocks))

    @staticmethod
    def _promote(headings: Sequence[Node]) -> None:
        """Makes a lone first-level heading the title, so that the sections are the first level."""
        if headings[0].number == 1:
            headings[0].kind = "title"
            for heading in headings[1:]:
                heading.number = (heading.number or 2) - 1

    def _all(self, nodes: Sequence[SyntaxTreeNode]) -> list[Node]:
        return [made for node in nodes for made in self._convert(node)]

    def _convert(self, node: SyntaxTreeNode) -> Iterator[Node]:
        if node.type in _TRANSPARENT:
            yield from self._all(node.children)
        elif node.type == "text":
            for place, text in enumerate(re.split(r"<br ?/?>", node.content)):
                yield from [Node("break")] * bool(place)
                yield Node("text", text=_BOUND.sub("\u00a0", text))
        elif node.type == "softbreak":
            yield Node("break") if _starts_a_line(node) else Node("text", text=" ")
        elif node.type == "image":
            yield self._picture(node)
        elif node.type == "footnote_ref":
            yield self._footnote(node.meta["id"])
        elif node.type == "table":
            yield from _across_a_page(self._element(node))
        elif node.type not in _UNSEEN:
            yield self._element(node)

    def _element(self, node: SyntaxTreeNode) -> Node:
        made = Node(_KINDS.get(node.type, node.type), self._all(node.children))
        if made.kind in ("code", "listing"):
            made.text = node.content.rstrip("\n")
        elif made.kind == "heading":
            made.number = int(node.tag[1])
        elif made.kind == "link":
            made.target = str(node.attrs["href"])
            if not made.target or made.target.startswith(("#", "data:")):
                made.kind = "span"
        elif node.type == "ordered_list":
            made.number = int(node.attrs.get("start", 1))
        elif made.kind == "cell":
            made.align = str(node.attrs.get("style", "")).removeprefix("text-align:")
        elif made.kind == "table":
            _fit(made)
        elif made.kind == "item":
            _tick(made)
        return made

    def _picture(self, node: SyntaxTreeNode) -> Node:
        target, words = target_of(node), [Node("text", text=words_of(node))]
        if is_external(target):  # Opening the document must not call anyone.
            return Node("span" if target.startswith("data:") else "link", words, target=target)
        file = (self.file.parent / target).resolve()
        if file.is_relative_to(self.top) and file.is_file() and file.suffix.lower() in _PICTURES:
            return Node("picture", text=words_of(node), target=file.relative_to(self.top).as_posix())
        return Node("span", words)

    def _footnote(self, key: int) -> Node:
        if key not in self._numbers:
            self._numbers[key] = len(self._numbers) + 1
            self.footnotes.append(note := Node("note", number=self._numbers[key]))
            note.children = self._all(self._bodies[key].children) if key in self._bodies else []
        return Node("call", number=self._numbers[key])
