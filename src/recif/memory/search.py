"""Ranks entries for a query: words, meaning if a model is set, what was written beside them, and age."""

from __future__ import annotations

import json
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from recif.memory.code import Code
from recif.memory.embeddings import Embedder
from recif.memory.index import Index
from recif.memory.records import Entry, days_since
from recif.memory.store import Audience, Store
from recif.memory.words import wording

_POOLS = (200, 5000)
"""How many matches to look through: the second only if the first held too few that may be told."""
_CONTEXT = 0.4
_UNRELATED = 0.25
_HALF_LIFE_DAYS = 90
_IDS = "id in (select value from json_each(?))"


@dataclass(frozen=True)
class Hit:
    entry: Entry
    score: float
    cosine: float = 0


def _with_context(scores: dict[str, float], before: dict[str, str]) -> dict[str, float]:
    """Things written down together explain each other, so a match gains from a match next to it."""
    gain: dict[str, float] = defaultdict(float)
    for later, earlier in before.items():
        if earlier in scores and later in scores:
            gain[later], gain[earlier] = max(gain[later], scores[earlier]), max(gain[earlier], scores[later])
    return {each: score + _CONTEXT * gain[each] for each, score in scores.items()}


def _freshness(entry: Entry, last_used: float) -> float:
    if entry.type != "episodic":
        return 1
    idle = max(0, min(days_since(entry.time), (time.time() - last_used) / 86400))
    return float(0.3 + 0.7 * 0.5 ** (idle // 1 / _HALF_LIFE_DAYS))


class Search:
    def __init__(self, store: Store, embedder: Embedder | None = None) -> None:
        self._store, self._embedder = store, embedder

    def _rank(self, index: Index, query: str, pool: int) -> list[Hit]:
        by_words = index.matches(query, pool)
        by_meaning = self._embedder.nearest(index, query, pool) if self._embedder else []
        scores = {each: score / by_words[0][2] for each, _, score in by_words}
        cosines = {each: cosine for each, _, cosine in by_meaning if each in scores or cosine > _UNRELATED}
        lowest = by_meaning[-1][2] if len(by_meaning) == pool else 0
        for each, cosine in cosines.items():
            scores[each] = scores.get(each, 0) + (cosine - lowest) / max(by_meaning[0][2] - lowest, 0.1)
        scores = _with_context(scores, {each: after for each, after, _ in [*by_words, *by_meaning]})
        ids = json.dumps(list(scores))
        used = dict(index.rows(f"select id, time from uses where {_IDS}", ids))
        return [
            Hit(entry, scores[entry.id] * _freshness(entry, used.get(entry.id, 0)), cosines.get(entry.id, 0))
            for entry in index.entries(_IDS, ids)
        ]

    def hits(self, query: str, pool: int) -> list[Hit]:
        """The best first, whatever their status or scope."""
        found = [
            Hit(hit.entry.model_copy(update={"team": team}), hit.score, hit.cosine) if team else hit
            for team, shelf in self._store.shelves.items()
            for hit in shelf.ask(lambda index: self._rank(index, query, pool))
        ]
        return sorted(found, key=lambda hit: (-hit.score, hit.entry.text))

    def told(self, query: str, code: Code, audience: Audience, everything: bool = False) -> Iterator[Hit]:
        """What this audience may be told, with its status on this code. Lazy, since that reads files."""
        seen, said = set(), set()
        for pool in _POOLS:
            hits = self.hits(query, pool)
            for hit in hits:
                if hit.entry.id in seen or not audience.sees(hit.entry):
                    continue
                seen.add(hit.entry.id)
                status, text = self._store.status(hit.entry, code), wording(hit.entry.text)
                if everything or (status == "active" and text not in said):
                    said.add(text)
                    yield Hit(hit.entry.model_copy(update={"status": status}), hit.score, hit.cosine)
            if len(hits) < pool:
                return
