"""Runs a task's hidden checks on what an attempt left."""

from __future__ import annotations

from typing import Self

from recif.app.trials.tasks import CommitTask, Expectation, TrialTask
from recif.core.brief import Charter, Check
from recif.core.events import CheckRan
from recif.core.formats.text import counted, headline
from recif.core.results import SuiteReport
from recif.core.secrets.masking import Masker
from recif.executors.local import LocalExecutor
from recif.kernel.checks import run_check
from recif.kernel.folder import RunFolder
from recif.workspace.repository import Repository


class Scorer:
    """Runs checks as the run of `charter` would, outside its journal."""

    def __init__(self, folder: RunFolder, charter: Charter) -> None:
        self.repository, self._config = Repository.find(folder.project), charter.config
        self._executor = LocalExecutor(self.repository, folder, charter)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._executor.stop()
        await self._executor.close()

    async def run(self, check: Check, commit: str) -> tuple[CheckRan, SuiteReport]:
        return await run_check(self._executor.command, check, commit, self._config, lambda _: False)

    async def first_failure(self, task: TrialTask, commit: str) -> str:
        """The first hidden check that fails on this commit, and how. Empty if all pass."""
        expectations = [Expectation(check=Check(command=command)) for command in task.hidden]
        if isinstance(task, CommitTask):
            expectations = task.expectations
            commit = self.repository.restore(commit, task.commit, task.test_files, "Hidden tests")
        elif task.files:
            commit = self.repository.with_texts(commit, task.files, "Hidden files")
        for expected in expectations:
            if problem := _problem(expected, *await self.run(expected.check, commit)):
                return Masker().text(problem)
        return ""


def _problem(expected: Expectation, done: CheckRan, results: SuiteReport) -> str:
    if expected.tests and results.state == "complete":
        failed = [test for test in expected.tests if results.outcomes.get(test) != "passed"]
        return f"{counted(len(failed), 'hidden test')} did not pass: {failed[0]}" if failed else ""
    if not expected.tests and done.exit_code == 0:
        return ""
    last_words = [results.detail] if results.detail else done.output.splitlines()[-1:]
    return " ".join([f"`{headline(expected.check.command)}` failed.", *last_words])
