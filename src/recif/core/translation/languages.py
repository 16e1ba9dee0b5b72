"""Chooses the language. For English, nothing is imported or parsed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recif.core.translation.catalogue import Catalogue

LOCALES = Path(__file__).parents[2] / "locales"
_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_ENGLISH = ("c", "posix", "en", "english")
_chosen: ContextVar[str] = ContextVar("language", default="")


@contextmanager
def in_language(wanted: str) -> Iterator[None]:
    """Translates into a language, given by its code or its name. An empty one changes nothing."""
    token = _chosen.set(wanted.strip() or _chosen.get())
    try:
        yield
    finally:
        _chosen.reset(token)


def current() -> Catalogue | None:
    """Returns the catalogue in use, or None for English."""
    return _find(_chosen.get() or next(filter(None, map(os.environ.get, _VARIABLES)), ""))


def language() -> str:
    """Returns the code of the catalogue in use. It is empty for English."""
    return catalogue.code if (catalogue := current()) else ""


def languages() -> list[str]:
    """Lists the codes of all languages, English first."""
    return ["en", *sorted(file.stem for file in LOCALES.glob("*.po"))]


@cache
def _find(preferences: str) -> Catalogue | None:
    """Takes the first of a list such as `de:fr_CA.UTF-8` that is English or has a catalogue."""
    for wanted in filter(None, preferences.casefold().split(":")):
        if re.split(r"[\W_]", wanted)[0] in _ENGLISH:
            return None
        from recif.core.translation.catalogue import catalogue_for

        if found := catalogue_for(wanted, LOCALES):
            return found
    return None
