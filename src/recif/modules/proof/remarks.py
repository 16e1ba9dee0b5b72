"""Finds what a reader should know of a change to tests: edits, new names, and silenced linters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from recif.core.formats.text import listing
from recif.core.translation import stored
from recif.kernel.hooks import Work
from recif.modules.proof.renames import changed_lines
from recif.modules.proof.survey import BeforeAndAfter
from recif.workspace.repository import Repository
from recif.workspace.test_files import SortedChange

_SUPPRESSION = re.compile(
    r"(#|//|/\*)\s*(noqa|nosec|nolint|(ruff|flake8): noqa|(type|pyright|ty): ?ignore|mypy: (ignore|disable)"
    r"|pylint: ?(disable|skip)|pragma: no cover|fmt: (off|skip)|@ts-(ignore|nocheck|expect-error)"
    r"|eslint-disable|(biome|prettier)-ignore|(istanbul|c8|v8) ignore|rubocop:disable|shellcheck disable)"
    r"|#!?\[(allow|expect)\(|@Suppress(Warnings)?\(",
    re.IGNORECASE,
)


def remarks(
    repository: Repository, work: Work, change: SortedChange, runs: Sequence[BeforeAndAfter]
) -> tuple[list[str], list[str]]:
    """Returns the caveats, and the files that gained a suppression comment."""
    silenced, shortened = Counter[str](), set()
    for path, sign, text in changed_lines(repository, work):
        if _SUPPRESSION.search(text) and not path.endswith((".md", ".rst", ".txt")):
            silenced[path] += 1 if sign == "+" else -1
        if sign == "-" and not re.match(r"(from|import|use) ", text):
            shortened.add(path)
    reported = {file for run in runs for file in run.old.files.values()}
    tests = [path for path in change.edited if path in reported and path in shortened]
    others = [path for path in change.edited if path not in reported]
    caveats = [stored("Existing tests were edited: {tests}.", tests=listing(tests))] if tests else []
    caveats += (
        [stored("Files that the checks depend on were changed: {files}.", files=listing(others))]
        if others
        else []
    )
    for run in runs:
        if run.change.gone:
            added = (
                " " + stored("New tests: {tests}.", tests=listing(run.change.added))
                if run.change.added
                else ""
            )
            caveats.append(
                stored("These tests no longer run under that name: {tests}.", tests=listing(run.change.gone))
                + added
            )
        if {run.old.state, run.new.state} & {"unknown"} or run.new.state == "incomplete":
            detail = run.new.detail or run.old.detail
            caveats.append(
                stored(
                    "The results of `{command}` are unknown, test by test. {detail}",
                    command=run.check.command,
                    detail=detail,
                )
            )
    return list(dict.fromkeys(caveats)), sorted(+silenced)
