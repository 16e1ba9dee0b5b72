"""What ranks a text beyond SQLite's BM25, which has fixed parameters and favours short texts."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from itertools import pairwise

from recif.memory.words import terms

_LENGTH, _COVERAGE = 0.3, 0.3
"""Powers of a text's length, and of how many of the query's terms it has."""
_OPENING = 1.6
"""A text that opens with one of the query's terms is about it, where another only mentions it."""
_LEADERS, _LENT_TERMS, _LENT = 5, 10, 0.5
_SAMPLE, _TOO_FEW_TO_TELL, _RARE = 1000, 60, 0.05


def _scaled(scores: dict[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=1)
    return {each: score / best for each, score in scores.items()}


def _with_feedback(scores: dict[str, float], other_terms: Mapping[str, set[str]]) -> dict[str, float]:
    """The rare words of the best matches are what the query left unsaid, and lift whatever has them."""
    spread = Counter(term for held in other_terms.values() for term in held)
    weights = defaultdict[str, float](float)
    for leader in sorted(scores, key=scores.__getitem__, reverse=True)[:_LEADERS]:
        for term in other_terms[leader]:
            if 1 < spread[term] < len(scores):
                weights[term] += scores[leader] * math.log(len(scores) / spread[term])
    lent = set(sorted(weights, key=lambda term: (-weights[term], term))[:_LENT_TERMS])
    whole = math.fsum(weights[term] for term in lent) or 1
    return {
        each: score + _LENT * math.fsum(weights[term] for term in other_terms[each] & lent) / whole
        for each, score in scores.items()
    }


def reweighed(
    matches: Mapping[str, tuple[float, list[str]]], asked: Set[str], idle: Set[str]
) -> dict[str, float]:
    """Each match has its BM25 and its terms in order, of which the `idle` say nothing. Scores go up to 1."""
    scores, other_terms = {}, {}
    for each, (bm25, said) in matches.items():
        held, opening = set(said), next((term for term in said if term not in idle), "")
        weight = len(said) ** _LENGTH * max(1, len(asked & held)) ** _COVERAGE
        scores[each] = bm25 * weight * (_OPENING if opening in asked else 1)
        other_terms[each] = held.difference(asked).difference(idle)
    return _scaled(_with_feedback(_scaled(scores), other_terms))


def follow_on(texts: Sequence[str]) -> bool:
    """Whether their order means something: neighbours share rare words more often than chance has it."""
    sample = [terms(text) for text in texts[:_SAMPLE]]
    if len(sample) < _TOO_FEW_TO_TELL:
        return True
    spread = Counter(term for each in sample for term in each)
    rare = {term: count for term, count in spread.items() if count <= _RARE * len(sample)}
    by_chance = sum(count * (count - 1) for count in rare.values()) / len(sample)
    return sum(len(one & other & rare.keys()) for one, other in pairwise(sample)) > 2 * by_chance
