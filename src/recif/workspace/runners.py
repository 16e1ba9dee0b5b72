"""What decides how a project's tests run, and a commit in which all of that is as it was."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from recif.workspace.commands import is_test_file
from recif.workspace.listing import section
from recif.workspace.repository import Repository

_RUNNER_FILE = re.compile(
    r"conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|noxfile\.py|(site|user)customize\.py|(pytest|unittest)\.py"
    r"|(GNUm|M|m)akefile|\w+\.mk|[Jj]ustfile|\.npmrc|\.mocharc\.\w+|(jest|vitest|playwright|ava)\.(config|setup)\.\w+"
)
_RUNNER_SECTIONS: dict[str, list[tuple[str, ...]]] = {
    "package.json": [("scripts",), ("jest",), ("mocha",), ("ava",)],
    "pyproject.toml": [("tool", "pytest"), ("tool", "coverage"), ("tool", "tox")],
    "Cargo.toml": [("test",), ("package", "autotests"), ("lib", "test"), ("lib", "doctest")],
}
_FAILING_TEST = re.compile(
    r"(?m)^\s*(?:(?:FAILED|ERROR) (\S+)|(?:FAIL|ERROR): (.+)|--- FAIL: (\S+)|test (\S+) \.\.\. FAILED"
    r"|not ok \d+ - (.+)|[●✖] (.+?)(?: \([\d.]+m?s\))?$)"
)


def failing_tests(output: str) -> set[str]:
    """The tests that pytest, unittest, Go, Cargo, TAP or Jest says have failed."""
    return {"".join(groups).strip() for groups in _FAILING_TEST.findall(output)}


@dataclass(frozen=True)
class Originals:
    paths: list[str]
    """The tests and runner settings that were changed."""
    commit: str
    """The work, with those put back."""


def _with_old_sections(name: str, old: str, new: str) -> str | None:
    """A manifest keeps its new dependencies. None if its runner sections did not change."""
    import tomlkit

    codec: Any = json if name.endswith(".json") else tomlkit
    with suppress(ValueError, TypeError, AttributeError):
        before, after, changed = codec.loads(old) if old else {}, codec.loads(new), False
        for *tables, key in _RUNNER_SECTIONS[name]:
            was = section(before, *tables).get(key)
            if was != section(after, *tables).get(key):
                table: MutableMapping[str, Any] = after
                for part in tables:
                    table = table.setdefault(part, {})
                table.pop(key, None)
                table.update({} if was is None else {key: was})
                changed = True
        return str(codec.dumps(after)) if changed else None
    return old or None


def originals(repository: Repository, base: str, commit: str) -> Originals | None:
    """None if the work leaves the existing tests and their runner alone. New tests are welcome."""
    restored, added_tests, added_runners, rewritten = list[str](), list[str](), list[str](), {}
    for change in repository.changes(base, commit):
        path, name = change.path, posixpath.basename(change.path)
        if name in _RUNNER_SECTIONS and change.status != "D":
            old, new = (repository.read(side, path) or "" for side in (base, commit))
            if (old or name != "package.json") and (text := _with_old_sections(name, old, new)) is not None:
                rewritten[path] = text
        elif _RUNNER_FILE.fullmatch(name) or name in _RUNNER_SECTIONS:
            (added_runners if change.status == "A" else restored).append(path)
        elif is_test_file(path):
            (added_tests if change.status == "A" else restored).append(path)
    paths = sorted([*restored, *rewritten, *added_runners])
    if not paths or not (restored or _had_tests(repository, base, list(rewritten))):
        return None
    message = "Put the tests and their runner back"
    # New tests may need the new runner settings, such as a fixture, so they leave together.
    undone = [*restored, *added_runners, *(added_tests if added_runners else [])]
    return Originals(
        paths, repository.with_texts(repository.restore(commit, base, undone, message), rewritten, message)
    )


def _had_tests(repository: Repository, base: str, manifests: list[str]) -> bool:
    """A project's first test command weakens nothing."""
    scripted = any(
        re.search(r'"test"\s*:\s*"(?!echo)', repository.read(base, path) or "") for path in manifests
    )
    return scripted or any(map(is_test_file, repository.files(base)))
