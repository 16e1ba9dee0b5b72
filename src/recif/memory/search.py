"""Ranks entries for a query: words, meaning if a model is set, and age."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from recif.memory.code import Code
from recif.memory.decay import as_it_is_now
from recif.memory.embeddings import Embedder
from recif.memory.index import Index
from recif.memory.records import Entry, days_since
from recif.memory.store import Audience, Store
from recif.memory.words import wording

_POOLS = (200, 5000)
"""How many matches to look through: the second only if the first held too few that may be told."""
_UNRELATED = 0.25
_HALF_LIFE_DAYS = 90


@dataclass(frozen=True)
class Hit:
    entry: Entry
    score: float
    cosine: float


def _freshness(written: str, last_used: float | None) -> float:
    """An episode fades with each day that it goes unused, but never away."""
    if not written:
        return 1
    idle = max(0, int(min(days_since(written), (time.time() - (last_used or 0)) / 86400)))
    return float(0.3 + 0.7 * 0.5 ** (idle / _HALF_LIFE_DAYS))


class EntrySearch:
    def __init__(self, store: Store, embedder: Embedder | None = None) -> None:
        self._store, self._embedder = store, embedder

    def _score(self, query: str, pool: int, fading: bool, index: Index) -> list[tuple[float, str, float]]:
        scores = index.matches(query, pool)
        cosines = self._embedder.nearest(index, query, pool) if self._embedder else {}
        lowest = min(cosines.values()) if len(cosines) == pool else 0
        spread = max(max(cosines.values(), default=0) - lowest, 0.1)
        for each, cosine in cosines.items():
            if each in scores or cosine > _UNRELATED:
                scores[each] = scores.get(each, 0) + (cosine - lowest) / spread
        for each, written, last_used in index.episodes(scores) if fading else ():
            scores[each] *= _freshness(written, last_used)
        return [(score, each, cosines.get(each, 0)) for each, score in scores.items()]

    def _ranked(self, query: str, pool: int, fading: bool) -> list[tuple[float, str, float]]:
        score = partial(self._score, query, pool, fading)
        return sorted(
            (row for entry_store in self._store.entry_stores.values() for row in entry_store.ask(score)),
            reverse=True,
        )

    def _hits(self, ranked: list[tuple[float, str, float]]) -> Iterator[Hit]:
        for score, entry_id, cosine in ranked:
            yield from (Hit(entry, score, cosine) for entry in self._store.entries("id = ?", entry_id))

    def nearest(self, text: str, limit: int) -> Iterator[Hit]:
        """Finds entries by their own words and meaning alone, whatever their status or scope."""
        return self._hits(self._ranked(text, limit, fading=False))

    def visible(self, query: str, code: Code, audience: Audience, everything: bool = False) -> Iterator[Hit]:
        """Finds what this audience may see, with its status on this code. Lazy, since that reads files."""
        seen, said = set[str](), set[str]()
        for pool in _POOLS:
            ranked = self._ranked(query, pool, fading=True)
            for hit in self._hits([row for row in ranked if row[1] not in seen]):
                seen.add(hit.entry.id)
                if not audience.sees(hit.entry):
                    continue
                status, text = self._store.status(hit.entry, code), wording(hit.entry.text)
                if everything or (status == "active" and text not in said):
                    said.add(text)
                    yield replace(
                        hit, entry=as_it_is_now(hit.entry.model_copy(update={"status": status}), code)
                    )
            if len(ranked) < pool:
                return
