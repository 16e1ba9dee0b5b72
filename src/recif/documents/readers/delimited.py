"""Reads a CSV file as a table, whatever its separator. Each value stays as it was typed."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO

from recif.core.system.files import LARGEST_TEXT
from recif.documents.form import table
from recif.documents.reading import plain_text

_SEPARATORS = "\t;|,"
"""The first wins a tie: where a comma fits as well as another, it is a decimal comma."""
_SAMPLE = 65_536


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)


def _agreement(sample: str, separator: str) -> int:
    """Counts the rows of the commonest width. `csv.Sniffer` is misled by titles and by decimal commas."""
    rows = list(_rows(sample, separator))
    if separator == "," and all(re.fullmatch(r"[^,]*|[\d\s+-]+,\d+\D*", ",".join(row)) for row in rows):
        return -1  # One column of numbers.
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def read(data: bytes) -> Iterator[str]:
    csv.field_size_limit(LARGEST_TEXT)
    text = plain_text(data)
    if declared := re.match(r'"?sep=(.)"?\n', text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda each: _agreement(text[:_SAMPLE], each))
    yield from table(_rows(text, separator))
