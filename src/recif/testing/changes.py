"""Compares two runs of a suite, test by test."""

from __future__ import annotations

import re
from dataclasses import dataclass

from recif.core.results import SuiteReport


@dataclass(frozen=True)
class SuiteChange:
    regressed: list[str]
    """Passed before and fail now, or are files that no longer load."""
    new_failures: list[str]
    gone: list[str]
    """Ran before, and are now missing or skipped."""
    added: list[str]
    """Pass now, and did not exist before."""

    @property
    def broken(self) -> list[str]:
        return [*self.regressed, *self.new_failures]


def failing(report: SuiteReport) -> set[str]:
    """Returns the tests that failed or could not run, and the files that could not be loaded."""
    return {test for test, outcome in report.outcomes.items() if outcome in ("failed", "error")} | {
        *report.load_errors
    }


def is_within(file: str, places: set[str]) -> bool:
    """Tells whether a file is one of these files or packages, or inside one."""
    return any(place in (file, ".") or file.startswith(f"{place}/") for place in places)


def compare(before: SuiteReport, after: SuiteReport) -> SuiteChange:
    old, new, failed = before.outcomes, after.outcomes, failing(after)
    unloaded, was_unloaded = set(after.load_errors), set(before.load_errors)
    fresh = [test for test in new if test not in old]
    gone = [
        test
        for test, outcome in old.items()
        if outcome != "skipped" and new.get(test, "skipped") == "skipped"
        if not is_within(before.files[test], unloaded)
    ]
    files = set(after.files.values())
    gone += [place for place in was_unloaded - unloaded if not any(is_within(f, {place}) for f in files)]
    return SuiteChange(
        regressed=sorted([*(test for test in failed if old.get(test) == "passed"), *unloaded - was_unloaded]),
        new_failures=[t for t in fresh if t in failed and not is_within(after.files[t], was_unloaded)],
        gone=gone,
        added=[test for test in fresh if new[test] == "passed"],
    )


def name_parts(test: str) -> list[str]:
    """Returns the names in a test's id after its file, less any parameters: its class, then its own."""
    name = re.sub(r"\[.*\]$| \(line \d+\)$", "", test.partition("::")[2] or test)
    return [part for part in re.split(r"::| > |/", name) if part] or [test]
