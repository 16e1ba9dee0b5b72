"""Merges the reports of one command's runners, under ids that are the same in every worktree."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path

from recif.core.results import Outcome, SuiteReport, SuiteState

MOST_TESTS = 500_000
MOST_BYTES = 200_000_000

# Where a test is reported twice, the later in this list stands.
_OUTCOMES: tuple[Outcome, ...] = ("skipped", "passed", "error", "failed")
_RANKS = {outcome: rank for rank, outcome in enumerate(_OUTCOMES)}
_ADDRESS = re.compile(r"(?<= at 0x)[0-9a-f]{6,}|(?<=[\w;]@)[0-9a-f]{6,8}\b(?!\.)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_ERROR_LINES, _ERROR_SIZE = 12, 1500


class Unreadable(Exception):
    """A report is damaged or huge."""


class Tally:
    def __init__(self, worktree: Path) -> None:
        self.runners: set[str] = set()
        self.unfinished: set[str] = set()
        self._real = os.path.realpath(worktree)
        self._tops = sorted({self._real, str(worktree)}, key=len, reverse=True)
        self._outcomes: dict[str, Outcome] = {}
        self._files: dict[str, str] = {}
        self._load_errors: dict[str, str] = {}
        self._bytes = 0
        self.relative = cache(self._relative)

    def _relative(self, path: str) -> str:
        """A path from the top of the worktree, or "" if it is outside."""
        relative = os.path.relpath(os.path.realpath(os.path.join(self._real, path)), self._real)
        return "" if not path or relative.partition("/")[0] == ".." else relative

    def _portable(self, text: str) -> str:
        for top in self._tops:
            if top in text:
                text = text.replace(f"file://{top}/", "").replace(f"{top}/", "").replace(top, ".")
        return text

    def open(self, report: Path, runner: str) -> None:
        """Counts a report that is about to be read."""
        self.runners.add(runner)
        if not report.is_file():
            raise Unreadable(f"The report of {runner} is not a plain file.")
        self._bytes += report.stat().st_size
        if self._bytes > MOST_BYTES:
            raise Unreadable(f"The report of {runner} is larger than {MOST_BYTES // 10**6} MB.")

    def add(self, path: str, name: str, outcome: Outcome) -> None:
        file, name = self.relative(path), self._portable(name)
        if "@" in name or "0x" in name:
            name = _ADDRESS.sub("", name)
        test = f"{file}::{name}" if file else name
        rank = max(_RANKS[outcome], _RANKS[self._outcomes.get(test, "skipped")])
        self._outcomes[test], self._files[test] = _OUTCOMES[rank], file
        if len(self._outcomes) > MOST_TESTS:
            raise Unreadable(f"More than {MOST_TESTS:,} tests were reported.")

    def add_load_error(self, path: str, reason: str) -> None:
        lines = [line for line in self._portable(_COLOUR.sub("", reason)).splitlines() if line.strip()]
        place = self.relative(path) or os.path.basename(path)
        self._load_errors.setdefault(place, "\n".join(lines[:_ERROR_LINES])[:_ERROR_SIZE])

    def report(self) -> SuiteReport:
        state: SuiteState = "incomplete" if self.unfinished else "complete" if self.runners else "none"
        detail = " ".join(f"{runner} started and did not finish." for runner in sorted(self.unfinished))
        return SuiteReport(
            state, sorted(self.runners), self._outcomes, self._files, self._load_errors, detail
        )
