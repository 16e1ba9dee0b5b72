"""Makes tasks from a repository's recent commits whose tests fail before the change and pass after it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from recif.app.options import Options
from recif.app.project import Project
from recif.app.run import runs
from recif.app.settings import resolve
from recif.app.trials.scoring import Scorer
from recif.app.trials.scratch import ScratchProject, held
from recif.app.trials.tasks import CommitTask, Expectation
from recif.core.errors import InputError
from recif.core.formats.text import counted, digest, headline
from recif.core.model import Record
from recif.core.results import SuiteReport
from recif.core.system.files import read_json, write_atomic
from recif.core.system.places import state_home
from recif.kernel.folder import RunFolder
from recif.workspace.commands import is_test_file
from recif.workspace.repository import Repository

_COMMITS_READ = 1000
_TRIES_FOR_EACH_TASK = 5
_TRAILER = re.compile(r"(?im)^([\w-]+-by:|change-id:|pr-url:|\(cherry picked from commit) .*\n?")


@dataclass(frozen=True)
class Candidate:
    commit: str
    parent: str
    message: str
    tests: list[str]
    """The test files that it adds, changes or deletes."""

    @property
    def name(self) -> str:
        return f"{self.commit[:8]} {headline(self.message, 40)}"


class _Finding(Record):
    """What a commit's tests showed. It is kept, so that a comparison goes on with the same tasks."""

    version: int = 1
    task: CommitTask | None = None
    problem: str = ""


def candidates(repository: Repository, head: str) -> Iterator[Candidate]:
    """The commits that change both tests and something else, newest first."""
    for entry in repository.git.paths("log", "--no-merges", f"-{_COMMITS_READ}", "--format=%H %P%n%B", head):
        ids, _, message = entry.encode(errors="replace").decode().partition("\n")
        commit, *parents = ids.split()
        changes = repository.changes(parents[0], commit) if parents else []
        tests = [change for change in changes if is_test_file(change.path)]
        message = _TRAILER.sub("", message).strip()
        if message and len(tests) < len(changes) and any(change.status != "D" for change in tests):
            yield Candidate(commit, parents[0], message, [change.path for change in tests])


def _expected(before: SuiteReport, after: SuiteReport) -> tuple[list[str], bool]:
    """The tests that a solution must pass, and whether any of them needs the change.

    One that was not seen before, though all loaded, may have a name that differs in each run.
    """
    passed = [test for test, outcome in after.outcomes.items() if outcome == "passed"]
    if not before.load_errors.keys() - after.load_errors.keys():
        passed = [test for test in passed if test in before.outcomes]
    return passed, any(before.outcomes.get(test) not in ("passed", "skipped") for test in passed)


async def _try(candidate: Candidate, scratch: ScratchProject, options: Options) -> _Finding:
    charter = runs.preview(candidate.message, scratch.options({**options, "base": candidate.parent}))
    expectations, needs_change = [], False
    async with Scorer(RunFolder(scratch.root, charter.run), charter) as scorer:
        unsolved = scorer.repository.restore(candidate.parent, candidate.commit, candidate.tests, "New tests")
        for check in charter.brief.checks:
            after, results = await scorer.run(check, candidate.commit)
            if results.state == "complete" and "passed" in results.outcomes.values():
                tests, differs = _expected((await scorer.run(check, unsolved))[1], results)
                expectations += [Expectation(check=check, tests=tests)] if tests else []
            elif results.state == "none" and after.exit_code == 0:
                differs = (await scorer.run(check, unsolved))[0].exit_code not in (0, None)
                expectations.append(Expectation(check=check))
            else:
                differs = False
            needs_change |= differs
    if not charter.brief.checks:
        return _Finding(problem="no test command was found")
    if not needs_change:
        return _Finding(problem="no test needs its change" if expectations else "its tests do not pass here")
    task = CommitTask(
        name=candidate.name,
        goal=candidate.message,
        base=candidate.parent,
        hidden=[each.check.command for each in expectations],
        commit=candidate.commit,
        test_files=candidate.tests,
        expectations=expectations,
    )
    return _Finding(task=task)


async def tasks_from_history(
    project: Project, wanted: int, options: Options, say: Callable[[str], None], fresh: bool = False
) -> list[CommitTask]:
    """At most `wanted` tasks. `say` is told of each commit that is tried; `fresh` tries them all again."""
    if not (head := project.repository.resolve("HEAD")):
        raise InputError("This repository has no commits to make tasks from.", "Give a file of tasks.")
    config, _ = resolve(project.root, Path(options.get("project_dir") or project.root), options)
    folder = state_home() / "trials" / f"history-{digest(project.root)}"
    scratch, tasks = ScratchProject(project, folder / "project"), []
    problems: Counter[str] = Counter()
    with held(folder, "This repository's history is already being read."), scratch.imported():
        try:
            scratch.prepare(head)
            scratch.reveal_history()
            for candidate in candidates(project.repository, head):
                file = folder / f"{digest(candidate.commit, config.checks, config.setup, config.junit)}.json"
                if fresh or not read_json(file):
                    write_atomic(file, (await _try(candidate, scratch, options)).model_dump_json())
                finding = _Finding.model_validate(read_json(file))
                say(f"{candidate.name}: {'a task' if finding.task else f'left out, {finding.problem}'}")
                tasks += [finding.task] if finding.task else []
                problems.update([] if finding.task else [finding.problem])
                if len(tasks) == wanted or problems.total() >= _TRIES_FOR_EACH_TASK * (wanted + 1):
                    break
        finally:
            scratch.remove()  # Its worktrees hold the solutions.
    if not tasks:
        found = "; ".join(f"{counted(count, 'commit')}: {problem}" for problem, count in problems.items())
        raise InputError(
            f"No recent commit makes a task ({found or 'none changes both tests and code'}).",
            "Set `setup` and `checks` if the tests need them, then add --fresh; or give a file of tasks.",
        )
    return tasks
