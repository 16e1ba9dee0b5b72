"""The headers of other people's agents and skills: read as their authors meant them."""

from __future__ import annotations

import json
import re
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from zlib import crc32

from recif.core.errors import InputError
from recif.core.formats import frontmatter

LONGEST_NAME, LONGEST_DESCRIPTION = 64, 1024


@dataclass
class Page:
    """A Markdown file with a header."""

    fields: dict[str, Any]
    body: str
    repairs: list[str] = field(default_factory=list)

    def text(self, key: str) -> str:
        return as_text(self.fields.get(key))


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value).strip()


def as_names(value: Any) -> list[str]:
    """Reads a list, or one string of names. Commas and spaces inside parentheses do not divide."""
    if isinstance(value, dict):
        return [str(name) for name, wanted in value.items() if str(wanted).lower() != "false"]
    if isinstance(value, list):
        return list(filter(None, map(as_text, value)))
    return re.findall(r"(?:[^,\s(]|\([^)]*\)?)+", as_text(value))


def read(text: str) -> Page:
    header, body = frontmatter.split(text)
    if frontmatter.opens_with_a_key(header):
        fields, repairs = frontmatter.repaired(header)
        return Page(fields, body, repairs)
    # Indented or JSON headers are YAML. Anything else is prose between two rules.
    try:
        return Page(frontmatter.as_yaml(header, ""), body)
    except InputError:
        return Page({}, text.strip())


def joined(*parts: str) -> str:
    """One legal name from several, still distinct when it has to be cut."""
    name = "-".join(parts)
    if len(name) <= LONGEST_NAME:
        return name
    return f"{name[: LONGEST_NAME - 9].rstrip('-')}-{crc32(name.encode()):08x}"


def unused(name: str, taken: Container[str]) -> str:
    names = (joined(name, str(number)) if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)


def opening(body: str) -> str:
    """The first lines of a text, as a description of it."""
    lines = [line.strip(" #*>-\t") for line in body.splitlines() if line.strip(" #*>-`\t")][:2]
    return " ".join(line if line.endswith((".", "!", "?", ":")) else f"{line}." for line in lines)[:300]
