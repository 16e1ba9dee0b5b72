"""Reads an XLSX file one row at a time, with a table for each sheet."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from functools import lru_cache
from io import BytesIO
from itertools import islice
from typing import Any

from openpyxl import load_workbook

from recif.documents.form import Part, table


@lru_cache
def _unit(number_format: str) -> tuple[int, str]:
    """The factor and the sign that a cell is shown with. A per cent sign in quotes is only a label."""
    visible = re.sub(r"\[\$-\w+\]|(?<=\[)\$|[_*].", "", number_format)
    sign = re.search("[%€$£¥]", visible)
    return 100 if "%" in re.sub(r'"[^"]*"|\\.', "", visible) else 1, f" {sign[0]}" if sign else ""


def _shown(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float):
        factor, sign = _unit(cell.number_format)
        return f"{value * factor:.15g}{sign}"
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return "" if value is None else str(getattr(value, "text", value))


def _cells(sheet: Any) -> Any:
    sheet.reset_dimensions()  # Some programs declare a size that is too small.
    return iter(sheet.iter_rows())


def _rows(sheet: Any, computed: Any) -> Iterator[list[str]]:
    """Gives a formula's last result, or the formula itself if no spreadsheet has ever computed it."""
    results, read = _cells(computed), 0
    for number, row in enumerate(_cells(sheet)):
        shown = [_shown(cell) for cell in row]
        if any(cell.data_type == "f" for cell in row):  # The second reading goes only as far as it must.
            values, read = next(islice(results, number - read, None)), number + 1
            shown = [
                own if cell.value is None and cell.data_type == "n" else _shown(cell)
                for own, cell in zip(shown, values, strict=True)
            ]
        yield shown


def read(data: bytes) -> Iterator[str]:
    with (
        closing(load_workbook(BytesIO(data), read_only=True)) as book,
        closing(load_workbook(BytesIO(data), read_only=True, data_only=True)) as computed,
    ):
        for sheet in book.worksheets:
            yield Part("sheet", sheet.title).heading
            yield from table(_rows(sheet, computed[sheet.title]))
