"""Reads instructions and rules, with the files that they bring in by `@path`."""

from __future__ import annotations

import re
from collections.abc import Callable

from recif.core.errors import InputError
from recif.core.formats.text import code_span
from recif.core.prompts import fenced
from recif.teams import headers
from recif.teams.headers import Page
from recif.teams.importing.source import Source

ALWAYS_READ = re.compile(
    r"(?i)(\.(claude|codex|gemini)/)?(AGENTS|CLAUDE|GEMINI)\.md|\.github/copilot-instructions\.md"
    r"|\.(cursor|windsurf|cline)rules|\.(claude/rules|clinerules)/.+\.md"
)
_RULES_IN_FORCE = re.compile(r"(?i)(.*?/)??(\.cursor/rules|\.github/instructions)/.+")
_CODE_OR_IMPORT = re.compile(
    r"(?ms)^[ \t]*(?P<fence>```+|~~~+).*?(?:^[ \t]*(?P=fence)|\Z)|`[^`\n]+`"
    r"|(?<![^\s(])@(?P<name>(?:\\ |[\w./~-])*\w)"
)
_LIKE_A_FILE = re.compile(r"[.~/].*|.*\.(mdc?|txt|json|toml|ya?ml)")
_DEEPEST = 5


def globs_of(page: Page) -> str:
    """The files that a rule is limited to, as Cursor, Copilot or Claude Code give them."""
    given = page.text("globs") or page.text("applyto") or page.text("paths")
    return "" if page.text("alwaysapply").lower() == "true" or given in ("**", "**/*") else given


def is_in_force(path: str, page: Page) -> bool:
    """Whether a rule applies by itself. Others wait to be asked for, or stand in a catalogue."""
    by_itself = page.text("alwaysapply").lower() == "true" or page.text("globs") or page.text("applyto")
    return bool(by_itself and _RULES_IN_FORCE.fullmatch(path))


def scoped(path: str, page: Page) -> str:
    """Gives a rule's text, after a line that says where it holds."""
    rule = _RULES_IN_FORCE.fullmatch(path)
    limits = [f"under {code_span(rule[1])}"] if rule and rule[1] else []
    limits += [f"that match {code_span(globs)}"] if (globs := globs_of(page)) else []
    return f"For files {' '.join(limits)} only:\n\n{page.body}" if limits else page.body


def as_skill(page: Page) -> Page:
    about = page.text("description") or headers.opening(page.body)
    when = f" Use for files that match {globs}." if (globs := globs_of(page)) else ""
    return Page({"name": page.text("name"), "description": about + when}, page.body, page.repairs)


class Includer:
    """Puts each imported file into the text, once: the team's AGENTS.md has no such file beside it."""

    def __init__(self, source: Source, read_anyway: Callable[[str], bool]) -> None:
        self._source, self._read_anyway = source, read_anyway
        self.included: set[str] = set()

    def expand(self, path: str, text: str, depth: int = 0) -> str:
        appended = []

        def replace(found: re.Match[str]) -> str:
            if not (name := (found["name"] or "").replace("\\ ", " ")):
                return found[0]
            try:
                content = self._content(self._source.locate(name, path), depth)
            except InputError as error:
                if not _LIKE_A_FILE.fullmatch(name):  # A person or a package.
                    return found[0]
                self._source.draft.left_out(path, f"its import of {name}: {error.problem}")
                return f"`{name}`"
            before, after = text[: found.start()].rpartition("\n")[2], text[found.end() :].partition("\n")[0]
            if not (before + after).strip():
                return content
            appended.extend([f"## {name}\n\n{content}"] if content else [])
            return f"`{name}`"

        body = _CODE_OR_IMPORT.sub(replace, text).strip()
        return "\n\n".join([body, *appended])

    def _content(self, path: str, depth: int) -> str:
        if path in self.included or self._read_anyway(path):
            return ""
        if depth == _DEEPEST:
            raise InputError(f"it is more than {_DEEPEST} imports deep")
        text = self._source.text(path)
        self.included.add(path)
        self._source.draft.note(path, "imported", "AGENTS.md")
        return self.expand(path, text, depth + 1) if path.lower().endswith((".md", ".mdc")) else fenced(text)
