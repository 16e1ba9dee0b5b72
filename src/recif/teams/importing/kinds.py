"""Tells an agent from a command, a rule, or a page that is only about the project."""

from __future__ import annotations

import re
from pathlib import PurePosixPath
from typing import Literal

from recif.teams.headers import Page

Kind = Literal["agent", "command", "rule", ""]

LAYOUT = {"agents", "skills", "commands"}
"""The folders that make a source more than a loose folder of pages."""
_HOMES: dict[str, Kind] = {"agents": "agent", "commands": "command", "prompts": "command", "docs": ""}
_ENDINGS: dict[str, Kind] = {
    ".agent.md": "agent",
    ".chatmode.md": "agent",
    ".prompt.md": "command",
    ".instructions.md": "rule",
    ".mdc": "rule",
}
_TESTS = {"test", "tests", "__tests__", "fixtures", "__fixtures__", "testdata", "test-data", "test-fixtures"}
_TESTS |= {"e2e", "__mocks__", "__snapshots__"}
_OF_COPILOT = {
    "agents",
    "chatmodes",
    "prompts",
    "skills",
    "instructions",
    "plugin",
    "copilot-instructions.md",
}
_LANGUAGE = r"(?:[._ -](?!qa)[a-z]{2}(?:[_-][a-z]{2,4})?)?"
_ABOUT = re.compile(
    r"(?i)(readme|lisez.?moi|changelog|contribut(ing|ors)|contribuer|code.(of.conduct|de.conduite)|licen[cs]e"
    rf"|(pull.request|issue).template){_LANGUAGE}"
)
_OFTEN_ABOUT = re.compile(rf"(?i)(security|index|todo|agents|claude|gemini){_LANGUAGE}")
_ADDRESSED = re.compile(r"(?im)^\W*(you are|you're|act as|tu es|vous êtes)\b")


def set_aside(path: str) -> str:
    """Why nothing at this path is part of the team, or nothing. `agents/tests/` is only a category."""
    parts = path.lower().split("/")
    first = next((at for at, part in enumerate(parts) if part.lstrip(".") in LAYOUT), None)
    above = [part for at, part in enumerate(parts[: first or 0]) if parts[at - 1 : at] != ["plugins"]]
    if _TESTS.intersection(parts[:-1] if first is None else above):
        return "it belongs to the project's tests"
    if "docs" in above:
        return "it belongs to the project's documentation"
    if parts[0] == ".github" and parts[1] not in _OF_COPILOT:
        return "it is for the project's forge"
    return ""


def _ending(path: str) -> str:
    return next((ending for ending in _ENDINGS if path.lower().endswith(ending)), PurePosixPath(path).suffix)


def without_ending(path: str) -> str:
    """`plan.agent.md` is `plan`."""
    return path[: len(path) - len(_ending(path))]


def kind_of(path: str, page: Page, root: str, loose: bool) -> Kind:
    """Says what a page is. `root` names the source's own folder, and is empty if that says nothing."""
    *folders, stem = without_ending(path).split("/")
    if stem.lower() == "readme":
        return ""
    if marked := _ENDINGS.get(_ending(path)):
        return marked
    places = [part.lower().lstrip(".") for part in (root, *folders)]
    home = next((part for part in reversed(places) if part in _HOMES), None)
    described = bool(page.text("name") and page.text("description"))
    if _ABOUT.fullmatch(stem) and not page.text("description"):
        return ""
    if described or stem == "agent":
        return _HOMES.get(home or "") or "agent"
    # Capitals mark a page about the project, in any language. Among agents, `security.md` is one of them.
    shouts = re.match(r"[A-Z_]{6,}\b", stem) and not (page.fields or _ADDRESSED.search(page.body))
    if shouts and (not home or home not in places[1:]):
        return ""
    if home:
        return _HOMES[home]
    return "agent" if loose and not _OFTEN_ABOUT.fullmatch(stem) else ""
