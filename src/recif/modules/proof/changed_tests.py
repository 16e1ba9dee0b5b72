"""Sends back work that breaks a test, and gets an explicit agreement to work that changes or drops one."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from pydantic import Field

from recif.core.events import CheckRan, Judged, Noted
from recif.core.formats.text import listing
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.branch import accepted_paths
from recif.kernel.hooks import Module, Work
from recif.modules.proof.originals import try_originals
from recif.modules.proof.renames import renamed
from recif.modules.proof.survey import BeforeAndAfter, before_and_after, binding_checks, whole
from recif.modules.reviewer import Review, review_request
from recif.testing.changes import failing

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
        edits = stored(
            "changed tests or their runner ({files}), and the originals fail", files=listing(self.paths)
        )
        drops = stored("removed or skipped tests ({tests})", tests=listing(self.gone))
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
        return stored(
            "left {command} passing with no usable report ({detail})",
            command=command,
            detail=run.new.detail.rstrip("."),
        )
    excused = failing(run.old) if was and was.passed else set()
    hidden = sorted(failing(run.new) - excused)
    return (
        stored("left {command} passing though tests fail ({tests})", command=command, tests=listing(hidden))
        if hidden
        else ""
    )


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
        text = stored(
            "{agent} {doubts}. {who} agreed that the goal calls for it.",
            agent=agent.path,
            doubts=doubts,
            who=who,
        )
        gone = doubts.gone[:_MOST_RECORDED]
        agent.note(TESTS_CHANGED, text, paths=doubts.paths, commit=work.commit, gone=gone)
        return agent.verdict("tests", work.commit, True)

    async def _doubts(self, agent: Agent, work: Work, runs: list[BeforeAndAfter]) -> _Doubts:
        agreed = await self._agreed_below(agent, work) | await in_thread(accepted_paths, agent, work)
        originals = await try_originals(agent, work, runs, agreed)
        doubts, cleared = _Doubts(originals.paths, originals.failed), originals.passed
        for run in runs:
            gone = [test for test in run.change.gone if not {test, run.old.files.get(test, test)} & agreed]
            if gone:
                gone = sorted({*gone} - await in_thread(renamed, agent.run.repository, work, run, cleared))
            doubts.gone += [test for test in gone if test not in doubts.gone[:_MOST_RECORDED]]
            doubts.added += run.change.added if gone else []
            doubts.hollow += filter(None, [_hollow(run)])
        return doubts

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
            return stored("The reviewer"), review.goal_calls_for_test_changes, "\n".join(review.remarks)
        if config.oversight != "autonomous":
            answer = await agent.ask_person(
                "tests",
                stored("Does the goal of {agent} call for changing tests?", agent=agent.path),
                evidence,
            )
            return stored("A person"), answer.approved, answer.text
        return "No one", False, stored("This run has no reviewer and no person to agree to it.")
