"""What a session is told: the standing rules, the few entries that matter to it, and the project's soul."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice

from recif.core.config.memory import MemorySettings
from recif.core.formats.text import headline, strip_controls
from recif.core.prompts import render
from recif.core.secrets.masking import Masker
from recif.memory.code import Code
from recif.memory.index import ALWAYS
from recif.memory.records import VOUCHED, Entry
from recif.memory.store import Audience, Store
from recif.memory.words import wording

_CHARACTERS_A_TOKEN = 3.5
_INDEX_LINE, _SHORTEST_LINE = 160, 40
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


def _as_rule(entry: Entry) -> str:
    return strip_controls(json.dumps({"id": entry.id, "text": entry.text}, ensure_ascii=False))


def _index_line(entry: Entry) -> str:
    return f"{entry.id} {headline(' '.join(entry.text.split()), _INDEX_LINE)}"


def within(entries: Iterable[Entry], tokens: float, shown: Callable[[Entry], str] = quoted) -> list[Entry]:
    """Keeps the entries that fit in so many tokens, in their order."""
    kept, room = [], tokens * _CHARACTERS_A_TOKEN
    for entry in entries:
        if (size := len(shown(entry))) <= room:
            kept.append(entry)
            room -= size
    return kept


@dataclass
class Recalled:
    rules: list[Entry] = field(default_factory=list)
    soul: list[Entry] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    index: list[Entry] = field(default_factory=list)
    """For a planner to pick from."""
    asked: list[str] = field(default_factory=list)
    """The goals that the person gave lately."""
    stale: list[Entry] = field(default_factory=list)
    """Those that it would have been told, had their lines not changed."""
    rules_left_out: int = 0

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in (*self.rules, *self.soul, *self.entries)]

    def section(self) -> str:
        """Writes it as Markdown. That is nothing if there is nothing to tell."""
        parts = {
            "rules": map(_as_rule, self.rules),
            "soul": map(quoted, self.soul),
            "asked": (json.dumps(goal, ensure_ascii=False) for goal in self.asked),
            "entries": map(quoted, self.entries),
            "index": map(_index_line, self.index),
        }
        return Masker().text(
            render("memory/recall", **{name: "\n".join(each) for name, each in parts.items()})
        )

    def take_rules(self, store: Store, code: Code, audience: Audience, settings: MemorySettings) -> None:
        """Adds the standing rules that fit, the newest first."""
        found = [store.on(code, each) for each in store.linked_to(ALWAYS) if audience.sees(each)]
        found.sort(key=lambda entry: entry.time, reverse=True)
        active = list({wording(each.text): each for each in found if each.status == "active"}.values())
        self.rules = within(active, settings.rules_tokens, _as_rule)
        self.rules_left_out = len(active) - len(self.rules)
        self.stale += [each for each in found if each.status == "stale"]

    def take(self, ranked: Iterable[Entry], settings: MemorySettings) -> None:
        """Adds the best of these entries, which have their status, as far as the budget goes."""
        said, active = {wording(entry.text) for entry in (*self.rules, *self.soul)}, list[Entry]()
        for entry in ranked:
            if len(active) >= 2 * settings.recall_entries:
                break
            if entry.status == "active" and wording(entry.text) not in said:
                said.add(wording(entry.text))
                active.append(entry)
            elif entry.status == "stale" and max(len(active), len(self.stale)) < settings.recall_entries:
                self.stale.append(entry)
        self.entries = within(active, settings.recall_tokens)[: settings.recall_entries]

    def take_index(self, store: Store, code: Code, audience: Audience, settings: MemorySettings) -> None:
        """Adds a line for every other entry, if they all fit."""
        if store.count() * _SHORTEST_LINE > settings.index_tokens * _CHARACTERS_A_TOKEN:
            return
        others = (each for each in store.entries() if each.id not in self.ids and audience.sees(each))
        active = [entry for entry in others if store.status(entry, code) == "active"]
        self.index = active if within(active, settings.index_tokens, _index_line) == active else []


def soul(store: Store, code: Code, audience: Audience) -> list[Entry]:
    """Picks the core entries: of each kind, what a person stands behind, then the newest that fit."""
    chosen = []
    for kind, (_, room) in _SOUL.items():
        entries = [
            entry for entry in store.entries("kind = ?", kind) if audience.sees(entry) and not entry.always
        ]
        entries.sort(key=lambda entry: (entry.trust in VOUCHED, entry.time), reverse=True)
        found = (store.on(code, entry) for entry in entries)
        active = islice((entry for entry in found if entry.status == "active"), 12)
        chosen += within(active, room / _CHARACTERS_A_TOKEN, lambda entry: entry.text)
    return chosen


def soul_page(recalled: Recalled) -> str:
    parts = {
        title: [each for each in recalled.soul if each.kind == kind] for kind, (title, _) in _SOUL.items()
    }
    return (
        Masker().text(
            render("memory/soul", parts=parts | {"Standing rules": recalled.rules}, asked=recalled.asked)
        )
        + "\n"
    )
