"""Reads the JUnit XML that a command wrote: Maven's, Gradle's, and any that a glob names."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from xml.parsers import expat

from recif.core.results import Outcome
from recif.testing import jvm
from recif.testing.tally import Tally, Unreadable

_NOT_SOURCE = {".class", ".pyc", ".xml", ".txt", ".json", ".md", ".html", ".snap", ".properties"}
_WHOLE_CLASS = ("", "initializationError", "classMethod")
"""What JVM runners call the failure of a class's set-up."""
_NOT_LOADED = "(unhandled error)"
"""What bun calls the failure of a file's import."""


class JUnitFiles:
    def __init__(self, worktree: Path, globs: Sequence[str]) -> None:
        self._worktree, self._globs = worktree, globs
        self._stale: set[tuple[Path, int]] = set()
        self._sources = _Sources(worktree)

    def _find(self) -> dict[tuple[Path, int], str]:
        """The runner of each report, by its path and the time at which it last changed."""
        globs = (os.path.normpath(glob).lstrip("/") for glob in self._globs)
        named = {file: "junit" for glob in globs for file in self._worktree.glob(glob) if not file.is_dir()}
        found = named | dict(jvm.reports(self._worktree))
        return {(file, file.lstat().st_ctime_ns): runner for file, runner in found.items()}

    def note_stale(self) -> None:
        self._stale = set(self._find())

    def read(self, tally: Tally) -> None:
        """Adds the reports that are new."""
        for (file, changed), runner in sorted(self._find().items()):
            if (file, changed) not in self._stale:
                self.read_file(file, runner, file.parent, tally)

    def read_file(self, file: Path, runner: str, folder: Path, tally: Tally) -> None:
        """The paths in it start at `folder`, or above."""
        tally.open(file, runner)
        try:
            _Reader(runner, partial(self._sources.find, near=folder), tally).read(file)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise Unreadable(f"{tally.relative(str(file)) or file.name} is damaged: {error}.") from None


class _Sources:
    """Finds the file that a report means by a path or by the name of a class."""

    def __init__(self, worktree: Path) -> None:
        self._worktree = worktree
        self.find = cache(self._find)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = defaultdict(list)
        for folder, files in jvm.walk(self._worktree):
            for stem, suffix in map(os.path.splitext, files):
                if suffix and suffix not in _NOT_SOURCE:
                    paths[stem].append(f"{folder}/{stem}{suffix}")
        return paths

    def _find(self, name: str, near: Path) -> str:
        places = [place for place in (near, *near.parents) if place.is_relative_to(self._worktree)]
        if path := next((place / name for place in places if os.path.isfile(place / name)), None):
            return str(path)
        parts = name.partition("$")[0].replace("\\", ".").split(".")
        # The last parts may be classes inside a module, as in tests.test_m.TestAdd.
        for module in ("/".join(parts[:count]) for count in range(len(parts), 0, -1)):
            named = self._by_stem.get(os.path.basename(module), [])
            fitting = [path for path in named if os.path.splitext(path)[0].endswith(f"/{module}")]
            if not fitting and module.count("/") == len(parts) - 1:
                fitting = named  # Kotlin and PHP need not mirror packages in folders.
            for place in places:
                if inside := [path for path in fitting if path.startswith(f"{place}/")]:
                    return inside[0] if len(inside) == 1 else ""
        return ""


class _Reader:
    """Takes every `testcase`, however deep, and keeps no text in memory."""

    def __init__(self, runner: str, find_source: Callable[[str], str], tally: Tally) -> None:
        self._runner, self._find_source, self._tally = runner, find_source, tally
        self._suites: list[dict[str, str]] = []
        self._case: dict[str, str] = {}
        self._marks: dict[str, str] = {}
        """The elements in the current case, with their messages."""
        self._seen: Counter[tuple[str, str]] = Counter()
        self._claims_failure = self._shows_failure = False

    def read(self, file: Path) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = self._refuse_entity
        with file.open("rb") as stream:
            parser.ParseFile(stream)
        if self._claims_failure and not self._shows_failure:
            raise ValueError("it counts failures, and names none")

    def _refuse_entity(self, *_: object) -> None:
        raise ValueError("it defines entities")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("testsuite", "testsuites"):
            self._suites.append(attributes)
            counts = attributes.get("failures", "") + attributes.get("errors", "")
            self._claims_failure |= bool(counts.strip("0"))
        elif not self._suites:
            raise ValueError("it is not JUnit XML")
        elif tag == "testcase":
            self._case, self._marks = attributes, {}
        else:
            self._marks[tag] = attributes.get("message", "")
            self._shows_failure |= tag.lower().endswith(("failure", "error"))

    def _end(self, tag: str) -> None:
        if tag in ("testsuite", "testsuites"):
            self._suites.pop()
        elif tag == "testcase":
            self._add(self._suites[-1], self._case)

    def _add(self, suite: dict[str, str], case: dict[str, str]) -> None:
        group, name = case.get("classname") or suite.get("name", ""), case.get("name", "")
        path = self._find_source(case.get("file") or suite.get("file") or group)
        if name == _NOT_LOADED and path:
            self._tally.add_load_error(path, self._marks.get("failure", ""))
            return
        if group and not path.endswith(group):
            name = f"{group}::{name}"
        self._seen[path, name] += 1
        twin = self._seen[path, name]
        self._tally.add(path, name if twin == 1 else f"{name} ({twin})", self._outcome())

    def _outcome(self) -> Outcome:
        case, marks = self._case, self._marks
        if marks.keys() & {"failure", "error"}:
            if case.get("name", "") in (*_WHOLE_CLASS, case.get("classname")):
                return "error"
            # To Maven, an error is any exception but an assertion's.
            return "failed" if "failure" in marks or self._runner == "maven" else "error"
        not_run = "skipped" in marks or case.get("status") in ("notrun", "skipped", "disabled")
        return "skipped" if not_run else "passed"
