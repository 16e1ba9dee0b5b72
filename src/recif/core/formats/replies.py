"""Finds the structured answer in an agent's reply."""

from __future__ import annotations

import json
import re
from typing import Any

_OPENING = re.compile(r'\{\s*["}]')
_MEMORY_EVENTS = re.compile(r"(?im)^#{1,6}\s*memory events\b")
_SEARCHED = 1_000_000
_MOST_FAILURES = 2000  # Each failed start may scan to the end.


def without_memory_events(reply: str) -> str:
    return _MEMORY_EVENTS.split(reply)[0].rstrip()


def last_json_object(reply: str) -> dict[str, Any] | None:
    """The last outermost JSON object, whatever prose or fences surround it."""
    text, decoder = without_memory_events(reply)[-_SEARCHED:], json.JSONDecoder(strict=False)
    found, position, failures = None, 0, 0
    while (opening := _OPENING.search(text, position)) and failures < _MOST_FAILURES:
        try:
            found, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError) as error:
            # Neither an earlier example nor a fragment may stand in for an answer that is broken.
            found, failures = None, failures + 1
            position = max(opening.end(), getattr(error, "pos", 0))
    return found


def section(reply: str, title: str) -> str | None:
    """What stands under the last heading of this title, up to the next heading."""
    found = re.findall(rf"(?ims)^#{{1,6}}[ \t]*{title}[ \t:]*$(.*?)(?=^#{{1,6}}\s|\Z)", reply)
    return found[-1].strip() if found else None


def working_note(reply: str) -> str:
    """What an agent wants to remember: its note if it wrote one, or else all that it said."""
    return section(reply, "note") or without_memory_events(reply)
