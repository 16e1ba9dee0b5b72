"""Markdown with a YAML header, as agents, skills and rule modules are written."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from recif.core.errors import InputError
from recif.core.formats.documents import parse

_HEADER = re.compile(r"\A\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_UNPRINTABLE = re.compile("[\x7f-\xa0\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]")
_FIELD = re.compile(r"(?m)^([A-Za-z_][\w-]*):[ \t]*(.*)$")


def split(text: str) -> tuple[str, str]:
    """The header's text, which is empty if there is none, and the body."""
    found = _HEADER.match(text)
    return (found[1], text[found.end() :].strip()) if found else ("", text.strip())


def read(text: str, source: str) -> tuple[dict[str, Any], str]:
    """People leave colons unquoted, so a header that is not YAML is read as `key: rest of the line`."""
    header, body = split(text)
    try:
        fields = parse(header, source, ".yaml")
    except InputError:
        if not (fields := {key: value.strip() for key, value in _FIELD.findall(header)}):
            raise
    return {str(key).lower(): value for key, value in fields.items()}, body


def quoted(text: str) -> str:
    """A YAML string. Some readers end the header at the first three dashes, wherever they stand."""
    escaped = json.dumps(text, ensure_ascii=False).replace("---", "--\\x2d")
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped)


def write(fields: Mapping[str, str], body: str) -> str:
    lines = (f"{key}: {quoted(value)}\n" for key, value in fields.items())
    return "".join(["---\n", *lines, f"---\n\n{body.strip()}\n"])
