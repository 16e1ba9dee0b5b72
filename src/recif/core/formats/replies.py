"""Finds the structured answer in an agent's reply."""

from __future__ import annotations

import json
import re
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
