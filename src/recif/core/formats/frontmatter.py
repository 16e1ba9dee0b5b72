"""Markdown with a YAML header, as agents, skills and rule modules are written."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from itertools import islice
from typing import Any

from recif.core.errors import InputError
from recif.core.formats.documents import parse
from recif.core.formats.text import strip_controls

_HEADER = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_UNPRINTABLE = re.compile("[\x7f-\xa0\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")
_KEY = re.compile(r"([A-Za-z_][\w-]*)\s*:(?:\s+(.*)|$)")
_NO_SPACE = re.compile(r"(?m)^[\w-]+:(?=[^\s/])")
_USUAL_KEYS = re.compile(
    r"(?i)name|description|(?:(?:dis)?allowed-?)?tools|model|colou?r|effort|skills|hooks|version|tags|license"
    r"|metadata|compatibility|permissionMode|mcpServers|maxTurns|memory|argument-hint"
)
_EXAMPLE_SPEAKERS = {"user", "assistant", "context", "example", "examples", "commentary"}
_YAML_SYNTAX = tuple("\"'[{|>&*!#")

_ODD = r"\x00-\x1f\x7f-\xa0\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_QUOTED = rf"""(?:"(?:[^"\\{_ODD}]|\\["\\n])*+"|'[^'{_ODD}]*+')"""
_WORD = r"(?!(?:null|Null|NULL)\b)[A-Za-z0-9][\w./*-]*+"
_SCALAR = rf"(?:{_QUOTED}|{_WORD}(?:[^:#{_ODD}]*[^:#\s{_ODD}])?)"
_ITEM = rf"(?:{_QUOTED}|{_WORD})"


def split(text: str) -> tuple[str, str]:
    """The header's text, which is empty if there is none, and the body."""
    found = _HEADER.match(text)
    return (found[1], text[found.end() :].strip()) if found else ("", text.strip())


def join(header: str, body: str) -> str:
    return f"---\n{header}---\n\n{body}\n"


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


def _scalar(text: str) -> str:
    return str(json.loads(text)) if text[0] == '"' else text[1:-1] if text[0] == "'" else text


def _usual_value(text: str) -> str | list[str] | dict[str, str] | None:
    """Reads the few forms that most headers use, since the YAML reader is a hundred times slower."""
    if re.fullmatch(_SCALAR, text):
        return _scalar(text)
    if re.fullmatch(rf"\[ ?(?:{_ITEM}(?:, ?{_ITEM})*+)? ?\]", text):
        return list(map(_scalar, re.findall(_ITEM, text)))
    if re.fullmatch(rf"(?:\n  - {_SCALAR})++", text):
        return list(map(_scalar, text.split("\n  - ")[1:]))
    pair = rf"\n  ({_ITEM}): ({_SCALAR})"
    if re.fullmatch(f"(?:{pair})++", text):
        table = {_scalar(key): _scalar(value) for key, value in re.findall(pair, text)}
        return table if len(table) == text.count("\n") else None
    return None


def _value(key: str, lines: list[str], repairs: list[str]) -> Any:
    text, prose = "\n".join(lines).rstrip(), key == "description"
    bare = bool(lines[0].strip()) and not text.startswith(_YAML_SYNTAX)
    if bare and not re.search(r":(\s|$)|\s#|\n", text):
        return text
    if (usual := _usual_value(text)) is not None and not (prose and isinstance(usual, dict)):
        return usual
    if not (bare and prose and re.search(r"[^\n ] +#", text)):  # YAML would drop the rest of that line.
        try:
            read = parse(f"value: {text}\n", key, ".yaml")
        except InputError:
            read = {}
        if list(read) == ["value"] and not (prose and isinstance(read["value"], dict)):
            return read["value"]
    repairs.append(f"'{key}' is not valid YAML as written, so it was read as plain text")
    return (text.replace("\\n", "\n") if prose else text).strip()


def opens_with_a_key(header: str) -> bool:
    return all(line.lstrip()[:1] in ("", "#") for line in _entries(header)[0][1])


def repaired(header: str) -> tuple[dict[str, Any], list[str]]:
    """Reads a header key by key, as its author meant it, and says what had to be repaired."""
    fields: dict[str, Any] = {}
    repairs: list[str] = []
    for key, lines in _entries(header)[1:]:
        if key in fields:
            repairs.append(f"'{key}' is given twice, and {fields[key]!r:.80} gave way to the later one")
        fields[key] = _value(key, lines, repairs)
    return fields, repairs


def as_yaml(header: str, source: str) -> dict[str, Any]:
    entries = re.findall(rf"(?m)^({_WORD}):(?: |$)(.*(?:\n  .*)*)\n", header)
    usual = {key.lower(): _usual_value(text) for key, text in entries}
    whole = sum(1 + text.count("\n") for _, text in entries) == len(header.splitlines())
    if whole and len(usual) == len(entries) and None not in usual.values():
        return usual
    return {str(key).lower(): value for key, value in parse(header, source, ".yaml").items()}


def read(text: str, source: str) -> tuple[dict[str, Any], str]:
    """The fields and the body. People leave colons unquoted, so a header that is not YAML is repaired."""
    header, body = split(text)
    try:
        return as_yaml(header, source), body
    except InputError:
        if not (fields := repaired(_NO_SPACE.sub(r"\g<0> ", header))[0]):
            raise
        return fields, body


def quoted(text: str) -> str:
    """Quotes text as a YAML string, with no three dashes in a row: some readers end the header there."""
    escaped = json.dumps(text, ensure_ascii=False).replace("---", "--\\x2d")
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped)


def write(fields: Mapping[str, str | list[str] | Mapping[str, str]], body: str) -> str:
    """Writes quoted strings and block collections only, which every reader accepts."""
    lines = []
    for key, value in fields.items():
        if isinstance(value, str):
            lines.append(f"{key}: {quoted(value)}")
        elif isinstance(value, list):
            lines += [f"{key}:" if value else f"{key}: []", *(f"  - {quoted(item)}" for item in value)]
        else:
            lines += [f"{key}:", *(f"  {quoted(name)}: {quoted(item)}" for name, item in value.items())]
    return join("".join(f"{line}\n" for line in lines), body.strip())
