"""Reads a DOCX file with its tables, notes and text boxes, and its tracked changes accepted."""

from __future__ import annotations

import re
from collections.abc import Iterator
from io import BytesIO
from xml.etree import ElementTree
from zipfile import ZipFile

import mammoth

from recif.core.translation import stored
from recif.documents.form import Unreadable
from recif.documents.readers.html import markdown_of

_MOST_MARKUP = 50_000_000
"""All of it is held in memory, at some fifty times its size."""
_STYLES = "p[style-name='Title'] => h1:fresh"


def _margins(archive: ZipFile) -> Iterator[str]:
    """Yields the lines of the pages' headers and footers, which mammoth leaves out."""
    for name in archive.namelist():
        if re.fullmatch(r"word/(header|footer)\d*\.xml", name):
            for paragraph in ElementTree.fromstring(archive.read(name)).iterfind(".//{*}p"):
                yield "".join(each.text or "" for each in paragraph.iterfind(".//{*}t"))


def read(data: bytes) -> Iterator[str]:
    archive = ZipFile(BytesIO(data))
    if sum(each.file_size for each in archive.infolist() if each.filename.endswith(".xml")) > _MOST_MARKUP:
        problem = stored("its text unpacks past the limit of {limit} MB.", limit=_MOST_MARKUP // 10**6)
        raise Unreadable(problem, stored("Split it, or save it as a PDF."))
    no_picture = mammoth.images.img_element(lambda _: {})
    yield markdown_of(
        mammoth.convert_to_html(BytesIO(data), style_map=_STYLES, convert_image=no_picture).value
    )
    yield from (f"\n{line}" for line in dict.fromkeys(_margins(archive)) if line.strip())
