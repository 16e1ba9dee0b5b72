"""Reads a `.po` file as it is, so that a clone needs no build step."""

from __future__ import annotations

import gettext
import re
from functools import cache
from pathlib import Path

from babel import Locale
from babel.messages.pofile import read_po

from recif.core.formats.text import slug
from recif.core.translation.stored_text import StoredText

STORED = "stored"
"""The flag of a message that is made in English, and translated when it is shown."""
TERM = "term"
"""The context of a stored value, such as a status."""


class Catalogue:
    def __init__(self, file: Path) -> None:
        with file.open("rb") as stream:
            source = read_po(stream, locale=file.stem)
        self.code, self._locale = file.stem, Locale.parse(file.stem)
        self._plural = gettext.c2py(source.plural_expr)
        self._forms: dict[str, tuple[str, ...]] = {}
        self.terms: dict[str, str] = {}
        self.stored = StoredText(self.get, self.with_separators, self.terms)
        for message in source:
            english, forms = _all(message.id), _all(message.string or "")
            if not (english[0] and all(forms)) or message.fuzzy:
                continue
            if message.context == TERM:
                self.terms[english[0]] = forms[0]
                continue
            self._forms[english[0]] = forms
            if STORED in message.flags:
                self.stored.add(english)

    def get(self, english: str, count: int | None = None) -> str | None:
        forms = self._forms.get(english)
        return (forms and forms[0 if count is None else self._plural(count)]) or None

    def with_separators(self, number: str) -> str:
        """Rewrites a number such as `1,234.5`."""
        symbols = self._locale.number_symbols["latn"]
        return number.translate({ord(","): symbols["group"], ord("."): symbols["decimal"]})


def _all(forms: str | list[str] | tuple[str, ...]) -> tuple[str, ...]:
    return (forms,) if isinstance(forms, str) else tuple(forms)


_read = cache(Catalogue)


def catalogue_for(wanted: str, folder: Path) -> Catalogue | None:
    """Finds the catalogue for `fr_CA.UTF-8`, `fr-CA`, `French` or `en français`."""
    files = {file.stem.casefold(): file for file in sorted(folder.glob("*.po"))}
    code = re.split("[.@]", wanted)[0].replace("-", "_")
    if file := files.get(code) or files.get(code.partition("_")[0]):
        return _read(file)
    words = set(slug(wanted).split("-"))
    for file in files.values():
        locale = Locale.parse(file.stem)
        names = {locale.get_language_name(locale) or "", locale.get_language_name("en") or ""}
        if wanted in names or words & {slug(name) for name in names if slug(name)}:
            return _read(file)
    return None
