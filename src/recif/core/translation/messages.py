"""The functions that mark a message. Each takes a literal with `{named}` placeholders, then their values.

A placeholder with a format, such as `{score:g}`, is a number, and gets the language's own separators.
"""

from __future__ import annotations

from string import Formatter
from typing import Any

from recif.core.translation.languages import current


class _LocalNumbers(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        is_number = format_spec and isinstance(value, int | float)
        return number(value, format_spec) if is_number else format(value, format_spec)


def tr(message: str, /, **values: object) -> str:
    """Translates a message."""
    if not (catalogue := current()):
        return message.format(**values)
    return _LocalNumbers().format(catalogue.get(message) or message, **values)


def tr_count(one: str, many: str, count: int, /, **values: object) -> str:
    """Translates a message in the form that suits a count, which is its `{n}`."""
    catalogue = current()
    template = (catalogue and catalogue.get(one, count)) or (one if count == 1 else many)
    return _LocalNumbers().format(template, n=number(count), **values)


def stored(message: str, /, **values: object) -> str:
    """Makes a message in English, in a way that `shown` can translate later."""
    return message.format(**values)


def stored_count(one: str, many: str, count: int, /, **values: object) -> str:
    """Makes a message with a count, its `{n}`, in English, in a way that `shown` can translate later."""
    return (one if count == 1 else many).format(n=f"{count:,}", **values)


def shown(text: object) -> str:
    """Translates what `stored` made. Any other text comes back as it is."""
    catalogue = current()
    return catalogue.stored.translate(str(text)) if catalogue else str(text)


def term(value: str) -> str:
    """Translates a stored value, such as a status or a phase. One that a module made up stays as it is."""
    catalogue = current()
    return catalogue.terms.get(value, value) if catalogue else value


def number(value: float, form: str = ",") -> str:
    """Writes a number with a format such as `,.2f`, and the language's own separators."""
    written, catalogue = format(value, form), current()
    return catalogue.with_separators(written) if catalogue else written
