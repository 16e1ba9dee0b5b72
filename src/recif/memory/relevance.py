"""Decides which entries bear on a task: by its goal, by its paths, and by the error that it met."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from recif.core.formats import globs
from recif.core.prompts import clip
from recif.memory.code import Code
from recif.memory.decay import as_it_is_now
from recif.memory.records import Entry
from recif.memory.search import EntrySearch, Hit
from recif.memory.store import Audience, Store
from recif.memory.words import paths_in, terms

_CHORES = terms(
    """
    add allow bug call change check code create default error fail file fix function get give implement keep
    let make new remove run set should show start stop support take test turn update value work write
    already always even false full given handle instead like many never now same still true without
    ajouter corriger créer erreur fichier fonction modifier supprimer écrire src lib py js txt md
    """
)
"""Words that nearly any task and any entry may have."""
_FILES = "select target, id from links join pages using (number) where target glob 'file:*' and not retired"
_SEARCHED, _CANDIDATES, _MOST_MOVED, _MOST_MENTIONED, _LONGEST = 200, 30, 50, 50, 4000
_FEW = 3
"""A path that no more entries are about brings them all, whatever their words."""
_IN_NAME, _IN_PATH, _CHORE, _ELSEWHERE = 1.5, 0.2, 0.4, 0.7
"""What a shared term counts for by where it stands, and an entry if it is about other paths."""
_USUAL_ASKED, _USUAL_SAID, _SMALLEST = 5, 12, 20
"""The terms of a usual goal and of a usual entry, and the entries that it takes to call a term common."""
_ENOUGH, _OF_THE_BEST, _BESIDE_PICKS = 1.0, 0.5, 0.9
"""The least score, where one rare word counts 1, and the least share of the best: alone or beside picks."""
_NEAR_COSINE = 0.5


@dataclass(frozen=True)
class Need:
    """What a session is about."""

    goal: str
    paths: Sequence[str] = ()
    """The patterns that its task owns, and the files that it has changed."""
    error: str = ""
    picked: Sequence[str] = ()
    """The ids of the entries that its planner chose for it."""


def _by_file(store: Store, code: Code) -> dict[str, set[str]]:
    """Gives the ids of the entries about each path. Those of a file that is gone are under its new name."""
    found = defaultdict[str, set[str]](set)
    for target, entry_id in store.rows(_FILES):
        found[target.removeprefix("file:")].add(entry_id)
    gone = found.keys() - set(code.paths()) if found else ()
    moved = (entry for path in sorted(gone) for entry in store.linked_to(f"file:{path}") if entry.lines)
    for entry in list(islice(moved, _MOST_MOVED)):
        for lines in as_it_is_now(entry, code).lines:
            found[lines.path].add(entry.id)
    return found


def _is_about(mentioned: str, pattern: str) -> bool:
    """Tells whether a path in an entry, which may be a folder or a bare name, meets one of a task's."""
    return globs.owned([pattern], mentioned) or f"/{mentioned.strip('/')}/" in f"/{pattern}/"


def _on_paths(need: Need, store: Store, code: Code) -> list[set[str]]:
    """Gives the ids of the entries about each path that the task owns, touches, or finds named."""
    named = sorted(paths_in(need.goal[:_LONGEST]) | paths_in(clip(need.error, _LONGEST)))
    patterns = dict.fromkeys([*need.paths, *(f"**/{path.lstrip('/')}" for path in named[:_MOST_MENTIONED])])
    usable = [each for each in patterns if each.strip("*/.") and globs.is_valid(each) and each[0] != "!"]
    by_file = _by_file(store, code) if usable else {}
    return [
        {each for path, ids in by_file.items() if _is_about(path, pattern) for each in ids}
        for pattern in usable
    ]


def _rarity(text: str, store: Store) -> dict[str, float]:
    """Weighs a text's terms up to 1, by how few entries have each."""
    asked, spread = {term for term in terms(text) if len(term) > 2 or not term.isdigit()}, Counter[str]()
    for entry_store in store.entry_stores.values():
        spread.update(entry_store.ask(lambda index: index.spread(asked)))
    size = store.count() + _SMALLEST
    rarity = {term: math.log(1 + size / max(1, spread[term]), 1 + size) for term in asked}
    return {term: weight * (_CHORE if term in _CHORES else 1) for term, weight in rarity.items()}


def _score(entry: Entry, asked: dict[str, float]) -> float:
    """Adds up the terms that an entry shares with a text. Long ones share more by chance."""
    said = terms(entry.text)
    weights = (
        dict.fromkeys(terms(" ".join(lines.path for lines in entry.lines)), _IN_PATH)
        | dict.fromkeys(said, 1.0)
        | dict.fromkeys(terms(" ".join([entry.subject, *(each.symbol for each in entry.lines)])), _IN_NAME)
    )
    shared = [asked[term] * weights[term] for term in asked.keys() & weights.keys()]
    chance = (max(1, len(asked)) / _USUAL_ASKED) ** 0.25 * (max(1, len(said)) / _USUAL_SAID) ** 0.3
    return math.fsum(shared) / float(chance)


def _scored(hits: Sequence[Hit], asked: dict[str, float]) -> list[tuple[float, Entry]]:
    topic = asked.keys() - _CHORES
    shared = [len(topic & terms(hit.entry.text)) for hit in hits]
    # However common its words are in this memory, an entry is about a text if it has half of them, and
    # no other has more.
    enough = max(1, len(topic) / 2, *shared)
    return [
        (
            max(
                _score(hit.entry, asked),
                2 * hit.cosine * (hit.cosine >= _NEAR_COSINE),
                _ENOUGH * (count >= enough),
            ),
            hit.entry,
        )
        for hit, count in zip(hits, shared, strict=True)
    ]


def _named(store: Store, ids: Iterable[str]) -> list[Entry]:
    return [entry for each in ids for entry in store.entries("id = ? and not retired", each)]


def relevant(need: Need, store: Store, search: EntrySearch, code: Code, audience: Audience) -> list[Entry]:
    """Ranks the entries that a session should be told, stale ones included. Often there is none."""
    picked, on_paths = _named(store, need.picked), _on_paths(need, store, code)
    near, scores, found = set[str]().union(*on_paths), dict[str, float](), dict[str, Entry]()
    error = clip(need.error, _LONGEST)

    def is_off(entry: Entry) -> bool:
        return bool(need.paths and entry.lines) and entry.id not in near

    for text in filter(None, [need.goal[:_LONGEST], error]):
        hits = [hit for hit in search.nearest(text, _SEARCHED) if audience.sees(hit.entry)]
        scored = [
            (score * (_ELSEWHERE if is_off(entry) else 1), entry)
            for score, entry in _scored(hits, _rarity(text, store))
        ]
        least = 0.0
        for score, entry in sorted(scored, key=lambda each: each[0], reverse=True)[:_CANDIDATES]:
            if score >= max(least, _ENOUGH):
                found[entry.id], scores[entry.id] = entry, max(score, scores.get(entry.id, 0))
                # What cannot be told must not crowd out what can.
                if not least and store.status(entry, code) == "active":
                    least = score * (_BESIDE_PICKS if picked and text != error else _OF_THE_BEST)
    by_words = sorted(found.values(), key=lambda entry: scores[entry.id], reverse=True)
    by_path = _named(store, sorted({each for ids in on_paths if len(ids) <= _FEW for each in ids}))
    return list({each.id: each for each in (*picked, *by_words, *by_path) if audience.sees(each)}.values())
