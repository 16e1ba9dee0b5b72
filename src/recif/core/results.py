"""What the test runners that one command started said about each test."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, get_args

Outcome = Literal["passed", "failed", "error", "skipped"]
"""A test that "failed" ran. One in "error" never did: its set-up, import or compilation failed."""
SuiteState = Literal["none", "complete", "incomplete", "unknown"]
"""No known runner started; all that started finished; one did not; or a report is damaged or huge."""

_VERSION = 1


@dataclass(frozen=True)
class SuiteReport:
    state: SuiteState = "none"
    runners: list[str] = field(default_factory=list)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By test id, which is the same in every worktree: `tests/test_m.py::test_two`."""
    files: dict[str, str] = field(default_factory=dict)
    """Each test's file, from the top of the repository. Empty where it cannot be told."""
    load_errors: dict[str, str] = field(default_factory=dict)
    """Why each of these files or packages could not be imported or compiled."""
    detail: str = ""
    """Why the state is "incomplete" or "unknown"."""

    def dumps(self) -> str:
        """JSON in which a file's name stands once for all its tests with one outcome."""
        groups: dict[tuple[str, bool, Outcome], list[str]] = defaultdict(list)
        for test, outcome in self.outcomes.items():
            file = self.files.get(test, "")
            groups[file, test.startswith(file), outcome].append(test.removeprefix(file))
        data = {
            "version": _VERSION,
            "state": self.state,
            "runners": self.runners,
            "tests": [[*group, names] for group, names in groups.items()],
            "load_errors": self.load_errors,
            "detail": self.detail,
        }
        return json.dumps(data, separators=(",", ":"))

    @classmethod
    def loads(cls, text: str | bytes) -> SuiteReport:
        """Reads what `dumps` wrote. Anything else gives a report whose state is "unknown"."""
        outcomes: dict[str, Outcome] = {}
        files: dict[str, str] = {}
        try:
            data = json.loads(text)
            for file, prefixed, outcome, names in data["tests"]:
                tests = [file + name for name in names] if prefixed else names
                outcomes.update(dict.fromkeys(tests, outcome))
                files.update(dict.fromkeys(tests, file))
            known = data["state"] in get_args(SuiteState) and {*outcomes.values()} <= {*get_args(Outcome)}
            if known and data["version"] == _VERSION:
                errors = dict(data["load_errors"])
                return cls(data["state"], list(data["runners"]), outcomes, files, errors, data["detail"])
        except (ValueError, TypeError, KeyError):
            pass
        return cls("unknown", detail="The stored test results are damaged, or from a newer Récif.")
