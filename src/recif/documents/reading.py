"""Reads a file of any known format as text, or says why it cannot be read."""

from __future__ import annotations

import re
import warnings
from importlib import import_module
from io import BytesIO, StringIO
from pathlib import Path, PurePath

from recif.core.formats.text import headline, strip_controls
from recif.core.system.files import LARGEST_TEXT, decode
from recif.core.translation import stored
from recif.documents.form import NO_TEXT, NoText, Unit, Unreadable, parts

MOST_UNPACKED = 200_000_000
_READERS = {
    ".pdf": "pdf",
    ".docx": "word",
    ".xlsx": "excel",
    ".xlsm": "excel",
    ".pptx": "powerpoint",
    ".html": "html",
    ".htm": "html",
    ".csv": "delimited",
    ".tsv": "delimited",
}
_ZIPPED = ("word", "excel", "powerpoint")
_UNITS: dict[str, Unit] = {"pdf": "page", "excel": "sheet", "powerpoint": "slide"}
_LONG_LINE = re.compile(r"(?m)^[^|\n].{1900,}")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
"""Begins the formats of before 2007, and the envelope of an encrypted Office file."""


def _reader(name: str) -> str:
    return _READERS.get(PurePath(name).suffix.lower(), "")


def has_text_form(name: str) -> bool:
    return bool(_reader(name))


def is_packed(name: str) -> bool:
    """Whether it is a document that an editor or git cannot show as it is."""
    return _reader(name) in ("pdf", *_ZIPPED)


def is_prose(name: str) -> bool:
    return PurePath(name).suffix.lower() in (".md", ".markdown", ".txt")


def is_picture(name: str) -> bool:
    return PurePath(name).suffix.lower() in (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico")


def unit_of(name: str) -> Unit | None:
    """What its text form is divided into, if anything."""
    return _UNITS.get(_reader(name))


def check_archive(file: Path | BytesIO) -> None:
    """Refuses a ZIP file that would unpack past the limit. Python never unpacks more than it declares."""
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(file) as archive:
            size = sum(each.file_size for each in archive.infolist())
    except BadZipFile:
        return
    if size > MOST_UNPACKED:
        problem = stored(
            "it unpacks to {size:,} MB, past the limit of {limit} MB.",
            size=size // 10**6,
            limit=MOST_UNPACKED // 10**6,
        )
        raise Unreadable(problem, stored("Split it, or keep only what the goal needs."))


def _folded(text: str) -> str:
    """Breaks long paragraphs after a sentence, since agents' tools cut a line at 2,000 characters."""
    return _LONG_LINE.sub(
        lambda line: re.sub(r"(.{400,1500}?[.!?;]|.{1500}\S{0,300}) ", "\\1\n", line[0]), text
    )


def _convert(reader: str, data: bytes) -> str:
    if reader in _ZIPPED and data.startswith(_OLD_OFFICE):
        problem = stored("it is encrypted with a password, or is in an Office format from before 2007.")
        raise Unreadable(problem, stored("Save a copy in today's format, with no password."))
    if reader in _ZIPPED:
        check_archive(BytesIO(data))
    text = StringIO()
    for line in import_module(f"recif.documents.readers.{reader}").read(data):
        text.write(f"{_folded(strip_controls(line))}\n")
        if text.tell() > LARGEST_TEXT:
            problem = stored("its text is past the limit of {limit} MB.", limit=LARGEST_TEXT // 10**6)
            raise Unreadable(problem, stored("Split it, or keep only what the goal needs."))
    return text.getvalue().strip() + "\n"


def plain_text(data: bytes) -> str:
    if (text := decode(data)) is None:
        raise Unreadable(
            stored("it is not text."), stored("Save it as PDF, DOCX, XLSX, PPTX, HTML, CSV or plain text.")
        )
    return text


def text_of(name: str, data: bytes) -> str:
    """Gives a document's text form, or a text file's own text. Raises `Unreadable` for anything else."""
    if not (reader := _reader(name)):
        return plain_text(data)
    try:
        with warnings.catch_warnings(action="ignore"):  # They concern styles, which are dropped.
            text = _convert(reader, data)
    except (Unreadable, ImportError):
        raise
    except Exception as error:  # Each library fails in ways of its own.
        kind = PurePath(name).suffix[1:].upper()
        reason = headline(str(error), 100).rstrip(".")
        problem = stored("it is damaged, or is not a {kind} file ({reason}).", kind=kind, reason=reason)
        raise Unreadable(problem, stored("Open it, and save it again.")) from None
    pieces = parts(text).values() if unit_of(name) else [text]
    if is_packed(name) and not any(piece.replace(NO_TEXT, "").strip() for piece in pieces):
        problem = stored("it has no text: it is a scan, holds only pictures, or is empty.")
        raise NoText(problem, stored("Give a copy with text. For a scanned PDF: ocrmypdf scan.pdf text.pdf"))
    return text
