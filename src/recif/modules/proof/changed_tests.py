"""Sends back work that breaks a test, and gets an explicit agreement to work that changes or drops one."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from pydantic import Field

from recif.core.brief import Check
from recif.core.events import CheckRan, Judged, Noted
from recif.core.formats.text import listing
from recif.core.prompts import render
from recif.core.results import SuiteReport
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Work
from recif.modules.proof.renames import renamed
from recif.modules.proof.survey import BeforeAndAfter, before_and_after, binding_checks, sort_change, whole
from recif.modules.reviewer import Review, review_request
from recif.testing.changes import failing
from recif.workspace.commands import named_files
from recif.workspace.failures import failing_tests
from recif.workspace.test_files import SortedChange

TESTS_CHANGED = "tests_changed"
_MOST_RECORDED = 500


class TestChangeReview(Review):
    goal_calls_for_test_changes: bool = Field(
        False, description="True only if the goal itself requires these tests or runner settings to change."
    )


@dataclass
class _Doubts:
    """What needs an agreement."""

    paths: list[str] = field(default_factory=list)
    failed: list[CheckRan] = field(default_factory=list)
    """The runs with those files put back, where they show a failure that the work hides."""
    gone: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    hollow: list[str] = field(default_factory=list)
    """How a check passed that its own results do not bear out."""

    def __bool__(self) -> bool:
        return bool(self.failed or self.gone or self.hollow)

    def __str__(self) -> str:
        edits = f"changed tests or their runner ({listing(self.paths)}), and the originals fail"
        drops = f"removed or skipped tests ({listing(self.gone)})"
        return "; ".join([*[edits] * bool(self.failed), *[drops] * bool(self.gone), *self.hollow])


async def _confirmed(agent: Agent, work: Work, run: BeforeAndAfter) -> BeforeAndAfter:
    """Takes the baseline again before it is held against the work, if an earlier run took it."""
    if not (run.before and run.before.reused and (run.change.broken or run.change.gone)):
        return run
    before = await agent.checker.run(run.check, work.base, retry=False)
    return replace(run, before=before, old=agent.checker.results(before))


def _broken(run: BeforeAndAfter) -> list[str] | None:
    """Lists the tests that got worse in a check that may stay red. Empty if they no longer all run."""
    if run.after.passed or not (run.before and run.before.tests):
        return None
    stopped = run.old.state == "complete" and run.new.state != "complete"
    return run.change.broken or ([] if stopped else None)


def _hollow(run: BeforeAndAfter) -> str:
    command, was = f"`{run.check.command}`", run.before
    if not run.after.passed:
        return ""
    if run.new.state in ("incomplete", "unknown") and not (
        was and was.passed and run.old.state == run.new.state
    ):
        return f"left {command} passing with no usable report ({run.new.detail.rstrip('.')})"
    excused = failing(run.old) if was and was.passed else set()
    hidden = sorted(failing(run.new) - excused)
    return f"left {command} passing though tests fail ({listing(hidden)})" if hidden else ""


def _runs_only_new_files(check: Check, existing: list[str]) -> bool:
    names = named_files(check.command, check.folder)
    return bool(names) and not any(
        f"{path}/".startswith(f"{name}/") or fnmatchcase(path, name) for name in names for path in existing
    )


async def _hides_a_failure(agent: Agent, work: Work, original: CheckRan, changed: CheckRan | None) -> bool:
    """Tells whether the original tests show a failure that the changed ones do not."""
    check, report = original.check, agent.checker.results(original)
    if original.passed and not failing(report):
        return False
    changed = changed or await agent.checker.run(check, work.commit, retry=False, only=original.only)
    if failing(report):
        turns_green = changed.passed and not original.passed
        return turns_green or bool(failing(report) - failing(agent.checker.results(changed)))
    # With some tests alone, or with none, a runner may well fail on its coverage or for want of any.
    if report.state == "complete" and (original.only or not report.outcomes):
        return False
    if changed.passed:
        return True
    hidden = failing_tests(original.output) - failing_tests(changed.output)
    return bool(hidden and hidden - failing_tests((await agent.checker.baseline(check, work.base)).output))


class ChangedTests(Module):
    """Holds work to the tests that were there: none may start to fail, change or vanish unnoticed."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        if not binding_checks(agent):
            return None
        work = whole(agent, work)
        runs = [await _confirmed(agent, work, run) for run in await before_and_after(agent, work)]
        for run in runs:
            if (broken := _broken(run)) is not None:
                feedback = render("newly_failing", tests=broken, failed=[run.after])
                return agent.verdict("checks", work.commit, False, feedback)
        if not (doubts := await self._doubts(agent, work, runs)):
            return None
        evidence = render("changed_tests", doubts=doubts, failed=doubts.failed)
        who, agreed, comment = await self._agreement(agent, work, evidence)
        if not agreed:
            feedback = render("changed_tests_refused", evidence=evidence, comment=comment)
            return agent.verdict("tests", work.commit, False, feedback)
        text = f"{agent.path} {doubts}. {who} agreed that the goal calls for it."
        gone = doubts.gone[:_MOST_RECORDED]
        agent.note(TESTS_CHANGED, text, paths=doubts.paths, commit=work.commit, gone=gone)
        return agent.verdict("tests", work.commit, True)

    async def _doubts(self, agent: Agent, work: Work, runs: list[BeforeAndAfter]) -> _Doubts:
        reports = {run.check: run.old for run in runs} | await self._reports_above(agent, runs)
        change = await sort_change(agent, work, [*reports.values(), *(run.new for run in runs)])
        doubts = _Doubts(await in_thread(lambda: change.edited))
        agreed, cleared = await self._agreed_below(agent, work), set[str]()
        if set(doubts.paths) - agreed:
            afters = {run.check: run.after for run in runs}
            for original in await self._run_originals(agent, work, change, reports):
                cleared |= {
                    test for test, how in agent.checker.results(original).outcomes.items() if how == "passed"
                }
                if await _hides_a_failure(agent, work, original, afters.get(original.check)):
                    doubts.failed.append(original)
        for run in runs:
            gone = [test for test in run.change.gone if not {test, run.old.files.get(test, test)} & agreed]
            if gone:
                gone = sorted({*gone} - await in_thread(renamed, agent.run.repository, work, run, cleared))
            doubts.gone += [test for test in gone if test not in doubts.gone[:_MOST_RECORDED]]
            doubts.added += run.change.added if gone else []
            doubts.hollow += filter(None, [_hollow(run)])
        return doubts

    async def _reports_above(self, agent: Agent, runs: list[BeforeAndAfter]) -> dict[Check, SuiteReport]:
        """Gives the baselines of the run's own checks, which say where the tests are at no cost."""
        charter, own = agent.run.charter, {run.check for run in runs}
        checks = [check for check in charter.brief.checks if check not in own and not check.paths]
        return {
            check: agent.checker.results(await agent.checker.baseline(check, charter.base))
            for check in checks
        }

    async def _run_originals(
        self, agent: Agent, work: Work, change: SortedChange, reports: dict[Check, SuiteReport]
    ) -> list[CheckRan]:
        """Runs the checks on the work with its tests put back: only those tests, if nothing else changed."""
        commit, results = await in_thread(change.with_old_tests), []
        existing = await in_thread(agent.run.repository.files, work.base)
        for check in await agent.checker.touched(binding_checks(agent), work.commit):
            files = set(reports.get(check, SuiteReport()).files.values())
            only = change.edited if files.issuperset(change.edited) else []
            if not _runs_only_new_files(check, existing):
                results.append(await agent.checker.run(check, commit, only=only))
        return results

    async def _agreed_below(self, agent: Agent, work: Work) -> set[str]:
        """Returns the files as its children were allowed to leave them, and the tests they dropped."""
        agreed = set()
        for note in agent.run.events(Noted):
            if note.kind == TESTS_CHANGED and note.agent.startswith(f"{agent.path}/"):
                since = await in_thread(agent.run.repository.changes, note.data["commit"], work.commit)
                agreed |= set(note.data["paths"]) - {change.path for change in since}
                agreed |= set(note.data.get("gone", []))
        return agreed

    async def _agreement(self, agent: Agent, work: Work, evidence: str) -> tuple[str, bool, str]:
        config = agent.run.config
        if config.quality != "standard":
            request = await review_request(
                agent, work, "tests", [render("changed_tests_review", evidence=evidence)]
            )
            review = await agent.ask(request, TestChangeReview)
            return "The reviewer", review.goal_calls_for_test_changes, "\n".join(review.remarks)
        if config.oversight != "autonomous":
            answer = await agent.ask_person(
                "tests", f"Does the goal of {agent.path} call for changing tests?", evidence
            )
            return "A person", answer.approved, answer.text
        return "No one", False, "This run has no reviewer and no person to agree to it."
