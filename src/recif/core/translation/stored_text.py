"""Translates English that Récif stored earlier, by recognising the messages that it was made from."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from string import Formatter

_FENCED = re.compile(r"(?ms)(`{3,})[^`\n]*$.*?(^\1$|\Z)")
_LEAD = re.compile(r"\s*(- |; )?")
_NUMBER = r"\d{1,18}(?:,\d{3}){0,5}(?:\.\d+)?"
_VALUE = ".{0,4000}?"
_TERMS = ("step", "ending")
"""The placeholders that hold a stored value."""


class _Template:
    """One English form of a message."""

    def __init__(self, english: str, message: Sequence[str]) -> None:
        self.english, self.key, self.counts = english, message[0], len(message) > 1
        self._parts = list(Formatter().parse(english))
        self.words = [literal for literal, *_ in self._parts]
        self.numbers = {name for _, name, form, _ in self._parts if form or (name == "n" and self.counts)}

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Each value ends at the first sight of the words after it, so that no text takes long to match."""
        names = [name for _, name, _, _ in self._parts if name]
        words = [*map(re.escape, self.words), ""][: len(names) + 1]
        is_sentence = self.english.endswith((".", "?", ":"))
        words[-1] += r"(?=\s|$)" if is_sentence else "(?=; |$)"
        values = []
        for index, name in enumerate(names):
            value = _NUMBER if name in self.numbers else _VALUE
            values.append(f"(?P={name})" if name in names[:index] else f"(?P<{name}>{value})")
        rest = (f"(?>{value}{after})" for value, after in zip(values, words[1:], strict=True))
        return re.compile(words[0] + "".join(rest), re.MULTILINE)


class StoredText:
    def __init__(
        self,
        look_up: Callable[[str, int | None], str | None],
        local: Callable[[str], str],
        terms: Mapping[str, str],
    ) -> None:
        """`look_up` gives a message's translation, and `local` a number with the language's separators."""
        self._look_up, self._local, self._terms = look_up, local, terms
        self._templates: list[_Template] = []

    def add(self, message: Sequence[str]) -> None:
        self._templates += [_Template(form, message) for form in message]

    def translate(self, text: str, depth: int = 3) -> str:
        """Translates the known messages that open each line, but nothing in a fenced block."""
        likely = [each for each in self._templates if all(words in text for words in each.words)]
        likely.sort(key=lambda each: -sum(map(len, each.words)))
        done, at = [], 0
        while likely and (lead := _LEAD.match(text, at)) and lead.end() < len(text):
            piece, at = self._piece(text, lead.end(), likely, depth)
            done += [lead[0], piece]
        return "".join(done) + text[at:]

    def _piece(self, text: str, at: int, templates: list[_Template], depth: int) -> tuple[str, int]:
        """Returns what to show for the block, message or line that starts here, and where that ends."""
        if block := _FENCED.match(text, at):
            return block[0], block.end()
        for template in templates:
            if found := template.pattern.match(text, at):
                return self._fill(template, found.groupdict(), depth), found.end()
        end = text.find("\n", at)
        return (text[at:], len(text)) if end < 0 else (text[at:end], end)

    def _fill(self, template: _Template, values: dict[str, str], depth: int) -> str:
        def value(name: str) -> str:
            if name in template.numbers:
                return self._local(values[name])
            if name in _TERMS:
                return self._terms.get(values[name], values[name])
            return self.translate(values[name], depth - 1) if depth else values[name]

        values.setdefault("n", "1")  # A singular may leave it out.
        count = int(float(values["n"].replace(",", ""))) if template.counts else None
        parts = Formatter().parse(self._look_up(template.key, count) or template.english)
        return "".join(literal + (value(name) if name else "") for literal, name, _, _ in parts)
