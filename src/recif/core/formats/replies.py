"""Finds the structured answer in an agent's reply."""

from __future__ import annotations

import json
import re
from collections.abc import Collection
from typing import Any

_OPENING = re.compile(r'\{\s*["}]')
_MEMORY_EVENTS = re.compile(r"(?im)^#{1,6}\s*memory events\b")
_HEADING, _SECTION = r"#{1,6}[ \t]*", r"[ \t:]*$(.*?)(?=^#{1,6}\s|\Z)"
_SAYS_NOTHING = re.compile(r"(?i)\S*|(all|task|work) (done|complete\w*)")
_WARNING = re.compile(
    r"(?im)(?:^|(?<=\. ))[-* ]*(?:caveat|warning|beware|known (?:issue|problem|limitation)|limitation)s?\**"
    r":\** *(\S.*(?:\n[^\n#*-].*)*)"
)
_SEARCHED = 1_000_000
_MOST_FAILURES = 2000  # Each failed start may scan to the end.


def without_memory_events(reply: str) -> str:
    return _MEMORY_EVENTS.split(reply)[0].rstrip()


def last_json_object(reply: str, keys: Collection[str] = ()) -> dict[str, Any] | None:
    """The last outermost JSON object, whatever prose or fences surround it, or None if it is broken.

    Given the `keys` of the answer, it passes over later objects that have none of them: those are remarks.
    """
    text, decoder = without_memory_events(reply)[-_SEARCHED:], json.JSONDecoder(strict=False)
    names = "|".join(re.escape(key).replace("_", "[ _-]") for key in keys)
    a_key = re.compile(rf'"(?:{names})"\s*:' if keys else "", re.IGNORECASE)
    found, position, failures = None, 0, 0
    answered = set_apart = False
    while (opening := _OPENING.search(text, position)) and failures < _MOST_FAILURES:
        start = opening.start()
        try:
            value, position = decoder.raw_decode(text, start)
            is_answer = any(a_key.match(f'"{key}":') for key in value) or not keys
        except (ValueError, RecursionError) as error:
            # Neither an earlier example nor a fragment may stand in for an answer that is broken.
            value, failures = None, failures + 1
            position = max(opening.end(), getattr(error, "pos", 0))
            is_answer = bool(a_key.search(text, start)) or text.find("}", position) < 0
        opens_line = not text[max(start - 80, 0) : start].rpartition("\n")[2].strip()
        # An object that opens a line is the answer, right or wrong, if the last one was inside a sentence.
        if is_answer or not answered or (value != {} and opens_line and not set_apart):
            found, answered, set_apart = value, is_answer, opens_line
    return found


def schema_keys(schema: dict[str, Any] | None) -> list[str]:
    """The keys of the object that a JSON Schema describes."""
    if schema and "$ref" in schema:
        schema = schema["$defs"][schema["$ref"].rpartition("/")[2]]
    return list((schema or {}).get("properties", ()))


def section(reply: str, title: str) -> str | None:
    """What stands under the last heading of this title, up to the next heading."""
    found = re.findall(rf"(?ims)^{_HEADING}{title}{_SECTION}", reply)
    return found[-1].strip() if found else None


def account(reply: str) -> str:
    """Returns what an author says of its work, less its notes and messages. Empty if it says only "done"."""
    text = re.sub(rf"(?ims)^{_HEADING}(?:note|messages){_SECTION}", "", without_memory_events(reply)).strip()
    first = text.partition("\n")[0].strip(" #*.!")
    text = text.partition("\n")[2].strip() if _SAYS_NOTHING.fullmatch(first) else text
    return "" if text.startswith(("{", "```")) else text


def caveats(reply: str) -> list[str]:
    """Returns what an author warns of: its Caveats section, and any other line that is labelled so."""
    listed = re.split(r"(?m)^\s*(?:[-*]|\d+\.) +|\n\n", section(reply, "caveats?") or "")
    found = [" ".join(each.split()) for each in [*listed, *_WARNING.findall(account(reply))]]
    return [each for each in dict.fromkeys(found) if each and not re.fullmatch(r"(?i)\W*(none|n/a)\W*", each)]


def working_note(reply: str) -> str:
    """What an agent wants to remember: its note if it wrote one, or else all that it said."""
    return section(reply, "note") or without_memory_events(reply)
