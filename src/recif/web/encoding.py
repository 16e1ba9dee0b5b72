"""Turns what the pages show into JSON."""

from __future__ import annotations

import json
import re
from typing import Any

from pydantic_core import to_json

from recif.core.formats.text import strip_controls

Json = dict[str, Any]


def encode(document: object) -> str:
    """Turns a document into JSON, dropping terminal colours and reversed text for every page at once."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return [cleaned(item) for item in value]
        return strip_controls(value) if isinstance(value, str) else value

    text = to_json(document).decode()
    suspect = re.search(r"\\[bfru]", text) or strip_controls(text) != text
    return json.dumps(cleaned(json.loads(text)), ensure_ascii=False) if suspect else text
