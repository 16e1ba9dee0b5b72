"""Follows a check through the Makefile targets, package scripts and shell scripts that it calls."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from recif.core.brief import Check
from recif.workspace.commands import named_files
from recif.workspace.listing import Listing, section

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_WORD = re.compile(r"[\w./:@-]+")
_RULE = re.compile(r"(?m)^([\w./ -]+?)[ \t]*(?:[:?+]?=|::?)(.*(?:\n(?:\t.*|(?=\n)))*)")
_SHELL_SCRIPT = re.compile(r"\.(ba|z)?sh$|(^|/)[^./]+$")
_SCRIPT = re.compile(rf"{_SHELL_SCRIPT.pattern}|\.(py|[cm]?[jt]s|rb|pl)$")
_NAMED_FOR_TESTS = re.compile(r"(?i)test|check|verify|lint|(?<![a-z])ci(?![a-z])")
_RUNS_TESTS = re.compile(r"\b(pytest|unittest|jest|vitest|mocha|(go|cargo|npm|mvn|gradlew?|node) -*test)\b")
_RUNNERS = {"pytest", "unittest", "manage.py", "jest", "vitest", "mocha", "--test", "node:test", "cargo"}
_RUNNERS |= {"mvn", "./mvnw", "gradle", "./gradlew"}
_MOST_SCRIPTS = 50


@dataclass
class Calls:
    words: set[str] = field(default_factory=set)
    """Of every command that is reached."""
    scripts: set[str] = field(default_factory=set)
    """Those that decide the result, rather than being the program under test."""
    reaches_a_runner: bool = False
    """Whether it should start one of the runners that report each test."""


def _recipes(place: Listing, words: set[str]) -> dict[str, str]:
    """Returns the text that each make target, make variable and package script stands for."""
    recipes: dict[str, str] = {}
    rules = _RULE.findall("\n".join(map(place.text, MAKEFILES))) if words & {"make", "MAKE"} else []
    for names, text in rules:
        for name in names.split():
            recipes[name] = f"{recipes.get(name, '')}\n{text}"
    if words & {"npm", "pnpm", "yarn", "bun"}:
        for name, text in section(place.table("package.json"), "scripts").items():
            for called_as in {name, name.removeprefix("pre"), name.removeprefix("post")}:
                recipes[called_as] = f"{recipes.get(called_as, '')}\n{text}"
    return recipes


def _started_by(line: str, folder: str) -> Collection[str]:
    """Returns the files that a line runs. Where it is a variable's value, or starts with one, any may be."""
    command = line.strip().lstrip("@+-")
    if command.startswith(("$", '"$')) or _WORD.fullmatch(command):
        return [
            posixpath.normpath(posixpath.join(folder, word.lstrip("/"))) for word in _WORD.findall(command)
        ]
    return named_files(command, folder) if re.search(r"[./]|sh ", command) else []


def _decides(path: str, text: str, line: str, goal: str) -> bool:
    if _NAMED_FOR_TESTS.search(posixpath.basename(path)) or _RUNS_TESTS.search(text):
        return True
    output_is_judged = re.search(r"(?<!\|)\|(?!\|)|\$\(|`|>", line)
    return bool(_SHELL_SCRIPT.search(path)) and not output_is_judged and posixpath.basename(path) not in goal


def calls_of(check: Check, base: Listing, goal: str) -> Calls:
    """Goes by words, so it may take in a little more than is really called."""
    found, place = Calls(), base.inside(check.folder)
    pending, seen = [check.command], set[str]()
    while pending and len(found.scripts) < _MOST_SCRIPTS:
        lines = pending.pop().splitlines()
        found.words |= set(_WORD.findall("\n".join(lines)))
        recipes = _recipes(place, found.words)
        pending += [recipes[name] for name in sorted(found.words & recipes.keys() - seen)]
        seen |= found.words & recipes.keys()
        for line, path in ((each, path) for each in lines for path in _started_by(each, check.folder)):
            is_new_script = path not in found.scripts and _SCRIPT.search(path) and path in base.files
            if is_new_script and _decides(path, text := base.text(path), line, goal):
                found.scripts.add(path)
                found.reaches_a_runner |= not _RUNNERS.isdisjoint(_WORD.findall(text))
                pending += [text] if _SHELL_SCRIPT.search(path) else []
    found.reaches_a_runner |= not _RUNNERS.isdisjoint(found.words)
    return found
