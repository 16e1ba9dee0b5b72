"""Finds a function, a class, a setting or a section by name. It goes by indentation, in any language."""

from __future__ import annotations

import re
from collections.abc import Sequence

from recif.memory.words import words

Span = tuple[int, int]
"""A first and a last line, from 1."""

_KINDS = "def|class|function\\*?|fn|func|fun|struct|enum|interface|trait|impl|module|object|record"
_DECLARED = re.compile(rf"(?:^|[\s=(,:])(?:{_KINDS})\s+(?:\([^)]*\)\s*|self\.)?([\w$]+)\s*(?:[(<\[{{:]|$|\w)")
_BOUND = re.compile(r"([\w$]+)\s*[=:]\s*(?:async\s*)?(?:function\b|\([^()]*\)\s*=>|\w+\s*=>)")
_METHOD = re.compile(
    r"^\s*(?!(?:if|for|while|switch|catch|else|return|new)\b)(?:[\w<>\[\],*&?:]+\s+){0,6}\*?"
    r"(?!(?:if|for|while|switch|catch|function)\b)(\w+)\s*\([^;'\"]*\)[^;()=]*\{\s*$"
)
_SET = re.compile(
    r"^\s*(?:(?:export|pub|const|let|var|static|final|type)\s+)*[\"']?(?:\w+\.)*([\w$-]+)[\"']?\s*(?::|=(?!=))"
)
_NOT_CODE = ("#", "//", "*", "/*")
_HEADING = re.compile(r"(#{1,6}) +(.*)|\[+([^\[\]]+)\]+\s*")
_UNDERLINE = re.compile(r"([=~^-])\1{2,}\s*")
_LONGEST_LINE = 300


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _defined(line: str) -> list[str]:
    if len(line) > _LONGEST_LINE or line.lstrip().startswith(_NOT_CODE):
        return []
    return [found[1] for form in (_BOUND, _DECLARED, _METHOD) if (found := form.search(line))]


def _set(line: str) -> list[str]:
    return _SET.findall(line[:_LONGEST_LINE])


def _span(lines: Sequence[str], at: int) -> Span:
    """A definition reaches as far as what is indented under it, with the brackets that close that."""
    last = at
    for number in range(at + 1, len(lines)):
        if text := lines[number].strip():
            deeper = _indent(lines[number]) - _indent(lines[at])
            if deeper < 0 or (deeper == 0 and not re.match(r"[)\]{}]|end\b|where\b", text)):
                break
            last = number
    return at + 1, last + 1


def find_symbol(lines: Sequence[str], symbol: str) -> Span | None:
    """Finds a name such as `File.convert`. Of overloads, it gives the longest."""
    *owners, name = re.findall(r"[\w$-]+", symbol) or [""]
    first, last = (owners and find_symbol(lines, ".".join(owners))) or (1, len(lines))
    for start, end in dict.fromkeys([(first, last), (1, len(lines))]):
        mentions = [at for at in range(start - 1, end) if name in lines[at]]
        for names in (_defined, _set):
            if found := [at for at in mentions if name in names(lines[at])]:
                top = min(_indent(lines[at]) for at in found)
                spans = [_span(lines, at) for at in found if _indent(lines[at]) == top]
                return max(spans, key=lambda span: span[1] - span[0])
    return None


def symbol_at(lines: Sequence[str], line: int) -> str:
    """Names the definition that a line is part of, such as `File.convert`. Empty if there is none."""
    names, depth = list[str](), None
    for text in reversed(lines[:line]):
        is_closer = text.lstrip()[:1] in (")", "]", "}", "{") and depth is not None
        if text.strip() and not is_closer and (depth is None or _indent(text) < depth):
            depth = _indent(text) + (text.lstrip()[0] in ")]}")
            names += (_defined(text) or ([] if depth else _set(text)))[:1]
            if not depth:
                break
    return ".".join(reversed(names))


def find_section(lines: Sequence[str], title: str) -> Span | None:
    """Finds a Markdown or reStructuredText heading, or a `[table]`, and what stands under it."""
    headings: list[tuple[int, int, list[str]]] = []
    for at, line in enumerate(lines):
        if found := _HEADING.fullmatch(line):
            headings.append((at, len(found[1] or "#"), words(found[2] or found[3] or "")))
        elif at and _UNDERLINE.fullmatch(line) and lines[at - 1].strip():
            headings.append((at - 1, 1 + "=-~^".index(line[0]), words(lines[at - 1])))
    wanted = words(title)
    named = [each for each in headings if each[2] == wanted] or [
        each for each in headings if set(wanted) <= set(each[2])
    ]
    if not (wanted and named):
        return None
    start, level, _ = named[0]
    return start + 1, next((at for at, other, _ in headings if at > start and other <= level), len(lines))
