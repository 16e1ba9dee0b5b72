"""Shows memory's entries, and lets a person confirm, correct or forget one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from recif.app.memory.facade import Entry, Memory
from recif.core.errors import InputError
from recif.core.formats.text import digest, headline
from recif.memory import recall
from recif.memory.records import Ticket
from recif.memory.store import Audience
from recif.memory.words import words
from recif.web import markup
from recif.web.decisions import Confirmation, Correction, EntryQuery, NewRule, Outcome, Seen
from recif.web.encoding import Json

_MOST_FOUND = 100
_RETIRED, _UNSETTLED = ("superseded", "forgotten"), ("stale", "waiting", "disputed")
_AMONG: dict[str, Callable[[Entry], bool]] = {
    "live": lambda entry: entry.status not in _RETIRED,
    "rules": lambda entry: entry.status not in _RETIRED and entry.always,
    "unchecked": lambda entry: entry.status not in _RETIRED and entry.trust == "cited",
    "unsettled": lambda entry: entry.status in _UNSETTLED,
    "retired": lambda entry: entry.status in _RETIRED,
}


def _matching(memory: Memory, entries: list[Entry], query: str) -> list[Entry]:
    """Lists those with a word that begins with each of the query's, then whatever else recall would find."""
    starts, by_id = words(query), {entry.id: entry for entry in entries}

    def has_all(entry: Entry) -> bool:
        own = words(" ".join([entry.id, entry.text, entry.subject, *entry.evidence]))
        return bool(starts) and all(any(word.startswith(start) for word in own) for start in starts)

    recalled = [entry.id for entry in memory.search(query, len(entries), everything=True)]
    whole = {entry.id for entry in entries if has_all(entry)}
    ranked = dict.fromkeys([*filter(by_id.__contains__, recalled), *filter(whole.__contains__, by_id)])
    return [by_id[each] for each in sorted(ranked, key=lambda each: each not in whole)]


def _rules(memory: Memory) -> tuple[list[Entry], list[Entry]]:
    """Gives the standing rules that agents are told, and those for which there is no room."""
    active = [entry for entry in reversed(memory.entries()) if entry.always]
    (recalled := recall.Recalled()).take_rules(memory.store, memory.code(), Audience(), memory.settings)
    return recalled.rules, [entry for entry in active if entry.id not in recalled.ids]


def _seen(memory: Memory, entry: Entry) -> str:
    return digest(entry.text, entry.status, *(rival.id for rival in memory.clashes(entry)))


def _replacement(memory: Memory, old: Entry, ticket: Ticket, done: str) -> Outcome:
    """Says what became of the person's words for an entry."""
    if not (new := memory.why(ticket.id).entry):
        raise InputError(f"Nothing was changed. {ticket.reason}")
    others = [memory.entry(each) for each in new.supersedes if each != old.id]
    told = "Every agent is told it from now on." if new.always else "Agents are told it from now on."
    said = [done, told if new.status == "active" else f"It is {new.status}."]
    said += [f'Retired: "{headline(entry.text)}"' for entry in others]
    return Outcome(" ".join(said), new.status != "active", f"/memory/entry/{new.id}")


class Entries:
    def __init__(self, root: Path) -> None:
        self._root, self._turn = root, threading.Lock()

    def listing(self, query: EntryQuery) -> Json:
        """With no words, the newest come first."""
        memory = Memory(self._root)
        every = memory.entries(everything=True)[::-1]
        found = _matching(memory, every, query.words) if query.words.strip() else every
        found = [*filter(_AMONG[query.among], found)]
        return {
            "entries": found[: query.limit],
            "total": len(found),
            "counts": {name: sum(map(_AMONG[name], every)) for name in ("rules", "unchecked", "unsettled")},
            "untold": _rules(memory)[1] if query.among == "rules" else [],
            "damaged": memory.damage(),
        }

    def search(self, query: str) -> Json:
        """Finds what agents would be told, as `recif memory search` does."""
        memory = Memory(self._root)
        found = memory.search(query, _MOST_FOUND) if query.strip() else memory.entries()[::-1]
        return {"entries": found[:_MOST_FOUND], "total": len(found), "damaged": memory.damage()}

    def provenance(self, name: str) -> Json:
        memory = Memory(self._root)
        if not (entry := (trace := memory.why(name)).entry):
            return vars(trace)
        every = memory.entries(everything=True)
        return {
            **vars(trace),
            "cited": memory.citations(entry),
            "rivals": [] if entry.status in _RETIRED else memory.clashes(entry),
            "predecessors": [each for each in every if each.id in entry.supersedes],
            "successors": [each for each in every if entry.id in each.supersedes],
            "seen": _seen(memory, entry),
        }

    def soul(self) -> Json:
        """Gives each part's entries, and the active ones of its kind that it has no room for."""
        memory = Memory(self._root)
        active, told = memory.entries(), recall.soul(memory.store, memory.code(), Audience())
        listed = {each.id for each in told}
        others = [entry for entry in reversed(active) if entry.id not in listed and not entry.always]
        parts = [
            {
                "title": title,
                "told": [entry for entry in told if entry.kind == kind],
                "left_out": [entry for entry in others if entry.kind == kind],
            }
            for kind, title in recall.SOUL_TITLES.items()
        ]
        rules, asked = _rules(memory)[0], memory.library.asked()
        return {"parts": parts, "rules": rules, "asked": asked, "text": markup.tree(memory.soul())}

    @contextmanager
    def _deciding(self, name: str, decision: Seen) -> Iterator[tuple[Memory, Entry]]:
        with self._turn:
            entry = (memory := Memory(self._root)).entry(name)
            if entry.status in _RETIRED:
                raise InputError(f"Already {entry.status}, so nothing was done.")
            decision.refuse_unless(_seen(memory, entry), "The entry, or what it clashes with, has changed")
            yield memory, entry

    def confirm(self, name: str, decision: Confirmation) -> Outcome:
        with self._deciding(name, decision) as (memory, entry):
            return _replacement(memory, entry, memory.confirm(entry.id, always=decision.always), "Confirmed.")

    def correct(self, name: str, wanted: Correction) -> Outcome:
        with self._deciding(name, wanted) as (memory, entry):
            return _replacement(memory, entry, memory.correct(entry.id, wanted.text), "Corrected.")

    def add_rule(self, rule: NewRule) -> Outcome:
        ticket = (memory := Memory(self._root)).add("semantic", rule.text, always=True)
        if not memory.why(ticket.id).entry:
            raise InputError(f"It was not added. {ticket.reason}")
        return Outcome("Added. Every agent is told it from now on.")

    def forget(self, name: str, decision: Seen) -> Outcome:
        with self._deciding(name, decision) as (memory, entry):
            memory.forget(entry.id)
        return Outcome("Forgotten. No agent will be told it again.")
