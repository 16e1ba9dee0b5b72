"""Gathers what the checks say of a piece of work, before and after, and sorts its files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from recif.core.brief import Check
from recif.core.events import CheckRan
from recif.core.results import SuiteReport
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Work
from recif.testing.changes import SuiteChange, compare, failing
from recif.workspace.test_files import SortedChange


@dataclass
class BeforeAndAfter:
    before: CheckRan | None
    """None where there are no results by test to compare, and so no need to run it."""
    after: CheckRan
    old: SuiteReport
    new: SuiteReport

    @property
    def check(self) -> Check:
        return self.after.check

    @cached_property
    def change(self) -> SuiteChange:
        return compare(self.old, self.new)

    @property
    def fixed_files(self) -> set[str]:
        """The files of the tests that failed before and pass now."""
        return {self.new.files[test] for test in failing(self.old) if self.new.outcomes.get(test) == "passed"}


def was_narrowed(ran: CheckRan, report: SuiteReport) -> bool:
    """Tells whether a run was of some files alone. Their tests may then miss what other files set up."""
    return bool(ran.only) and set(report.files.values()) <= set(ran.only)


def whole(agent: Agent, work: Work) -> Work:
    """Widens the root's work to all that the run changed, a person's commits on its branch included."""
    return work if agent.parent else replace(work, base=agent.base)


async def before_and_after(agent: Agent, work: Work) -> list[BeforeAndAfter]:
    """Covers the agent's own checks, and those that were red at the start."""
    found = []
    for after in await agent.check(list(dict.fromkeys([*agent.all_checks, *agent.watched])), work.commit):
        is_known = after.check in agent.run.charter.brief.checks
        before = await agent.checker.baseline(after.check, work.base) if after.tests or is_known else None
        old = await in_thread(agent.checker.results, before) if before else SuiteReport()
        found.append(BeforeAndAfter(before, after, old, await in_thread(agent.checker.results, after)))
    return found


def binding_checks(agent: Agent) -> list[Check]:
    """Adds those of its ancestors, which a task without checks of its own could game."""
    above = [check for each in agent.lineage() for check in (*each.checks, *each.watched)]
    return list(dict.fromkeys([*agent.all_checks, *above]))


async def sort_change(agent: Agent, work: Work, reports: Sequence[SuiteReport]) -> SortedChange:
    files = {file for report in reports for file in (*report.files.values(), *report.load_errors)} - {""}
    goals = "\n".join(each.brief.goal for each in agent.lineage())
    repository, checks = agent.run.repository, binding_checks(agent)
    return await in_thread(SortedChange, repository, work.base, work.commit, checks, files, goals)
