"""Reads a PDF page by page, with PDFium."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from threading import Lock

import pypdfium2
from pypdfium2 import raw

from recif.core.translation import stored
from recif.documents.form import NO_TEXT, Part, Unreadable, body

_ONE_AT_A_TIME = Lock()
"""PDFium is not safe across threads, even on different files."""
_SOFT_HYPHENS = dict.fromkeys(map(ord, "\x02\ufffe"), "-")


def _text(page: pypdfium2.PdfTextPage) -> str:
    """Puts a bar at each gap that is wider than the type is high, to keep a table's columns apart."""
    text: str = page.get_text_range()

    def separator(space: re.Match[str]) -> str:
        if raw.FPDFText_IsGenerated(page, space.start()) != 1:
            return " "
        _, bottom, right, top = page.get_charbox(space.start() - 1, loose=True)
        return " | " if page.get_charbox(space.end(), loose=True)[0] - right > top - bottom else " "

    aligned = len(text) == page.count_chars()
    return (re.sub(r"(?<=\S) (?=\S)", separator, text) if aligned else text).translate(_SOFT_HYPHENS)


def read(data: bytes) -> Iterator[str]:
    with _ONE_AT_A_TIME:
        try:
            document = pypdfium2.PdfDocument(data)
        except pypdfium2.PdfiumError as error:
            if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                raise Unreadable(
                    stored("it is encrypted with a password."), stored("Save a copy with no password.")
                ) from None
            raise
        with closing(document):
            lines = []
            for number, page in enumerate(document, 1):
                with closing(page):
                    lines += [Part("page", str(number)).heading, body(_text(page.get_textpage())) or NO_TEXT]
    yield from lines
