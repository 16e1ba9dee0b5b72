"""Sorts a change into tests and code, and makes the commits that cross old and new of each."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property

from recif.core.brief import Check
from recif.core.formats.manifests import declares_dependencies
from recif.workspace import inline_tests, mixed_files
from recif.workspace.commands import is_test_file, named_files
from recif.workspace.listing import Listing
from recif.workspace.repository import Change, Repository
from recif.workspace.scripts import MAKEFILES, Calls, calls_of

_RUNNER_FILE = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|(site|user)customize\.py"
    r"|(pytest|unittest)(\.py|/__(main|init)__\.py)|(GNUm|M|m)akefile|\w+\.mk|[Jj]ustfile|\.npmrc|bunfig\.toml"
    r"|\.mocharc\.\w+|(jest|vite|vitest|playwright|ava)\.(config|setup|workspace|projects)\.\w+"
    r"|\.cargo/config(\.toml)?|\.mvn/\w+\.config|mvnw|gradlew)$"
)
_LINTER_FILE = re.compile(
    r"(^|/)(\.?(ruff|clippy|rustfmt)\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc|pyrightconfig\.json|biome\.jsonc?"
    r"|[tj]sconfig[\w.-]*\.json|\.(eslint|prettier)(rc[\w.]*|ignore)|eslint\.config\.\w+|\.golangci\.\w+"
    r"|\.(git)?ignore)$"
)
_LINTER = re.compile(r"ruff|flake8|mypy|pylint|pyright|black|tsc|eslint|biome|prettier|clippy|golangci|lint")
_SUPPORT = re.compile(
    r"(?i)(^|[/_.-])(testing|fixtures?|golden|snapshots?|expected|mocks?|stubs|factories|cases|helpers?|support"
    r"|test[_-]?(data|utils?|lib|kit))([/_.-]|$)"
)
_CODE = re.compile(
    r"\.(py[ix]?|[cm]?[jt]sx?|vue|svelte|go|rs|java|kts?|scala|rb|php|cs|swift|[ch](pp)?|cc|sh)$"
)
_PROSE = (".md", ".rst", ".adoc")
_MOST_SEARCHES = 40


class SortedChange:
    """Knows which of a change's files are tests, their helpers, their data or the settings of checks.

    `reported` has the files in which runners found tests. A file that only its use by tests would count,
    such as a table of data, does not count if the goal names it.
    """

    def __init__(
        self,
        repository: Repository,
        base: str,
        commit: str,
        checks: Sequence[Check] = (),
        reported: Collection[str] = (),
        goal: str = "",
    ) -> None:
        self._repository, self._checks, self._reported, self._goal = repository, checks, reported, goal
        self._old, self._new = Listing(repository, base), Listing(repository, commit)
        self._changes = repository.changes(base, commit)
        self._searches = 0

    @cached_property
    def _calls(self) -> list[Calls]:
        return [calls_of(check, self._old, self._goal) for check in self._checks]

    @cached_property
    def _had_tests(self) -> bool:
        return any(path in self._reported or is_test_file(path) for path in self._old.files)

    @cached_property
    def _lints(self) -> bool:
        return any(_LINTER.search(word) for calls in self._calls for word in calls.words)

    def _side(self, change: Change) -> Listing:
        return self._new if change.status == "A" else self._old

    def _is_test(self, change: Change) -> bool:
        path = change.path
        return is_test_file(path) or (
            path in self._reported and not inline_tests.holds_code(path, self._side(change).text(path))
        )

    def _is_setting(self, change: Change) -> bool:
        path, (folder, name) = change.path, posixpath.split(change.path)
        if _LINTER_FILE.search(path):
            return self._lints
        if change.status != "A":
            return bool(_RUNNER_FILE.search(path)) or any(path in calls.scripts for calls in self._calls)
        if name in MAKEFILES and self._old.inside(folder).names.intersection(MAKEFILES):
            return True
        return (
            bool(_RUNNER_FILE.search(path)) and self._had_tests
        )  # A project's first settings weaken nothing.

    def _supports_tests(self, change: Change) -> bool:
        """Tells whether it looks like a helper or like data, and tests use it while the program does not."""
        path, side, (folder, name) = change.path, self._side(change), posixpath.split(change.path)
        stem, named_so = re.escape(name.partition(".")[0]), bool(_SUPPORT.search(path))
        if name in self._goal or declares_dependencies(path) or not stem or path in self._reported:
            return False
        if _CODE.search(name):
            is_table = name.endswith(".py") and not re.search(
                r"(?m)^(async def|def|class|from) ", side.text(path)
            )
            tested = any(
                re.search(rf"(test_{stem}|{stem}[._](test|spec))\.", each) for each in self._reported
            )
            if tested or name.startswith("_") or not (named_so or is_table):
                return False
            mention = rf"(import|from|require|mod|use|include).*\b{stem}\b"
        elif name.endswith(_PROSE) and not named_so:
            return False
        else:
            parent = re.escape(posixpath.basename(folder))
            mention = re.escape(name) + (f"|[\"'/]{parent}[\"'/]" if parent and not named_so else "")
        users = [user for user in self._users(mention, side) if user != path and _CODE.search(user)]
        by_tests = [user for user in users if user in self._reported or is_test_file(user)]
        by_program = [user for user in users if user not in by_tests and not _SUPPORT.search(user)]
        if by_program or named_so:
            return not by_program and bool(by_tests or not _CODE.search(name))
        if change.status == "A":  # If only old tests ask for it, it is what they were waiting for.
            by_tests = [user for user in by_tests if user in self._paths]
        return any(self._uses_program(user, path, side) for user in by_tests)

    def _uses_program(self, test: str, data: str, side: Listing) -> bool:
        """Tells whether a test names any of the program's code. If not, the data is what it tests."""
        words = set(re.findall(r"\w+", side.text(test)))
        code = (path for path in side.files if path != data and _CODE.search(path) and not is_test_file(path))
        return test.endswith(".go") or any(words.intersection(re.split(r"[/.]", path)[:-1]) for path in code)

    def _users(self, pattern: str, side: Listing) -> list[str]:
        self._searches += 1
        if self._searches > _MOST_SEARCHES:
            return []
        found = self._repository.git.maybe("grep", "-zlIE", "-e", pattern.replace("\\-", "-"), side.commit)
        return [each.partition(":")[2] for each in (found or "").split("\0") if each]

    def _tests_among(self, changes: Iterable[Change]) -> list[Change]:
        return [
            change
            for change in changes
            if self._is_test(change) or ((self._reported or self._had_tests) and self._supports_tests(change))
        ]

    @cached_property
    def _old_tests(self) -> list[Change]:
        return self._tests_among(change for change in self._changes if change.status != "A")

    @cached_property
    def tests(self) -> list[Change]:
        """The changes to tests, their helpers and their data."""
        return self._old_tests + self._tests_among(change for change in self._changes if change.status == "A")

    @cached_property
    def settings(self) -> list[Change]:
        return [change for change in self._changes if self._is_setting(change)]

    @cached_property
    def _mixed(self) -> list[Change]:
        whole = {change.path for change in (*self._old_tests, *self.settings)}
        return [change for change in self._changes if change.path not in whole and change.status != "D"]

    def _has_inline_tests(self, change: Change) -> bool:
        return change.status != "A" and (change.path in self._reported or change.path.endswith(".rs"))

    @cached_property
    def _with_old_tests(self) -> dict[str, str]:
        texts = {}
        for change in self._mixed:
            path = change.path
            if self._has_inline_tests(change):
                new = self._new.text(path)
                if (text := inline_tests.with_tests_from(path, self._old.text(path), new)) != new:
                    texts[path] = text
            elif mixed_files.holds_settings(path):
                has_checks = self._had_tests or self._lints
                if (
                    old := mixed_files.with_old_settings(self._old, self._new.commit, path, has_checks)
                ) is not None:
                    texts[path] = old
        return texts

    @property
    def _paths(self) -> list[str]:
        return [change.path for change in self._changes]

    @cached_property
    def edited(self) -> list[str]:
        """The existing tests, helpers and data that were changed, and the settings."""
        return sorted(
            {*(change.path for change in (*self._old_tests, *self.settings)), *self._with_old_tests}
        )

    def with_old_tests(self) -> str:
        """Makes a commit of the work with all that is `edited` put back.

        New tests may need the new helpers, so they are left out too, unless a check names them.
        """
        restored = [path for path in self.edited if path not in self._with_old_tests]
        added = {change.path for change in self.tests if change.status == "A" and self._had_tests}
        message, repository = "Put the tests and their runner back", self._repository
        commit = repository.restore(
            self._new.commit, self._old.commit, [*restored, *added - self._named], message
        )
        return (
            repository.with_texts(commit, self._with_old_tests, message) if self._with_old_tests else commit
        )

    @cached_property
    def _named(self) -> set[str]:
        return {path for check in self._checks for path in named_files(check.command, check.folder)}

    def with_old_code(self) -> str:
        """Makes a commit of the base with the work's tests, and the settings and packages they may need."""
        carried = {change.path for change in (*self.tests, *self.settings)}
        carried |= {path for path in self._paths if path in self._named and re.search("test|check", path)}
        texts = {
            change.path: text
            for change in filter(self._has_inline_tests, self._mixed)
            if (old := self._old.text(change.path))
            != (text := inline_tests.with_tests_from(change.path, self._new.text(change.path), old))
        }
        manifests = set(filter(declares_dependencies, self._paths))
        if (carried or texts) and set(self._paths) - carried - manifests:
            carried |= manifests
        carried |= {
            path for path in self._with_old_tests if path not in texts and declares_dependencies(path)
        }
        message, commit = "Take the new tests to the old code", self._old.commit
        if carried:
            commit = self._repository.restore(commit, self._new.commit, sorted(carried), message)
        return self._repository.with_texts(commit, texts, message) if texts else commit
