"""Fills in the Markdown prompts that ship in `recif/prompts`."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from recif.core.formats.text import counted, duration, listing
from recif.core.translation import stored, term, tr

if TYPE_CHECKING:
    from jinja2 import Environment

PROMPTS = Path(__file__).parents[1] / "prompts"


def fenced(text: str, language: str = "") -> str:
    """Wraps text in a Markdown block that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def clip(text: str, limit: int) -> str:
    """Keeps the start and the end, which is where output says what ran and what went wrong."""
    if len(text) <= limit:
        return text
    head = limit // 4
    return f"{text[:head]}\n[... {len(text) - limit} characters left out ...]\n{text[head - limit :]}"


@cache
def _templates() -> Environment:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(PROMPTS),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "fenced": fenced,
        "clip": clip,
        "listing": listing,
        "duration": duration,
        "counted": counted,
    }
    environment.globals |= {"stored": stored, "term": term, "tr": tr}  # For lines that people read too.
    return environment


def render(prompt: str, /, **values: object) -> str:
    return _templates().get_template(f"{prompt}.md").render(values).strip()
