"""Shows memory's entries, and lets a person confirm, correct or forget one."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recif.app.memory.facade import Entry, Memory
from recif.core.errors import InputError
from recif.core.formats.text import headline
from recif.memory import recall
from recif.memory.records import Ticket, digest
from recif.memory.store import Audience
from recif.memory.words import words
from recif.web import markup
from recif.web.decisions import Correction, EntryQuery, Outcome, Seen
from recif.web.encoding import Json

_MOST_FOUND = 100
_RETIRED, _UNSETTLED = ("superseded", "forgotten"), ("stale", "waiting", "disputed")
_AMONG = {"live": ("active", *_UNSETTLED), "unsettled": _UNSETTLED, "retired": _RETIRED}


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


def _seen(memory: Memory, entry: Entry) -> str:
    return digest(entry.text, entry.status, *(rival.id for rival in memory.clashes(entry)))


def _replacement(memory: Memory, old: Entry, ticket: Ticket, done: str) -> Outcome:
    """Says what became of the person's words for an entry."""
    if not (new := memory.why(ticket.id).entry):
        raise InputError(f"Nothing was changed. {ticket.reason}")
    others = [memory.entry(each) for each in new.supersedes if each != old.id]
    said = [done, "Agents are told it from now on." if new.status == "active" else f"It is {new.status}."]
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
        found = [entry for entry in found if entry.status in _AMONG[query.among]]
        return {
            "entries": found[: query.limit],
            "total": len(found),
            "unsettled": sum(entry.status in _UNSETTLED for entry in every),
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
        others = [entry for entry in reversed(active) if entry.id not in {each.id for each in told}]
        parts = [
            {
                "title": title,
                "told": [entry for entry in told if entry.kind == kind],
                "left_out": [entry for entry in others if entry.kind == kind],
            }
            for kind, title in recall.SOUL_TITLES.items()
        ]
        return {"parts": parts, "text": markup.tree(memory.soul())}

    @contextmanager
    def _deciding(self, name: str, decision: Seen) -> Iterator[tuple[Memory, Entry]]:
        with self._turn:
            entry = (memory := Memory(self._root)).entry(name)
            if entry.status in _RETIRED:
                raise InputError(f"Already {entry.status}, so nothing was done.")
            decision.refuse_unless(_seen(memory, entry), "The entry, or what it clashes with, has changed")
            yield memory, entry

    def confirm(self, name: str, decision: Seen) -> Outcome:
        with self._deciding(name, decision) as (memory, entry):
            return _replacement(memory, entry, memory.confirm(entry.id), "Confirmed.")

    def correct(self, name: str, wanted: Correction) -> Outcome:
        with self._deciding(name, wanted) as (memory, entry):
            return _replacement(memory, entry, memory.correct(entry.id, wanted.text), "Corrected.")

    def forget(self, name: str, decision: Seen) -> Outcome:
        with self._deciding(name, decision) as (memory, entry):
            memory.forget(entry.id)
        return Outcome("Forgotten. No agent will be told it again.")
