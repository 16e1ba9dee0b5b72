"""What ranks a text beyond SQLite's BM25."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import filterfalse

_COVERAGE = 0.3
"""The power of how many of the query's terms a text has."""
_OPENING = 1.6
"""A text that opens with one of the query's terms is about it, where another only mentions it."""


def rerank(
    matches: Mapping[str, tuple[float, list[str]]], asked: set[str], idle: frozenset[str]
) -> dict[str, float]:
    """Scores matches up to 1, from each one's BM25 and its terms in order. The `idle` terms say nothing."""
    scores = {}
    for each, (bm25, said) in matches.items():
        opening = next(filterfalse(idle.__contains__, said), "")
        coverage = max(1, len(asked.intersection(said))) ** _COVERAGE
        scores[each] = bm25 * coverage * (_OPENING if opening in asked else 1)
    best = max(scores.values(), default=1)
    return {each: score / best for each, score in scores.items()}
