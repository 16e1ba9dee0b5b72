"""Reads which tests failed from the output of pytest, unittest, Go, Cargo, TAP or Jest."""

from __future__ import annotations

import re

_FAILING_TEST = re.compile(
    r"(?m)^\s*(?:(?:FAILED|ERROR) ([^\s(]\S*)|(?:FAIL|ERROR): (.+)|--- FAIL: (\S+)|test (\S+) \.\.\. FAILED"
    r"|not ok \d+ - (.+)|[●✖] (?!failing tests:)(.+?)(?: \([\d.]+m?s\))?$)"
)
_WORKTREE = re.compile(r"/\S*/check-\d+/")
_CUT_SHORT = re.compile(r"errors? during collection|stopping after \d+ failure|\[build failed\]")
_MOST_SHOWN = 50
"""Beyond this, some names may have been clipped from the output."""


def failing_tests(output: str) -> set[str]:
    return {"".join(groups).strip() for groups in _FAILING_TEST.findall(_WORKTREE.sub("", output))}


def newly_failing(before: str, after: str) -> list[str] | None:
    """Compares two failed runs. None if the second is no worse, or the first does not list all that failed.

    An empty list means that the tests ran before and no longer do.
    """
    old, new = failing_tests(before), failing_tests(after)
    if not 0 < len(old) <= _MOST_SHOWN or _CUT_SHORT.search(before):
        return None
    return sorted(new - old) if new - old or not new or _CUT_SHORT.search(after) else None
