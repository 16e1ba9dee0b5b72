"""Matches a goal, in English or French, to the words that describe roles and skills."""

from __future__ import annotations

import tomllib
from functools import cache
from pathlib import Path

from recif.memory.words import is_english, terms


@cache
def _glossary() -> list[tuple[set[str], set[str]]]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return [(terms(french), terms(english)) for english, phrases in table.items() for french in phrases]


def goal_terms(goal: str) -> set[str]:
    """Gives a goal's terms, with the English for its French ones. An English `concurrent` is no rival."""
    own = terms(goal := goal[:20_000])
    if is_english(goal):
        return own
    return own.union(*(english for french, english in _glossary() if french <= own))


def mentions(goal: set[str], phrase: str) -> bool:
    """Whether a goal's terms hold every word of a phrase."""
    return bool(wanted := terms(phrase)) and wanted <= goal
