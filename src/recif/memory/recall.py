"""What a session is told: the few entries that matter to it, and the project's soul."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from itertools import islice

from recif.core.config.memory import MemorySettings
from recif.core.formats.text import strip_controls
from recif.core.prompts import render
from recif.core.secrets.masking import Masker
from recif.memory.code import Code
from recif.memory.records import VOUCHED, Entry
from recif.memory.search import EntrySearch
from recif.memory.store import Audience, Store
from recif.memory.words import terms

_CHARACTERS_A_TOKEN = 3.5
_WEAK = 0.3
_SOUL = {
    "intent": ("Intent", 600),
    "preference": ("Preferences", 600),
    "decision": ("Decisions", 2000),
    "open-loop": ("Open loops", 800),
}
"""The title of each kind's part, and the characters that it may take."""
SOUL_TITLES = {kind: title for kind, (title, _) in _SOUL.items()}


def quoted(entry: Entry) -> str:
    """Quotes an entry as one line of JSON, which no text can break out of."""
    fields = {
        "id": entry.id,
        "kind": entry.kind,
        "text": entry.text,
        "trust": entry.trust,
        "source": entry.source,
    }
    return strip_controls(
        json.dumps(fields | ({"evidence": entry.evidence} if entry.evidence else {}), ensure_ascii=False)
    )


def _within(entries: Iterable[Entry], sizes: Iterable[int], room: float) -> list[Entry]:
    kept = []
    for entry, size in zip(entries, sizes, strict=True):
        if size <= room:
            kept.append(entry)
            room -= size
    return kept


def relevant(
    query: str,
    search: EntrySearch,
    code: Code,
    audience: Audience,
    settings: MemorySettings,
    told: Sequence[Entry] = (),
) -> list[Entry]:
    known, asked = {entry.id for entry in told}, terms(query)
    fresh = (hit for hit in search.visible(query, code, audience) if hit.entry.id not in known)
    hits = list(islice(fresh, 2 * settings.recall_entries))
    strong = [
        hit.entry
        for hit in hits
        if hit.score >= _WEAK * hits[0].score or len(asked & terms(hit.entry.text)) > 1
    ]
    room = settings.recall_tokens * _CHARACTERS_A_TOKEN
    return _within(strong, (len(quoted(entry)) for entry in strong), room)[: settings.recall_entries]


def soul(store: Store, code: Code, audience: Audience) -> list[Entry]:
    """Picks the core entries: of each kind, what a person stands behind, then the newest that fit."""
    chosen = []
    for kind, (_, room) in _SOUL.items():
        entries = [entry for entry in store.entries("kind = ?", kind) if audience.sees(entry)]
        entries.sort(key=lambda entry: (entry.trust in VOUCHED, entry.time), reverse=True)
        active = list(islice((entry for entry in entries if store.status(entry, code) == "active"), 12))
        chosen += _within(active, (len(entry.text) for entry in active), room)
    return chosen


def soul_page(entries: Sequence[Entry]) -> str:
    parts = {title: [entry for entry in entries if entry.kind == kind] for kind, (title, _) in _SOUL.items()}
    return Masker().text(render("memory/soul", parts=parts)) + "\n"


def section(soul_entries: Sequence[Entry], entries: Sequence[Entry]) -> str:
    lines = {"soul": "\n".join(map(quoted, soul_entries)), "entries": "\n".join(map(quoted, entries))}
    return Masker().text(render("memory/recall", **lines))
