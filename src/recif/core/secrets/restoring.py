"""Puts back what was masked in a document that a person was shown, and has edited."""

from __future__ import annotations

import glob
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, TypeVar

from pydantic import BaseModel

from recif.core.errors import InputError
from recif.core.formats.text import headline
from recif.core.secrets.masking import MASK

M = TypeVar("M", bound=BaseModel)
Place = tuple[object, ...]


def _texts(data: Any, place: Place = ()) -> Iterator[tuple[Place, Any, Any]]:
    """Each text's place, its container and its key there. An item with a name may have moved."""
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        inner = (*place, value.get("name", key) if isinstance(value, dict) else key)
        if isinstance(value, str):
            yield inner, data, key
        elif isinstance(value, dict | list):
            yield from _texts(value, inner)


def restored(edited: M, original: M) -> M:
    """Replaces each text that holds the mask by the one it stood for. Raises if there is no such one."""
    data = edited.model_dump()
    originals = {place: holder[key] for place, holder, key in _texts(original.model_dump())}
    for place, holder, key in _texts(data):
        if MASK in (text := holder[key]):
            pattern = "*".join(map(glob.escape, text.split(MASK)))
            fitting = {at: each for at, each in originals.items() if fnmatchcase(each, pattern)}
            if place not in fitting and len(fitting) != 1:
                raise InputError(
                    f'"{headline(text)}" was changed, and still holds {MASK} in place of a secret.',
                    "Undo your change to that text, or type the secret in.",
                )
            holder[key] = fitting.get(place) or fitting.popitem()[1]
    return edited.model_validate(data)
