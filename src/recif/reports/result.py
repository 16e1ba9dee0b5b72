"""A run's result: what `--json` prints and what the Python API returns."""

from __future__ import annotations

from typing import Literal

from recif.core.brief import Charter, Check, Origin
from recif.core.formats.text import headline
from recif.core.model import Record
from recif.core.secrets.masking import Masker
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


class Result(Record):
    run: str
    status: str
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
    phase: str = "forming"
    team: str | None = None
    topology: str = "solo"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES.get(self.status, 1)


def _outcome(passed: bool | None) -> Outcome:
    return None if passed is None else "passed" if passed else "failed"


def check_results(state: RunState) -> list[CheckResult]:
    before: dict[Check, bool | None] = dict(zip(state.charter.brief.checks, state.baseline, strict=False))
    after: dict[Check, bool] = {}
    if concluded := state.concluded:
        before = dict(zip(concluded.checks, concluded.passed_before, strict=True))
        after = dict(zip(concluded.checks, concluded.passed, strict=True))
    flaky = {ran.check.command for ran in state.check_runs if ran.flaky}
    delivered = state.root.status == "delivered"
    checks: dict[tuple[str, str], Check] = {}
    for check in [*after, *(check for agent in state.root.walk() for check in agent.brief.checks)]:
        checks.setdefault((check.command, check.folder), check)
    return [
        CheckResult(
            command=command,
            origin=check.origin,
            before=_outcome(before.get(check)),
            after=_outcome(after.get(check)),
            flaky=command in flaky,
            required=not (delivered and after.get(check) is False),
        )
        for (command, _), check in checks.items()
    ]


def verified_by(state: RunState) -> Literal["checks", "review", "nothing"]:
    if not (state.ended and state.ended.status == "delivered"):
        return "nothing"
    if state.concluded and any(state.concluded.passed):
        return "checks"
    return "nothing" if state.root.score is None else "review"


def warnings(state: RunState) -> list[str]:
    """What a reader must know before trusting the result, the gravest first."""
    found = [note.text for kind in ("tests_changed", "warning") for note in state.notes if note.kind == kind]
    checks = check_results(state)
    if state.ended and state.ended.status == "delivered":
        if checks and all(check.before == "passed" for check in checks):
            found.append(
                "Every check already passed before the work, so the checks do not show that the goal was met."
            )
        if state.head == state.charter.base:
            found.append("No file was changed.")
        found += [
            f"`{check.command}` failed before the work and still does. It was not required."
            for check in checks
            if check.after == "failed"
        ]
    found += [
        f"`{check.command}` is flaky: it failed and then passed on the same files."
        for check in checks
        if check.flaky
    ]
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
    return Result(
        run=state.charter.run,
        status=state.status(live),
        reason=ended.reason or None if ended else None,
        verified_by=verified_by(state),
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
