"""Asks for one of a few choices, and understands the answer in any language that has a catalogue."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

import typer

from recif.core.formats.text import slug
from recif.core.translation import in_language, language, languages, tr

Labels = Callable[[], Mapping[str, str]]
"""Gives each choice's label in the language in use, with its key in brackets: `[y]es`."""


def line(prompt: str) -> str:
    suffix = tr("{name}: {text}", name="", text="")
    return str(typer.prompt(prompt, default="", show_default=False, prompt_suffix=suffix, err=True)).strip()


def _meaning(typed: str, labels: Labels) -> str | None:
    """Takes a key or the start of a label, but no other word: `annuler` is not `[a]nswer`."""
    for code in (language(), *languages()) if (word := slug(typed)) else ():
        with in_language(code):
            for choice, label in labels().items():
                if f"[{word}]" in label or slug(re.sub(r"[\[\]]", "", label)).startswith(word):
                    return choice
    return None


def pick(labels: Labels, unlisted: str = "") -> str:
    """Asks until one of the choices is made. The `unlisted` one is understood, but not offered."""
    prompt = ", ".join(label for choice, label in labels().items() if choice != unlisted)
    while True:
        if choice := _meaning(line(prompt), labels):
            return choice


def yes_or_no() -> dict[str, str]:
    return {"yes": tr("[y]es"), "no": tr("[n]o")}


def confirm(question: str, default: bool = False) -> bool:
    while typed := line(f"{question} " + (tr("[Y/n]") if default else tr("[y/N]"))):
        if choice := _meaning(typed, yes_or_no):
            return choice == "yes"
    return default
