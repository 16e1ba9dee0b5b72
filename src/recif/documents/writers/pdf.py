"""Writes a PDF with Typst. The document reaches the template as data, so none of it can run as code."""

from __future__ import annotations

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import typst

from recif.documents.writers.layout import Layout


def write(layout: Layout, file: Path) -> None:
    document = {
        "title": layout.title,
        "language": layout.language,
        "blocks": [asdict(node) for node in layout.blocks],
        "footnotes": [asdict(node) for node in layout.footnotes],
    }
    template: Any = Path(__file__).with_name("pdf.typ").read_bytes()
    file.write_bytes(typst.compile(template, root=layout.top, sys_inputs={"document": json.dumps(document)}))
