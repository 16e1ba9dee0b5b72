"""The functions that mark a message. Each takes a literal with `{named}` placeholders, then their values."""

from __future__ import annotations

from recif.core.translation.languages import current


def tr(message: str, /, **values: object) -> str:
    """Translates a message."""
    catalogue = current()
    return ((catalogue and catalogue.get(message)) or message).format(**values)


def tr_count(one: str, many: str, count: int, /, **values: object) -> str:
    """Translates a message in the form that suits a count, which is its `{n}`."""
    catalogue = current()
    template = (catalogue and catalogue.get(one, count)) or (one if count == 1 else many)
    return template.format(n=number(count), **values)


def stored(message: str, /, **values: object) -> str:
    """Makes a message in English, in a way that `shown` can translate later."""
    return message.format(**values)


def stored_count(one: str, many: str, count: int, /, **values: object) -> str:
    """Makes a message with a count, its `{n}`, in English, in a way that `shown` can translate later."""
    return (one if count == 1 else many).format(n=f"{count:,}", **values)


def shown(text: str) -> str:
    """Translates what `stored` made. Any other text comes back as it is."""
    catalogue = current()
    return (catalogue and catalogue.get(text)) or text


def number(value: float, form: str = ",") -> str:
    """Writes a number with a format such as `,.2f`, and the language's own separators."""
    written = format(value, form)
    if not (catalogue := current()):
        return written
    symbols = catalogue.locale.number_symbols["latn"]
    return written.translate({ord(","): symbols["group"], ord("."): symbols["decimal"]})
