"""Reads JSON with the comments and trailing commas that editors' own settings files have taught people."""

import json
import re
from typing import Any

_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_EXTRAS = (r"//[^\n]*|/\*[\s\S]*?\*/|(/\*[\s\S]*)", r",(?=\s*[\]}])")


def _kept(found: re.Match[str]) -> str:
    """A string stays, as does a comment that never ends. The rest leaves its lines, for an error's sake."""
    return found[0] if found.lastindex else "\n" * found[0].count("\n")


def loads(text: str, **options: Any) -> Any:
    for pattern in _EXTRAS:
        text = re.sub(f"{_STRING}|{pattern}", _kept, text)
    return json.loads(text, **options)
