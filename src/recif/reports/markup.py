"""Writes Markdown in which the words of people and agents stay text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from recif.core.formats.text import (
    code_span,
    one_line,
    plain_markdown,
    strip_controls,
)
from recif.core.prompts import clip, fenced


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def quoted(text: str, limit: int = 4000) -> str:
    return fenced(clip(strip_controls(text), limit), "text")


def prose(text: str) -> str:
    """Escapes one of Récif's own sentences, which may quote a command in backticks or an agent's words."""
    parts = re.split(r"(\s?`[^`]+`\s?)", one_line(text))
    return "".join(
        re.sub("`.*`", lambda code: code_span(code[0][1:-1]), part) if index % 2 else plain_markdown(part)
        for index, part in enumerate(parts)
    )


def block_quote(text: str, limit: int) -> str:
    """Quotes a person's or an agent's words as text, keeping their paragraphs."""
    lines = clip(strip_controls(text).strip(), limit).splitlines()
    escaped = (re.sub(r"^[#>=~-]", r"\\\g<0>", prose(line)) for line in lines)
    return "\n".join(f"> {line}  " if line else ">" for line in escaped).rstrip()


def heading(title: str) -> str:
    return f"## {title}"


def listed(title: str, items: Iterable[str]) -> Iterator[str]:
    if lines := [f"- {prose(item)}" for item in items]:
        yield heading(title)
        yield "\n".join(lines)
