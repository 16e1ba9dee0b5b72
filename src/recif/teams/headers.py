"""The headers of other people's agents and skills: read as their authors meant them, and written strictly."""

from __future__ import annotations

import json
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any
from zlib import crc32

from recif.core.errors import InputError
from recif.core.formats import frontmatter
from recif.core.formats.documents import parse
from recif.core.formats.frontmatter import quoted
from recif.core.formats.text import strip_controls

LONGEST_NAME, LONGEST_DESCRIPTION = 64, 1024

_KEY = re.compile(r"([A-Za-z_][\w-]*)\s*:(?:\s+(.*)|$)")
_USUAL_KEYS = re.compile(
    r"(?i)name|description|(?:(?:dis)?allowed-?)?tools|model|colou?r|effort|skills|hooks|version|tags|license"
    r"|metadata|compatibility|permissionMode|mcpServers|maxTurns|memory|argument-hint"
)
_EXAMPLE_SPEAKERS = {"user", "assistant", "context", "example", "examples", "commentary"}
_YAML_SYNTAX = tuple("\"'[{|>&*!#")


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
    """A list, or one string of names. Commas and spaces inside parentheses do not divide."""
    if isinstance(value, dict):
        return [str(name) for name, wanted in value.items() if str(wanted).lower() != "false"]
    if isinstance(value, list):
        return list(filter(None, map(as_text, value)))
    return re.findall(r"(?:[^,\s(]|\([^)]*\)?)+", as_text(value))


def _spills(lines: list[str]) -> bool:
    latest_first = islice(reversed(lines), len(lines) - 1)
    return any(line[:1].strip() and not line.startswith(("#", "- ")) for line in latest_first)


def _entries(header: str) -> list[tuple[str, list[str]]]:
    """Each key with its lines. Unindented examples stay with the description that they follow."""
    entries: list[tuple[str, list[str]]] = [("", [])]
    for line in strip_controls(header).split("\n"):
        found, (current, lines) = _KEY.match(line), entries[-1]
        in_example = (
            found
            and current == "description"
            and not _USUAL_KEYS.fullmatch(found[1])
            and (found[1].lower() in _EXAMPLE_SPEAKERS or _spills(lines))
        )
        if found and not in_example:
            entries.append((found[1].lower(), [found[2] or ""]))
        else:
            lines.append(line)
    return entries


def _value(key: str, lines: list[str], repairs: list[str]) -> Any:
    text, prose = "\n".join(lines).rstrip(), key == "description"
    bare = bool(lines[0].strip()) and not text.startswith(_YAML_SYNTAX)
    if bare and not re.search(r":(\s|$)|\s#|\n", text):
        return text
    if re.fullmatch(r'"(?:[^"\\\x00-\x1f]|\\["\\n])*+"', text):  # The YAML reader is a hundred times slower.
        return json.loads(text)
    if not (bare and prose and re.search(r"[^\n ] +#", text)):  # YAML would drop the rest of that line.
        try:
            read = parse(f"value: {text}\n", key, ".yaml")
        except InputError:
            read = {}
        if list(read) == ["value"] and not (prose and isinstance(read["value"], dict)):
            return read["value"]
    repairs.append(f"'{key}' is not valid YAML as written, so it was read as plain text")
    return (text.replace("\\n", "\n") if prose else text).strip()


def read(text: str) -> Page:
    header, body = frontmatter.split(text)
    (_, before), *entries = _entries(header)
    if any(line.strip() and not line.lstrip().startswith("#") for line in before):
        # Indented or JSON headers are YAML. Anything else is prose between two rules.
        try:
            return Page({str(key).lower(): item for key, item in parse(header, "", ".yaml").items()}, body)
        except InputError:
            return Page({}, text.strip())
    page = Page({}, body)
    for key, lines in entries:
        if key in page.fields:
            page.repairs.append(
                f"'{key}' is given twice, and {page.text(key)!r:.80} gave way to the later one"
            )
        page.fields[key] = _value(key, lines, page.repairs)
    return page


def write(fields: Mapping[str, str | list[str] | Mapping[str, str]], body: str) -> str:
    """Quoted strings and block collections only, which every reader accepts."""
    lines = []
    for key, value in fields.items():
        if isinstance(value, str):
            lines.append(f"{key}: {quoted(value)}")
        elif isinstance(value, list):
            lines += [f"{key}:" if value else f"{key}: []", *(f"  - {quoted(item)}" for item in value)]
        else:
            lines += [f"{key}:", *(f"  {quoted(name)}: {quoted(item)}" for name, item in value.items())]
    return "\n".join(["---", *lines, "---", "", body.strip(), ""])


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
