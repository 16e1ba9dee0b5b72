"""Tells a test that was only renamed or moved from one that is gone."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from recif.kernel.hooks import Work
from recif.modules.proof.survey import BeforeAndAfter
from recif.testing.changes import name_parts
from recif.workspace.repository import Repository

_DECLARES = re.compile(
    r"\b(def|class|fn|mod|func|void|fun) |\b(it|test|describe|suite|context|Run)\b[\w.]*\("
)


def changed_lines(repository: Repository, work: Work) -> Iterator[tuple[str, str, str]]:
    """Yields each line that the work adds or removes: its file, + or -, and its text."""
    path, in_header = "", False
    patch = repository.git("diff-tree", "-r", "-U0", "--no-renames", work.base, work.commit)
    for line in patch.split("\n"):
        in_header = line.startswith("diff --git ") or (in_header and not line.startswith("@@"))
        if in_header and line.startswith(("--- a/", "+++ b/")):
            path = line[6:].rstrip("\t")
        elif not in_header and line.startswith(("+", "-")) and line[1:].strip():
            yield path, line[0], line[1:].strip()


def renamed(repository: Repository, work: Work, run: BeforeAndAfter, cleared: Collection[str]) -> set[str]:
    """Returns the tests that are gone only in name.

    Each has a new, passing test in its place, and its file lost no line but those with its name. One that
    did not pass before must be among the `cleared`, which pass on the work as they were.
    """
    lines = list(changed_lines(repository, work))
    added = {text for _, sign, text in lines if sign == "+"}
    names: dict[str, set[str]] = defaultdict(set)
    for test in run.change.gone:
        names[run.old.files.get(test, "")].update(word for part in name_parts(test) for word in _words(part))
    rewritten = {
        path
        for path, sign, text in lines
        if sign == "-" and text not in added and not (_DECLARES.search(text) and names[path] & _words(text))
    }
    free: dict[str, set[str]] = defaultdict(set)
    for test in run.change.added:
        for place in (run.new.files[test], name_parts(test)[-1]):
            free[place].add(test)
    found = set()
    for test in run.change.gone:
        file = run.old.files.get(test, "")
        is_sound = test not in run.new.outcomes and (
            run.old.outcomes.get(test) == "passed" or test in cleared
        )
        heirs = free[name_parts(test)[-1]] or free[file]
        if is_sound and heirs and file and file not in rewritten:
            heir = heirs.pop()
            for place in (run.new.files[heir], name_parts(heir)[-1]):
                free[place].discard(heir)
            found.add(test)
    return found


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
