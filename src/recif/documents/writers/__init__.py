"""One writer for each format. Each has `write(layout, file)`, and is imported only when needed."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec

from recif.core.errors import InputError, PreflightError, how_to_add, suggestion
from recif.core.translation import stored

FORMATS = ("docx", "pdf", "html")


def usable_formats(given: Iterable[str]) -> list[str]:
    """Reads the values of `--format`, and refuses one that this installation cannot write."""
    names = [name.strip(" .").lower() for value in given for name in str(value).split(",")]
    formats = [name for name in dict.fromkeys(names) if name not in ("md", "markdown")]
    for name in formats:
        if name not in FORMATS:
            raise InputError(
                stored("--format {name} is not a format that Récif writes.", name=repr(name)),
                suggestion(name, FORMATS),
            )
    if "pdf" in formats and not find_spec("typst"):
        raise PreflightError(
            stored("--format pdf needs the `pdf` extra, which is not installed."), how_to_add("pdf")
        )
    return formats
