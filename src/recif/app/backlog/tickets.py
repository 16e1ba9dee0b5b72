"""A ticket, and how the dependencies that people write become links between tickets."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from unicodedata import normalize

from recif.core.errors import InputError
from recif.core.formats.text import headline, strip_controls
from recif.core.model import Record

_DEPENDS = re.compile(
    r"(?im)(?P<label>^[\W_]*|\()?\b"
    r"(?:depends[ _-]on|blocked[ _-]by|d[ée]pend d[eu]|(?:needs|after)(?=\W{0,2}:))"
    r"[*_ \u00a0]*(?P<colon>:)?(?P<names>(?:\([^)\n]*\)|[^)\n])*)"
)
_NUMBER = re.compile(r"(?i)(?:(?:task|ticket|issue) )?(#?[a-z]*-?\d[\d.]*)(?![\w/])")


class Ticket(Record):
    key: str
    """Stays the same when the ticket's text is edited."""
    title: str
    goal: str
    needs: list[str] = []
    """The keys of the tickets that it is stacked on."""
    issue: int = 0
    earlier: str = ""
    """The run that finished it in an earlier backlog."""


@dataclass
class Entry:
    """A ticket as its source has it."""

    title: str
    goal: str
    names: list[str] = field(default_factory=list)
    """What other tickets may call it, beside its title. The first is its id."""
    needs: list[str] = field(default_factory=list)
    """Names that must be those of other entries."""
    text: str = ""
    """Where to look for words such as "depends on"."""
    done: bool = False
    issue: int = 0


def _plain(name: str) -> str:
    return " ".join(normalize("NFC", name).casefold().split()).strip("#\"'`*_“”«»[]. ")


class _Names:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._titles = [_plain(_DEPENDS.sub("", entry.title).strip(" ,)")) for entry in entries]
        pairs = [(name, at) for at, entry in enumerate(entries) for name in (self._titles[at], *entry.names)]
        self._known = {_plain(name): at for name, at in reversed(pairs)}
        if not any(entry.names for entry in entries):
            self._known = {str(at + 1): at for at in range(len(entries))} | self._known

    def is_title(self, name: str) -> bool:
        return _plain(name) in self._titles

    def find(self, name: str, loosely: bool) -> int | None:
        if (name := _plain(name)) in self._known:
            return self._known[name]
        if (number := _NUMBER.match(name)) and _plain(number[1]) in self._known:
            return self._known[_plain(number[1])]
        holding = [at for at, title in enumerate(self._titles) if name in title] if loosely else []
        return holding[0] if len(holding) == 1 else None


def _mentioned(entry: Entry, names: _Names) -> Iterator[tuple[str, bool]]:
    """Yields what follows "depends on", and whether it is surely a ticket's name and not prose."""
    for found in _DEPENDS.finditer(strip_controls(entry.text)):
        is_label = found["label"] is not None and found["colon"] and not entry.issue
        whole = found["names"]
        parts = re.split(r"[,;&]| and | et ", whole)
        for name in [whole] if len(parts) > 1 and names.is_title(whole) else parts:
            if _plain(name) not in ("", "none", "nothing", "-", "n/a", "rien", "aucun"):
                yield name.strip(), bool(is_label and re.search("(?i)d[ée]pend|blocked", found[0]))


def link(entries: Sequence[Entry], source: object) -> list[Ticket]:
    """Makes tickets of the open entries. It refuses a dependency that is unknown or circular."""
    names, seen, keys = _Names(entries), Counter[str](), []
    for entry in entries:
        seen[key := _plain(entry.names[0] if entry.names else entry.title)] += 1
        keys.append(key if seen[key] == 1 else f"{key} ({seen[key]})")
    tickets = []
    for key, entry in ((key, entry) for key, entry in zip(keys, entries, strict=True) if not entry.done):
        needs = []
        for name, is_sure in [*((name, True) for name in entry.needs), *_mentioned(entry, names)]:
            if (at := names.find(name, loosely=is_sure)) is None and is_sure:
                problem = f"{source}: '{headline(entry.title)}' depends on '{name}', which names no ticket."
                raise InputError(problem, "Give the id or the title of one, or remove that line.")
            needs += [keys[at]] if at is not None and not entries[at].done and keys[at] != key else []
        title, needs = headline(entry.title, 200), list(dict.fromkeys(needs))
        tickets.append(Ticket(key=key, title=title, goal=entry.goal, needs=needs, issue=entry.issue))
    try:
        in_order(tickets)
    except CycleError as cycle:
        problem = f"{source}: these tickets depend on each other: {' → '.join(cycle.args[1])}."
        raise InputError(problem, "Remove one of those dependencies.") from None
    return tickets


def in_order(tickets: Sequence[Ticket]) -> list[Ticket]:
    """Sorts tickets so that each comes after those that it needs."""
    by_key = {ticket.key: ticket for ticket in tickets}
    return [by_key[key] for key in TopologicalSorter({t.key: t.needs for t in tickets}).static_order()]
