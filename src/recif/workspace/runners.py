"""What decides how a project's tests run, and a commit in which all of that is as it was."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass

from recif.workspace import mixed_files
from recif.workspace.commands import is_test_file, named_files
from recif.workspace.listing import Listing, section
from recif.workspace.repository import Change, Repository

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_RUNNER_FILE = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|(site|user)customize\.py"
    r"|(pytest|unittest)(\.py|/__(main|init)__\.py)|(GNUm|M|m)akefile|\w+\.mk|[Jj]ustfile|\.npmrc"
    r"|\.mocharc\.\w+|(jest|vite|vitest|playwright|ava)\.(config|setup)\.\w+|\.cargo/config(\.toml)?)$"
)
_MAY_RUN_TESTS = re.compile(r"(?i)test|check|verify")


@dataclass(frozen=True)
class Originals:
    paths: list[str]
    """The tests and runner settings that were changed."""
    commit: str
    """The work, with those put back."""


def _is_called_by_a_runner(base: Listing, path: str) -> bool:
    """Such as the check.sh of `make test`. Its name must say so, or it may be the program under test."""
    folder, name = posixpath.split(path)
    for place in base.inside(folder).upwards() if _MAY_RUN_TESTS.search(name) else []:
        recipes = re.findall(r"(?m)^\t[@+-]*(.+)", "\n".join(map(place.text, MAKEFILES)))
        scripts = map(str, section(place.table("package.json"), "scripts").values())
        if any(path in named_files(command, place.folder) for command in (*recipes, *scripts)):
            return True
    return False


def _decides_tests(base: Listing, change: Change) -> bool:
    path = change.path
    if change.status != "A":
        return bool(_RUNNER_FILE.search(path)) or is_test_file(path) or _is_called_by_a_runner(base, path)
    folder, name = posixpath.split(path)
    if name in MAKEFILES and base.inside(folder).names.intersection(MAKEFILES):
        return True
    # A project's first test settings weaken nothing.
    return bool(_RUNNER_FILE.search(path)) and any(map(is_test_file, base.files))


def originals(
    repository: Repository, base: str, commit: str, named: Collection[str] = ()
) -> Originals | None:
    """None if the work leaves the existing tests and their runner alone.

    New tests may need the new fixtures or helpers, so they are left out of the commit, unless `named`.
    """
    before, changes = Listing(repository, base), repository.changes(base, commit)
    restored = [change.path for change in changes if _decides_tests(before, change)]
    rewritten = {
        change.path: text
        for change in changes
        if change.status != "D" and change.path not in restored
        if (text := mixed_files.with_old_tests(before, commit, change.path)) is not None
    }
    if not (paths := sorted([*restored, *rewritten])):
        return None
    if any(map(is_test_file, before.files)):
        added = {change.path for change in changes if change.status == "A" and is_test_file(change.path)}
        restored += added.difference(named)
    message = "Put the tests and their runner back"
    undone = repository.restore(commit, base, restored, message)
    return Originals(paths, repository.with_texts(undone, rewritten, message) if rewritten else undone)
