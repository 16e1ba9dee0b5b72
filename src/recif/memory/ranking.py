"""What ranks a text beyond SQLite's BM25, which has fixed parameters and favours short texts."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import chain, filterfalse, islice

_LENGTH, _COVERAGE = 0.3, 0.3
"""Powers of a text's length, and of how many of the query's terms it has."""
_OPENING = 1.6
"""A text that opens with one of the query's terms is about it, where another only mentions it."""
_CONTENDERS, _LEADERS, _LENT_TERMS, _LENT = 50, 5, 10, 0.5


def _scaled(scores: dict[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=1)
    return {each: score / best for each, score in scores.items()}


def _feedback(scores: dict[str, float], unasked: dict[str, set[str]]) -> dict[str, float]:
    """The rare words of the best matches are what the query left unsaid, and lift whatever has them.

    `unasked` has the other terms of each contender, the best first.
    """
    spread, weights = Counter(chain.from_iterable(unasked.values())), defaultdict[str, float](float)
    for leader in islice(unasked, _LEADERS):
        for term in unasked[leader]:
            if 1 < spread[term] < len(unasked):
                weights[term] += scores[leader] * math.log(len(unasked) / spread[term])
    lent = set(sorted(weights, key=lambda term: (-weights[term], term))[:_LENT_TERMS])
    whole = math.fsum(map(weights.__getitem__, lent)) or 1
    return {
        each: scores[each] + _LENT * math.fsum(map(weights.__getitem__, held & lent)) / whole
        for each, held in unasked.items()
    }


def rerank(
    matches: Mapping[str, tuple[float, list[str]]], asked: set[str], idle: frozenset[str]
) -> dict[str, float]:
    """Scores matches up to 1, from each one's BM25 and its terms in order. The `idle` terms say nothing."""
    scores = {}
    for each, (bm25, said) in matches.items():
        weight = len(said) ** _LENGTH * max(1, len(asked.intersection(said))) ** _COVERAGE
        opening = next(filterfalse(idle.__contains__, said), "")
        scores[each] = bm25 * weight * (_OPENING if opening in asked else 1)
    scores = _scaled(scores)
    contenders = sorted(scores, key=scores.__getitem__, reverse=True)[:_CONTENDERS]
    unasked = {each: set(matches[each][1]) - idle - asked for each in contenders}
    return _scaled(scores | _feedback(scores, unasked))
