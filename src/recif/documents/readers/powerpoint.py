"""Reads a PPTX file slide by slide, with its tables, the data of its charts and the speaker's notes."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.shapes.group import GroupShape

from recif.documents.form import NO_TEXT, Part, body, table


def _chart(chart: Any) -> Iterator[list[str]]:
    if chart.has_title:
        yield [chart.chart_title.text_frame.text]
    for plot in chart.plots:
        yield ["", *map(str, plot.categories)]
        for series in plot.series:
            yield [series.name, *("" if value is None else f"{value:.15g}" for value in series.values)]


def _blocks(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if isinstance(shape, GroupShape):
            yield from _blocks(shape.shapes)
        elif shape.has_text_frame:
            yield body(shape.text_frame.text)
        elif getattr(shape, "has_table", False):
            yield "\n".join(table([cell.text for cell in row.cells] for row in shape.table.rows))
        elif getattr(shape, "has_chart", False):
            yield "\n".join(table(_chart(shape.chart)))


def read(data: bytes) -> Iterator[str]:
    for number, slide in enumerate(Presentation(BytesIO(data)).slides, 1):
        notes = slide.has_notes_slide and slide.notes_slide.notes_text_frame
        spoken = [f"Notes: {body(notes.text)}"] if notes and notes.text.strip() else []
        yield Part("slide", str(number)).heading
        yield "\n\n".join(filter(None, [*_blocks(slide.shapes), *spoken])) or NO_TEXT
