"""Runs the checks on a piece of work with its changes to tests undone."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from recif.core.brief import Check
from recif.core.events import CheckRan
from recif.core.results import SuiteReport
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Work
from recif.modules.proof.survey import BeforeAndAfter, binding_checks, sort_change, was_narrowed
from recif.testing.changes import failing
from recif.workspace.commands import is_test_file, named_files
from recif.workspace.failures import failing_tests


@dataclass
class Originals:
    paths: list[str]
    """The tests and settings that were undone."""
    failed: list[CheckRan] = field(default_factory=list)
    """The runs that show a failure which the work hides."""
    passed: set[str] = field(default_factory=set)


async def try_originals(
    agent: Agent, work: Work, runs: Sequence[BeforeAndAfter], agreed: set[str]
) -> Originals:
    """Runs only the test files in question, if nothing else was undone. `agreed` files raise no question."""
    reports = await _baselines(agent) | {run.check: run.old for run in runs}
    change = await sort_change(agent, work, [*reports.values(), *(run.new for run in runs)])
    edited, fixed = await in_thread(lambda: change.edited), {file for run in runs for file in run.fixed_files}
    # A new test file can turn an old test green, by what it does when it is imported.
    added = (
        await in_thread(
            lambda: [each.path for each in change.tests if each.status == "A" and is_test_file(each.path)]
        )
        if fixed
        else []
    )
    found = Originals(edited or added)
    if not set(found.paths) - agreed:
        return found
    commit, afters = await in_thread(change.with_old_tests), {run.check: run.after for run in runs}
    existing = await in_thread(agent.run.repository.files, work.base)
    for check in await agent.checker.touched(binding_checks(agent), work.commit):
        files = set(reports.get(check, SuiteReport()).files.values())
        only = sorted({*edited, *(fixed & files)}) if files.issuperset(edited) and "" not in fixed else []
        if (only or edited or fixed & files) and not _runs_only_new_files(check, existing):
            original = await agent.checker.run(check, commit, only=only)
            report = agent.checker.results(original)
            found.passed |= {test for test, outcome in report.outcomes.items() if outcome == "passed"}
            changed = None if was_narrowed(original, report) else afters.get(check)
            if not original.passed or failing(report):
                alike = sorted({*only, *added}) if only else []
                changed = changed or await agent.checker.run(check, work.commit, retry=False, only=alike)
                found.failed += [original] * await _hides_a_failure(agent, work, original, changed)
    return found


async def _baselines(agent: Agent) -> dict[Check, SuiteReport]:
    """Gives the results of the run's own checks at its start, which say where the tests are at no cost."""
    charter, checker = agent.run.charter, agent.checker
    checks = [check for check in charter.brief.checks if not check.paths]
    return {check: checker.results(await checker.baseline(check, charter.base)) for check in checks}


def _runs_only_new_files(check: Check, existing: list[str]) -> bool:
    names = named_files(check.command, check.folder)
    return bool(names) and not any(
        f"{path}/".startswith(f"{name}/") or fnmatchcase(path, name) for name in names for path in existing
    )


async def _hides_a_failure(agent: Agent, work: Work, original: CheckRan, changed: CheckRan) -> bool:
    """Tells whether the original tests show a failure that the changed ones do not."""
    report = agent.checker.results(original)
    if failing(report):
        turns_green = changed.passed and not original.passed
        return turns_green or bool(failing(report) - failing(agent.checker.results(changed)))
    # With some tests alone, or with none, a runner may well fail on its coverage or because it found none.
    if report.state == "complete" and (original.only or not report.outcomes):
        return False
    if changed.passed:
        return True
    hidden = failing_tests(original.output) - failing_tests(changed.output)
    before = await agent.checker.baseline(original.check, work.base)
    return bool(hidden - failing_tests(before.output))
