"""Runs a change's tests against the old code, and says what that proves."""

from __future__ import annotations

from collections.abc import Sequence

from recif.core.events import Judged, ProofLevel, Proved
from recif.core.prompts import render
from recif.core.results import SuiteReport
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request, Work
from recif.modules.proof.remarks import remarks
from recif.modules.proof.survey import BeforeAndAfter, before_and_after, sort_change, was_narrowed, whole
from recif.modules.reviewer import is_rival
from recif.testing.changes import failing, is_within
from recif.workspace.test_files import SortedChange

_MOST_SHOWN = 100
_Shown = tuple[ProofLevel, list[str]]
_NOTHING: _Shown = ("unproven", [])


def _candidates(run: BeforeAndAfter, change: SortedChange) -> list[str]:
    """Lists the passing tests that may fail on the old code: new, changed, or red before."""
    changed = {*change.edited, *(each.path for each in change.tests)}
    files = set(run.new.files.values())
    new_data = any(each.status != "A" and each.path not in files for each in change.tests)
    return [
        test
        for test, outcome in run.new.outcomes.items()
        if outcome == "passed"
        if new_data or run.old.outcomes.get(test) != "passed" or run.new.files[test] in changed
    ]


def _read(run: BeforeAndAfter, replay: SuiteReport, tests: Sequence[str], present: set[str]) -> _Shown:
    """Sorts tests by how they did on the old code, whose files are the `present` ones."""
    if failed := [test for test in tests if replay.outcomes.get(test) == "failed"]:
        return "proven", failed
    unloaded = set(replay.load_errors)
    unbuilt = [
        test
        for test, file in ((test, run.new.files[test]) for test in tests)
        if replay.outcomes.get(test) == "error"
        or (test not in replay.outcomes and (is_within(file, unloaded) or (file and file not in present)))
        or (test not in replay.outcomes and unloaded and not replay.outcomes)
    ]
    return ("weak", unbuilt) if unbuilt else _NOTHING


class _Replay:
    def __init__(self, agent: Agent, work: Work, change: SortedChange, commit: str) -> None:
        self._agent, self._work, self._change, self._commit = agent, work, change, commit
        self.reason = stored("No test, and no check of yours, fails without it.")
        """Why it is unproven, if it is."""

    async def by_tests(self, run: BeforeAndAfter) -> _Shown:
        if run.new.state != "complete" or not (tests := _candidates(run, self._change)):
            return _NOTHING
        checker, files = self._agent.checker, {run.new.files[test] for test in tests}
        # A suite that may stay red was tried only once, so its failures could be flukes.
        is_taken = run.before and not run.before.reused and run.check not in self._agent.watched
        narrow = "" not in files and not (is_taken and self._commit == self._work.base)
        ran = await checker.run(run.check, self._commit, retry=False, only=sorted(files) if narrow else [])
        present = set(await in_thread(self._agent.run.repository.files, self._commit))
        report = checker.results(ran)
        if report.state == "complete":
            self.reason = stored("Its new or changed tests do not fail without it.")
        else:
            self.reason = stored("Its tests could not be run to their end on the old code.")
        level, shown = _read(run, report, tests, present)
        if shown and was_narrowed(ran, report):
            alone = checker.results(
                await checker.run(run.check, self._work.commit, retry=False, only=ran.only)
            )
            shown = [test for test in shown if alone.outcomes.get(test) == "passed"]
        return (level, shown) if shown else _NOTHING

    async def by_check(self, run: BeforeAndAfter, suppressed: bool) -> _Shown:
        """Goes by the exit code, for a check that no model wrote, where its tests do not tell."""
        check, checker = run.check, self._agent.checker
        if check.origin == "model" or not run.after.passed or run.new.state not in ("none", "complete"):
            return _NOTHING
        before = run.before or await checker.baseline(check, self._work.base)
        unfixed = failing(run.old).intersection(run.old.outcomes, run.change.gone)
        if unfixed or (before.passed and (run.after.tests or self._commit == self._work.base)):
            return _NOTHING
        ran = await checker.run(check, self._commit, retry=False)
        report = checker.results(ran)
        # With results, the fault must have been there already, and not only be that of a new file.
        is_old = not failing(report) or bool(failing(report) & failing(run.old))
        if ran.passed or ran.exit_code is None or not is_old or (suppressed and not failing(report)):
            return _NOTHING
        if check.origin != "user" and (before.passed or failing(report)):
            return "weak", [check.command]  # It cannot be told whether the new tests even compile.
        return "proven", [check.command]


async def _shown(
    agent: Agent, work: Work, change: SortedChange, runs: Sequence[BeforeAndAfter], suppressed: bool
) -> tuple[_Shown, str]:
    """Returns the best that any check shows and, if that is nothing, why."""
    if not runs:
        return _NOTHING, stored("No check was run on it.")
    commit, repository = await in_thread(change.with_old_code), agent.run.repository
    if await in_thread(lambda: repository.tree(commit) == repository.tree(work.commit)):
        return _NOTHING, stored("It changes only tests or their settings.")
    replay, found = _Replay(agent, work, change, commit), {"proven": list[str](), "weak": [], "unproven": []}
    for run in runs:
        level, tests = await replay.by_tests(run)
        found[level] += tests
    for run in runs:
        if not found["proven"]:
            level, commands = await replay.by_check(run, suppressed)
            found[level] += commands if not found[level] else []
    for level in ("proven", "weak"):
        if found[level]:
            return (level, list(dict.fromkeys(found[level]))[:_MOST_SHOWN]), ""
    return _NOTHING, replay.reason


class Proof(Module):
    """Runs the new and changed tests against the old code, and tells the reviewer what they prove."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        run = agent.run
        # A task's proof is for its reviewer alone. The run's is taken when the team is in.
        if agent.parent and (run.config.quality == "standard" or is_rival(agent) or not agent.all_checks):
            return None
        work = whole(agent, work)
        runs = await before_and_after(agent, work)
        change = await sort_change(agent, work, [report for each in runs for report in (each.old, each.new)])
        caveats, suppressions = await in_thread(remarks, run.repository, work, change, runs)
        (level, shown_by), reason = await _shown(agent, work, change, runs, bool(suppressions))
        proved = Proved(
            agent=agent.path,
            commit=work.commit,
            level=level,
            shown_by=shown_by,
            reason=reason,
            caveats=caveats,
            suppressions=suppressions,
        )
        proved = run.record(agent.next_key("proof"), proved)
        if run.config.require_proof and proved.level == "unproven" and not agent.parent:
            return agent.verdict("proof", work.commit, False, render("proof_required", proof=proved))
        return None

    async def on_brief(self, agent: Agent, request: Request) -> None:
        proofs = [each for each in agent.run.events(Proved, agent.path) if each.commit == request.commit]
        if request.step == "review" and proofs and not agent.run.charter.out:
            request.sections.append(render("proof", proof=proofs[-1]))
