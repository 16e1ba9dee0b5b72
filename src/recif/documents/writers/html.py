"""Writes one HTML file that needs no other, and runs no script."""

from __future__ import annotations

import base64
import mimetypes
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from recif.documents.writers.layout import Layout


def write(layout: Layout, file: Path) -> None:
    def embedded(path: str) -> str:
        data = base64.b64encode((layout.top / path).read_bytes()).decode()
        return f"data:{mimetypes.guess_type(path)[0]};base64,{data}"

    loader = FileSystemLoader(Path(__file__).parent)
    template = Environment(loader=loader, undefined=StrictUndefined, autoescape=True).get_template(
        "page.html"
    )
    file.write_text(template.render(layout=layout, embedded=embedded), encoding="utf-8")
