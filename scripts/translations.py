"""Brings each catalogue in src/recif/locales up to date with the source, and lists what is left to translate.

With a language's code as its argument, it starts that language's catalogue too.
"""

import sys
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po, write_po

from recif.core.translation.languages import LOCALES

KEYWORDS = {"tr": (1,), "tr_count": (1, 2), "stored": (1,), "stored_count": (1, 2)}


def template() -> Catalog:
    """Collects the messages that the source marks."""
    found = Catalog()
    for file in sorted(LOCALES.parent.rglob("*.py")):
        if "recif.core.translation import" in file.read_text():
            for _, message, _, _ in extract_from_file("python", file, KEYWORDS):
                found.add(message, locations=[(str(file.relative_to(LOCALES.parent)), None)])
    return found


def update(file: Path, messages: Catalog) -> None:
    catalogue = Catalog(locale=file.stem, project="recif", fuzzy=False)
    if file.exists():
        with file.open("rb") as stream:
            catalogue = read_po(stream)
    catalogue.update(messages, update_creation_date=False)
    with file.open("wb") as stream:
        write_po(stream, catalogue, width=0, ignore_obsolete=True)


if __name__ == "__main__":
    messages = template()
    for file in {*LOCALES.glob("*.po"), *(LOCALES / f"{code}.po" for code in sys.argv[1:])}:
        update(file, messages)
