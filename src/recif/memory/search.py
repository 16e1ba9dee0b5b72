"""Ranks entries for a query: words, meaning if a model is set, what was written beside them, and age."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from recif.memory.code import Code
from recif.memory.embeddings import Embedder
from recif.memory.index import Index
from recif.memory.records import Entry, days_since
from recif.memory.store import Audience, Store
from recif.memory.words import wording

_POOLS = (200, 5000)
"""How many matches to look through: the second only if the first held too few that may be told."""
_CONTEXT = (0.5, 0.4)
"""Things written down together explain each other: what a match gains from one that is 1 or 2 away."""
_UNRELATED = 0.25
_HALF_LIFE_DAYS = 90


@dataclass(frozen=True)
class Hit:
    entry: Entry
    score: float
    cosine: float


def _freshness(written: str | None, last_used: float | None) -> float:
    """Only an episode has a time here. It fades with each day that it goes unused, but never away."""
    if not written:
        return 1
    idle = max(0, int(min(days_since(written), (time.time() - (last_used or 0)) / 86400)))
    return float(0.3 + 0.7 * 0.5 ** (idle / _HALF_LIFE_DAYS))


def _in_context(index: Index, scores: dict[str, float]) -> dict[str, float]:
    gain, fading = defaultdict[str, float](float), {}
    for later, one_before, two_before, written, last_used in index.circumstances(scores):
        fading[later] = _freshness(written, last_used)
        for earlier, share in zip((one_before, two_before), _CONTEXT, strict=True):
            if earlier in scores:
                gain[later] = max(gain[later], share * scores[earlier])
                gain[earlier] = max(gain[earlier], share * scores[later])
    return {each: (score + gain[each]) * fading.get(each, 1) for each, score in scores.items()}


class EntrySearch:
    def __init__(self, store: Store, embedder: Embedder | None = None) -> None:
        self._store, self._embedder = store, embedder

    def _score(self, query: str, pool: int, context: bool, index: Index) -> list[tuple[float, str, float]]:
        scores = index.matches(query, pool)
        cosines = self._embedder.nearest(index, query, pool) if self._embedder else {}
        lowest = min(cosines.values()) if len(cosines) == pool else 0
        spread = max(max(cosines.values(), default=0) - lowest, 0.1)
        for each, cosine in cosines.items():
            if each in scores or cosine > _UNRELATED:
                scores[each] = scores.get(each, 0) + (cosine - lowest) / spread
        scores = _in_context(index, scores) if context else scores
        return [(score, each, cosines.get(each, 0)) for each, score in scores.items()]

    def _ranked(self, query: str, pool: int, context: bool) -> list[tuple[float, str, float]]:
        score = partial(self._score, query, pool, context)
        return sorted(
            (row for entry_store in self._store.entry_stores.values() for row in entry_store.ask(score)),
            reverse=True,
        )

    def _hits(self, ranked: list[tuple[float, str, float]]) -> Iterator[Hit]:
        for score, entry_id, cosine in ranked:
            yield from (Hit(entry, score, cosine) for entry in self._store.entries("id = ?", entry_id))

    def nearest(self, text: str, limit: int) -> Iterator[Hit]:
        """Finds entries by their own words and meaning alone, whatever their status or scope."""
        return self._hits(self._ranked(text, limit, context=False))

    def visible(self, query: str, code: Code, audience: Audience, everything: bool = False) -> Iterator[Hit]:
        """Finds what this audience may see, with its status on this code. Lazy, since that reads files."""
        seen, said = set[str](), set[str]()
        for pool in _POOLS:
            ranked = self._ranked(query, pool, context=True)
            for hit in self._hits([row for row in ranked if row[1] not in seen]):
                seen.add(hit.entry.id)
                if not audience.sees(hit.entry):
                    continue
                status, text = self._store.status(hit.entry, code), wording(hit.entry.text)
                if everything or (status == "active" and text not in said):
                    said.add(text)
                    yield replace(hit, entry=hit.entry.model_copy(update={"status": status}))
            if len(ranked) < pool:
                return
