"""Reduces code to what a formatter leaves alone, so that cited lines are found again after one has run.

It knows no language. It drops spacing, line breaks, the style of quotes, trailing commas and semicolons,
parentheses that only wrap, and where a long string is split. Whatever else differs counts as a change.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from recif.core.formats.text import digest

_TOKEN = re.compile(
    r"""(?P<fence>"{3}|'{3})|(?P<comment>(?:(?<!\S)|(?<=[,;)]))(?:#+|//+))"""
    r"""|(?<!\w)(?P<prefix>[rRbBfFuU]{0,2})(?P<quote>["'])(?P<text>(?:\\.|(?!(?P=quote))[^\\]){0,2000})(?P=quote)"""
    r"|\w+|&&|\|\||\S"
)
_OPENERS, _CLOSERS = frozenset("([{"), frozenset(")]}")
_KEYWORDS = "return import in if elif while assert with as else and or not await yield for del raise is async"
_BEFORE_A_GROUP = frozenset(_KEYWORDS.split())
_TIGHT = frozenset(["*", "/", "%", "-", ".", "&&", "and", "not", "!"])
"""Beside one of these, parentheses may change the meaning."""
_CONTINUES = frozenset([*".?:+-*/|&<>=", "&&", "||", "and", "or", "if", "else", "for", *_CLOSERS])
_STRING = re.compile(r'f?"[^"]*"')
_BARE_KEY = re.compile(r'"\w+"')


@dataclass
class _Token:
    text: str
    line: int
    in_comment: bool = False
    opens: bool = False
    closes: bool = False
    """Whether a cited stretch may begin, or end, with it."""
    then: str = ""
    """The sign that carries its expression on, on this line or the next. A comma stands for a bracket too."""
    dropped: bool = False


@dataclass(frozen=True)
class Shape:
    digest: str
    size: int
    then: str


def _read(lines: Sequence[str]) -> Iterator[_Token]:
    in_block = False
    for number, line in enumerate(map(str.strip, lines), 1):
        in_comment = line.startswith("/*") or (in_block and line.startswith("*"))
        in_block = in_comment and "*/" not in line
        in_comment &= in_block or line.endswith("*/")
        for found in _TOKEN.finditer(line.strip("/*") if in_comment else line.removesuffix("\\")):
            text = found[0].lower() if found[0][:2] in ("0x", "0X") else found[0]
            if found["quote"]:
                # The quotes inside a string change with those around it.
                inside = re.sub(r"""\\?["']""", "'", found["text"])
                text = f'{found["prefix"].lower().replace("u", "")}"{inside}"'
            if found["comment"]:
                in_comment = True
            else:
                yield _Token('"""' if found["fence"] else text, number, in_comment)


def _is_operand(text: str) -> bool:
    return text in _CLOSERS or text[-1] == '"' or (text[-1].isalnum() or text[-1] == "_")


def _is_one_term(tokens: list[_Token]) -> bool:
    """Tells whether they are a name with its attributes and calls, which parentheses cannot change."""
    depth, outline = 0, ""
    for token in tokens:
        depth -= token.text in _CLOSERS
        if not depth:
            outline += (
                "a" if token.text.isidentifier() and token.text not in _BEFORE_A_GROUP else token.text[0]
            )
        depth += token.text in _OPENERS
    return bool(re.fullmatch(r"a(?:\.a|\(\)|\[\])*", outline))


def _join_strings(tokens: list[_Token]) -> None:
    """Makes one of the strings that follow each other in brackets."""
    depth, first = 0, tokens[0]
    for token in tokens:
        depth += (token.text in _OPENERS) - (token.text in _CLOSERS)
        if depth > 0 and _STRING.fullmatch(first.text) and _STRING.fullmatch(token.text):
            (ours, start), (theirs, end) = first.text.split('"', 1), token.text.split('"', 1)
            first.text, first.closes, token.dropped = (
                f'{ours or theirs}"{start[:-1]}{end}',
                token.closes,
                True,
            )
        else:
            first = token


def _drop_wrapping(tokens: list[_Token]) -> None:
    """Drops the parentheses that neither call anything nor change what binds to what."""
    opened: list[int] = []
    for at, token in enumerate(tokens[1:-1], 1):
        if token.text == "(":
            opened.append(at)
        elif token.text == ")" and opened:
            start = opened.pop()
            before, after = tokens[start - 1], tokens[at + 1]
            calls = _is_operand(before.text) and before.text not in _BEFORE_A_GROUP
            tight = (
                before.text in _TIGHT or after.text in _TIGHT or (after.text, after.line) == ("[", token.line)
            )
            if at > start + 1 and not (calls or (tight and not _is_one_term(tokens[start + 1 : at]))):
                token.dropped = tokens[start].dropped = True


def _mark(tokens: list[_Token]) -> None:
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        ends_line = after.line > token.line or after.in_comment > token.in_comment
        token.opens = before.line < token.line or token.in_comment or token.text in _CONTINUES
        token.opens |= before.text in ("if", "elif", "while", "assert", "import", "return")
        token.opens |= not _is_operand(before.text) and before.text != "."
        token.closes = ends_line or token.in_comment or after.text in (*_CLOSERS, ";")
        token.closes |= not _is_operand(token.text) or token.text in _BEFORE_A_GROUP
        if token.text == ";":
            token.dropped = ends_line or after.text == "}" or before.line < token.line
        elif after.text == ":" and _BARE_KEY.fullmatch(token.text):
            token.text = token.text.strip('"')


class Tokens:
    """A file's tokens, in which a stretch is found by its shape."""

    def __init__(self, lines: Sequence[str]) -> None:
        tokens = [_Token(";", 0), *_read(lines), _Token(";", len(lines) + 1)]
        _mark(tokens)
        code = [token for token in tokens if not token.in_comment]
        for token, after in pairwise(code):
            token.dropped |= token.text == "," and after.text in _CLOSERS
        _drop_wrapping(code)
        _join_strings(code)
        for token, after in pairwise(code):
            token.closes |= after.text == "," and after.dropped
        self._tokens = [token for token in tokens[1:-1] if not token.dropped]
        for token, after in pairwise(self._tokens):
            token.then = "," if after.text in (",", *_CLOSERS) else after.text * (after.text in _CONTINUES)
        texts = [f"{'#' * token.in_comment}{token.text} " for token in self._tokens]
        self._text, self._offsets = "".join(texts), [0, *accumulate(map(len, texts))]
        self._lines = [token.line for token in self._tokens]
        self._ends = {offset: at for at, offset in enumerate(self._offsets[1:])}

    def shape(self, first: int, last: int) -> Shape | None:
        """Gives the shape of these lines. None if they hold nothing but layout."""
        start, end = bisect_left(self._lines, first), bisect_right(self._lines, last)
        if end > start and self._tokens[end - 1].text == ",":
            end -= 1
        if end <= start:
            return None
        text = self._text[self._offsets[start] : self._offsets[end]]
        return Shape(digest(text), len(text), self._tokens[end - 1].then)

    def find(self, shape: Shape) -> list[tuple[int, int]]:
        """Lists the first and last line of each stretch that has this shape."""
        found = []
        for token, offset in zip(self._tokens, self._offsets, strict=False):
            if token.opens and (end := self._ends.get(offset + shape.size)) is not None:
                last = self._tokens[end]
                is_whole = last.closes or (shape.then and last.then == shape.then)
                if is_whole and digest(self._text[offset : offset + shape.size]) == shape.digest:
                    found.append((token.line, last.line))
        return found
