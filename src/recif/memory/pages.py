"""A record as a Markdown file: its fields in a header, and its text below."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel

from recif.core.errors import InputError
from recif.core.formats import documents, frontmatter
from recif.core.system.files import read_text, write_atomic
from recif.memory.records import FORMAT

R = TypeVar("R", bound=BaseModel)


def _header(text: str, path: Path) -> dict[str, Any]:
    """Récif writes each value as JSON, which is YAML too and is read a hundred times faster."""
    try:
        lines = (line.partition(": ") for line in frontmatter.split(text)[0].split("\n") if line)
        return {key: json.loads(value) for key, _, value in lines}
    except ValueError:
        return {
            key: value for key, value in frontmatter.read(text, str(path))[0].items() if value is not None
        }


def read_page(kind: type[R], path: Path, /, **defaults: object) -> R:
    text = read_text(path)
    header, body = _header(text, path), frontmatter.split(text)[1]
    documents.refuse_newer(header.get("version"), FORMAT, path)
    torn = not body or (not header and body.startswith("---"))
    if torn or all(f"\n{sign * 7}" in text for sign in "=>"):
        raise InputError(f"{path}: this file is damaged and was skipped.", "Fix or delete it.")
    return documents.validate(kind, defaults | header | {"id": path.stem, "text": body}, str(path))


def write_page(path: Path, record: BaseModel, always: set[str]) -> None:
    fields = record.model_dump(mode="json", include=always) | record.model_dump(
        mode="json", exclude_defaults=True, exclude={"id", "type", "status"}
    )
    text = fields.pop("text")
    header = (
        f"{key}: {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in [("version", FORMAT), *fields.items()]
    )
    write_atomic(path, frontmatter.join("".join(header), text))
