"""Brings a person's entries in from a file, and writes memory out as one page."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from recif.core.errors import InputError
from recif.core.formats.text import plain_markdown
from recif.core.model import tidy_key
from recif.core.prompts import render
from recif.core.system.files import read_text
from recif.memory.records import TYPES, Entry, Proposal
from recif.memory.writer import checked

_EXAMPLE = 'Write one object a line, such as {"text": "We deploy on Fridays.", "type": "semantic"}.'


def _values(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """Each with its place. Objects may also be spread over lines, or stand in one list."""
    decoder, position, line = json.JSONDecoder(strict=False), 0, 1
    while position < len(text):
        end = position + 1
        if not text[position].isspace() and text[position] != ",":
            try:
                value, end = decoder.raw_decode(text, position)
            except (ValueError, RecursionError):
                raise InputError(
                    f"{path}, line {line}: not valid JSON. Nothing was imported.", _EXAMPLE
                ) from None
            if isinstance(value, list):
                yield from ((f"{path}, item {number}", item) for number, item in enumerate(value, 1))
            else:
                yield f"{path}, line {line}", value
        line, position = line + text.count("\n", position, end), end


def read_proposals(path: Path) -> list[tuple[str, Proposal]]:
    """Reads all of a file's entries with their places, or raises: a file is never half imported."""
    proposals = []
    for place, value in _values(read_text(path), path):
        if not isinstance(value, dict):
            raise InputError(f"{place}: expected an object. Nothing was imported.", _EXAMPLE)
        try:
            proposals.append((place, checked({tidy_key(key): each for key, each in value.items()})))
        except InputError as error:
            raise InputError(f"{place}: {error.problem} Nothing was imported.", error.fix) from None
    if not proposals:
        raise InputError(f"{path}: there is nothing in it.", _EXAMPLE)
    return proposals


def export(entries: Sequence[Entry]) -> str:
    parts = {type.capitalize(): [entry for entry in entries if entry.type == type] for type in TYPES}
    return render("memory/export", parts=parts, plain=plain_markdown) + "\n"
