"""Where Maven and Gradle leave their reports, and how they say that a file did not compile."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from recif.testing.tally import Tally

_REPORTS = {
    "target": ("maven", ("surefire-reports/TEST-*.xml", "failsafe-reports/TEST-*.xml")),
    "build": ("gradle", ("test-results/**/TEST-*.xml",)),
}
_COMPILER_ERRORS = {
    "maven": re.compile(r"(?m)^\[ERROR\] (?:file://)?(/.+?\.(?:java|kt|scala|groovy)): ?[\[(]?\d.*"),
    "gradle": re.compile(r"(?m)^(?:e: (?:file://)?|(?=.*: error: ))(/.+?\.(?:java|kt)): ?\(?\d.*"),
}
_FAILED_TO_COMPILE = {
    "maven": re.compile(r"Failed to execute goal .*(?i:compile)"),
    "gradle": re.compile(r"Execution failed for task '\S*:compile"),
}


def walk(worktree: Path) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files. It does not look inside installed packages or what a build made."""
    for folder, children, files in os.walk(worktree):
        yield folder, files
        is_output = os.path.basename(folder) in _REPORTS and "/src/" not in folder[len(str(worktree)) :]
        children[:] = [] if is_output else [n for n in children if n[0] != "." and n != "node_modules"]


def reports(worktree: Path) -> Iterator[tuple[Path, str]]:
    """Each XML report, with its runner."""
    for folder, _ in walk(worktree):
        runner, patterns = _REPORTS.get(os.path.basename(folder), ("", ()))
        for pattern in patterns:
            yield from ((file, runner) for file in Path(folder).glob(pattern))


def read_compiler_errors(output: str, tally: Tally) -> None:
    for runner, failure in _FAILED_TO_COMPILE.items():
        errors: dict[str, list[str]] = defaultdict(list)
        for error in _COMPILER_ERRORS[runner].finditer(output) if failure.search(output) else ():
            errors[error[1]].append(error[0])
        for path, lines in errors.items():
            if tally.relative(path):  # Else it comes from a build that a test started.
                tally.runners.add(runner)
                tally.add_load_error(path, "\n".join(dict.fromkeys(lines)))
