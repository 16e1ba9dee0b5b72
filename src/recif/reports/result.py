"""A run's result: what `--json` prints and what the Python API returns."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from recif.core.brief import Charter, Check, Origin
from recif.core.events import SuiteSummary
from recif.core.formats.text import headline, listing
from recif.core.model import Record
from recif.core.secrets.masking import Masker
from recif.core.translation import stored, stored_count
from recif.reports.proof import Caveat, ProofResult, caveats, proof_of, suppressions
from recif.reports.state import AgentState, RunState

Outcome = Literal["passed", "failed"] | None
EXIT_CODES = {"delivered": 0, "running": 0, "dry-run": 0, "waiting": 3, "exhausted": 4, "interrupted": 130}


class CheckResult(Record):
    command: str
    origin: Origin
    before: Outcome
    after: Outcome
    """On the branch. None where it was not run."""
    flaky: bool = False
    tests: SuiteSummary | None = None
    """On the branch. None if no runner reported its tests, so that only its exit code is known."""
    tests_before: SuiteSummary | None = None
    failed_attempt: bool = False
    """Whether it failed on work that was then not delivered."""
    folder: str = ""
    required: bool = True
    """False for a detected check that failed before the work and still does."""


class AgentResult(Record):
    path: str
    status: str
    role: str
    cost_usd: float | None
    tokens: int
    sessions: int
    score: float | None
    ref: str | None
    """Where its work is kept, if it is not on the branch."""
    reason: str | None


class Question(Record):
    id: str
    agent: str
    title: str
    text: str


class PullLink(Record):
    number: int
    url: str
    branch: str
    draft: bool = False


class FactCounts(Record):
    """What code checked in a delivered document."""

    sums: int
    quotations: int
    figures: int
    unclear: int
    """Those that it could not decide."""


class Result(Record):
    run: str
    status: str
    proof: ProofResult = ProofResult()
    caveats: list[Caveat] = []
    reason: str | None = None
    verified_by: Literal["checks", "review", "nothing"] = "nothing"
    branch: str
    report: str
    cost_usd: float | None = 0.0
    cost_estimated: bool = False
    cost_complete: bool = True
    """False if some session did not say what it cost."""
    tokens: int = 0
    cached_tokens: int = 0
    seconds: float = 0
    agents: list[AgentResult] = []
    checks: list[CheckResult] = []
    warnings: list[str] = []
    questions: list[Question] = []
    reset_at: float | None = None
    """When a provider's limit lifts, in seconds since the epoch."""
    out: str | None = None
    facts: FactCounts | None = None
    phase: str = "forming"
    team: str | None = None
    topology: str = "solo"
    pr: PullLink | None = None
    pr_error: str | None = None
    """Why the pull request that was asked for could not be opened."""

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.status, 1) or int(bool(self.pr_error))


def _outcome(passed: bool | None) -> Outcome:
    return None if passed is None else "passed" if passed else "failed"


def check_results(state: RunState) -> list[CheckResult]:
    charter, concluded, delivered = state.charter, state.concluded, state.root.status == "delivered"
    before = dict(zip(charter.brief.checks, state.baseline, strict=False))
    after, tests = {}, {}
    if concluded:
        before |= zip(concluded.checks, concluded.passed_before, strict=True)
        after = dict(zip(concluded.checks, concluded.passed, strict=True))
        tests = dict(zip(concluded.checks, concluded.tests, strict=False))
    whole = [ran for ran in state.check_runs if not ran.only]
    baselines = {_place(ran.check): ran.tests for ran in whole if ran.commit == charter.base}
    latest = {_place(ran.check): ran for ran in whole if ran.commit != charter.base}
    flaky = {_place(ran.check) for ran in whole if ran.flaky}
    planned = [check for agent in state.root.walk() for check in agent.brief.checks]
    checks: dict[tuple[str, str], Check] = {}
    for check in [*after, *planned, *(ran.check for ran in whole if not delivered)]:
        checks.setdefault(_place(check), check)
    return [
        CheckResult(
            command=check.command,
            origin=check.origin,
            folder=check.folder,
            before=_outcome(before.get(check)),
            after=_outcome(after.get(check)),
            tests=tests.get(check),
            tests_before=baselines.get(place),
            failed_attempt=not delivered and place in latest and not latest[place].passed,
            flaky=place in flaky,
            required=not (delivered and after.get(check) is False),
        )
        for place, check in checks.items()
    ]


def _place(check: Check) -> tuple[str, str]:
    return check.folder, check.command


def verified_by(state: RunState) -> Literal["checks", "review", "nothing"]:
    if not (state.ended and state.ended.status == "delivered"):
        return "nothing"
    # Old failures take nothing away from the tests that pass.
    if (done := state.concluded) and (
        any(done.passed) or any(tests and tests.passed for tests in done.tests)
    ):
        return "checks"
    unread = state.note_on_result("unread")
    return "nothing" if state.root.score is None or (unread and unread.data["unverified"]) else "review"


def _still_red(check: CheckResult) -> Iterator[str]:
    if not (tests := check.tests):
        yield stored(
            "`{command}` failed before the work and still does. It was not required.", command=check.command
        )
    elif tests.failed or tests.passed:
        old = stored_count("{n} test failed before too", "{n} tests failed before too", tests.failed)
        yield stored(
            "`{command}` failed before the work and still does: {failed}, and {passed:,} passed.",
            command=check.command,
            failed=old if tests.failed else stored("no test fails"),
            passed=tests.passed,
        )


def _left_out(agent: AgentState) -> str:
    named = listing([f"{path} ({why})" for path, why in agent.left_out.items()], 10)
    saved = [
        each.result.left_out_commit for each in agent.sessions.values() if each.result and each.started.writes
    ]
    said = stored("Left out of the work of {agent}: {files}.", agent=agent.path, files=named)
    where = stored("What may be source is in commit {commit}.", commit=saved[-1][:12])
    return f"{said} {where}" if saved[-1] else said


def warnings(state: RunState) -> list[str]:
    """Lists what went amiss or needed an agreement, the gravest first."""
    found = [note.text for kind in ("tests_changed", "warning") for note in state.notes if note.kind == kind]
    found += [state.ended.branch_behind] if state.ended and state.ended.branch_behind else []
    checks = check_results(state)
    if state.ended and state.ended.status == "delivered":
        found += suppressions(state)
        found += [unread.text] if (unread := state.note_on_result("unread")) else []
        if state.head == state.charter.base:
            found.append(stored("No file was changed."))
        found += [text for check in checks if check.after == "failed" for text in _still_red(check)]
    found += [
        stored("`{command}` is flaky: it failed and then passed on the same files.", command=check.command)
        for check in checks
        if check.flaky
    ]
    found += [_left_out(agent) for agent in state.agents.values() if agent.left_out]
    found += [warning for session in state.sessions if session.result for warning in session.result.warnings]
    return list(dict.fromkeys(found))


def _agent_result(state: RunState, agent: AgentState, live: bool) -> AgentResult:
    cost = agent.cost
    return AgentResult(
        path=agent.path,
        status=state.status_of(agent, live),
        role=agent.brief.role,
        cost_usd=cost.usd,
        tokens=cost.usage.tokens,
        sessions=len(agent.sessions),
        score=agent.score,
        ref=agent.ref or None,
        reason=headline(agent.ended.reason, 300) or None if agent.ended else None,
    )


def result_of(state: RunState, report: str, live: bool = False) -> Result:
    cost, ended = state.cost, state.ended
    facts = state.note_on_result("facts") if state.root.status == "delivered" else None
    return Result(
        run=state.charter.run,
        status=state.status(live),
        reason=ended.reason or None if ended else None,
        verified_by=verified_by(state),
        proof=proof_of(state),
        caveats=caveats(state),
        branch=state.charter.branch,
        report=report,
        cost_usd=cost.usd,
        cost_estimated=cost.usage.estimated,
        cost_complete=cost.complete,
        tokens=cost.usage.tokens,
        cached_tokens=cost.usage.cached_tokens,
        seconds=round(state.seconds, 3),
        agents=[_agent_result(state, agent, live) for agent in state.root.walk()],
        checks=check_results(state),
        warnings=warnings(state),
        questions=[
            Question(id=key, agent=asked.agent, title=asked.title, text=asked.text)
            for key, asked in state.questions.items()
        ],
        reset_at=ended.reset_at if ended else None,
        out=state.charter.out or None,
        facts=FactCounts(**facts.data["counts"]) if facts else None,
        phase=state.phase,
        team=state.charter.team.name if state.charter.team else None,
        topology=state.topology,
    )


class Preview(Result):
    """The result of a dry run."""

    charter: Charter


def preview_of(charter: Charter) -> Preview:
    masked = Charter.model_validate(Masker().data(charter.model_dump(mode="json")))
    checks = [
        CheckResult(command=check.command, origin=check.origin, before=None, after=None)
        for check in masked.brief.checks
    ]
    return Preview(run="", status="dry-run", branch="", report="", checks=checks, charter=masked)
