"""The records of a run's journal. The terminal, the report and the metrics are all views of these."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from recif.core.brief import ROOT, Brief, Charter, Check, parent_of
from recif.core.config.schema import Limits
from recif.core.model import Record
from recif.core.plan import Plan
from recif.core.results import SuiteState
from recif.core.session import SessionResult, Usage

FORMAT = 2

RunStatus = Literal["delivered", "partial", "failed", "cancelled", "waiting", "exhausted", "interrupted"]
AgentStatus = Literal["delivered", "partial", "failed", "blocked", "skipped", "retired", "outvoted"]
MessageKind = Literal["task", "deliverable", "blocker", "clarification", "proposal", "alert", "response"]
ProofLevel = Literal["proven", "weak", "unproven"]
PERSON = "person"


class Event(Record):
    v: int = FORMAT
    at: float = 0
    clock: float | None = None
    """The run's seconds of work so far. Earlier versions recorded none."""
    type: str
    agent: str = ROOT
    key: str = ""
    """Names the step that this record settles, if it settles one."""

    @property
    def needed_unmasked(self) -> bool:
        """Whether it holds a goal or a check, which a resumed run needs with any secret in it."""
        retired = isinstance(self, AgentEnded) and self.succession is not None
        edited = isinstance(self, Answered) and self.plan is not None
        return retired or edited or isinstance(self, RunStarted | Planned | Merged | Concluded)


class RunStarted(Event):
    type: Literal["run_started"] = "run_started"
    charter: Charter
    language: str = ""
    """That of the terminal which started the run. Empty for English."""


class RunResumed(Event):
    type: Literal["run_resumed"] = "run_resumed"
    limits: Limits


class LimitsRaised(Event):
    """The run's backlog gave it a larger share."""

    type: Literal["limits_raised"] = "limits_raised"
    limits: Limits


class BaselineTaken(Event):
    """The root's checks on the starting commit. The pre-flight is over."""

    type: Literal["baseline_taken"] = "baseline_taken"
    passed: list[bool | None]
    """None for one that is left until a change touches its paths."""


class AgentCreated(Event):
    type: Literal["agent_created"] = "agent_created"
    brief: Brief


class AgentStarted(Event):
    type: Literal["agent_started"] = "agent_started"
    base: str


class Planned(Event):
    type: Literal["planned"] = "planned"
    plan: Plan


class SessionStarted(Event):
    type: Literal["session_started"] = "session_started"
    session: str
    """Its name among the agent's sessions, such as `work-2`."""
    step: str
    attempt: int
    role: str
    runtime: str
    model: str
    commit: str
    writes: bool


class SessionEnded(Event):
    type: Literal["session_ended"] = "session_ended"
    session: str
    result: SessionResult
    commit: str
    """What it left. The commit it started from, if it changed nothing."""
    ref: str = ""


class SuiteSummary(Record):
    """Counts a check's results by test. The results themselves are in a file of the run's folder."""

    state: SuiteState
    passed: int = 0
    failed: int = 0
    """With those that could not run, and the files that could not be loaded."""
    skipped: int = 0
    file: str = ""


class CheckRan(Event):
    type: Literal["check_ran"] = "check_ran"
    check: Check
    commit: str
    exit_code: int | None
    """None if it ran out of time."""
    output: str
    seconds: float
    flaky: bool = False
    tests: SuiteSummary | None = None
    """None if no runner reported its tests."""
    only: list[str] = []
    """The test files that it was narrowed to."""
    reused: bool = False
    """Whether it is a baseline that an earlier run took. It then delivers nothing, and proves nothing."""

    @property
    def passed(self) -> bool:
        return self.exit_code == 0


class CommandRan(Event):
    """Récif made a commit by itself, such as one with a regenerated lock file."""

    type: Literal["command_ran"] = "command_ran"
    command: str
    passed: bool
    output: str
    commit: str


class Judged(Event):
    """A verdict on one commit, or on the session that should have made it."""

    type: Literal["judged"] = "judged"
    judge: str
    commit: str
    passed: bool
    feedback: str = ""
    score: float | None = None
    restart_from: str = ""
    """Where the repair starts, when that is not the commit itself."""
    problems: list[str] = []
    """What a reviewer found wrong, even in work that passed."""


class Proved(Event):
    """What the tests show about one commit."""

    type: Literal["proved"] = "proved"
    commit: str
    level: ProofLevel
    shown_by: list[str] = []
    reason: str = ""
    """For `unproven`: why not."""
    caveats: list[str] = []
    """What the work did to the tests and their data."""
    suppressions: list[str] = []
    """The files that gained a comment which silences a linter or a type checker."""


class Rejected(Event):
    type: Literal["rejected"] = "rejected"
    attempt: int
    judge: str
    reason: str
    ref: str


class Merged(Event):
    """An agent's work is on its parent's line; the root's is on the run's branch."""

    type: Literal["merged"] = "merged"
    commit: str
    checks: list[Check]
    summary: str

    @property
    def moves_branch(self) -> bool:
        return ROOT in (self.agent, parent_of(self.agent))


class TakenIn(Event):
    """A person's commit on the run's branch is now part of the root's line."""

    type: Literal["taken_in"] = "taken_in"
    tip: str
    commit: str
    """The person's commit, or its merge with the line."""


class Bounced(Event):
    """The merge queue sent work back, now combined with the parent's newer commit."""

    type: Literal["bounced"] = "bounced"
    base: str
    commit: str
    conflicts: list[str] = []
    feedback: str = ""


class Succession(Record):
    """Who takes over from a retired agent, and with what."""

    brief: Brief
    base: str
    commit: str
    note: str
    shortfall: str = ""


class AgentEnded(Event):
    type: Literal["agent_ended"] = "agent_ended"
    status: AgentStatus
    summary: str = ""
    reason: str = ""
    ref: str = ""
    """Where its work is kept, if it was not delivered."""
    succession: Succession | None = None


class Asked(Event):
    type: Literal["asked"] = "asked"
    question: str
    """Identifies it within the run."""
    title: str
    text: str
    plan: Plan | None = None
    """The plan in question, which the answer may replace."""
    wants_text: bool = False
    takeover: bool = False
    """Whether a person has taken the agent over. This replaces its other questions, and a yes ends it."""


class Answered(Event):
    type: Literal["answered"] = "answered"
    question: str
    approved: bool
    text: str = ""
    plan: Plan | None = None


class Sent(Event):
    """A message from `agent`. Tasks and deliverables have records of their own."""

    type: Literal["sent"] = "sent"
    kind: MessageKind
    to: str
    text: str


class Told(Event):
    """A person's word to an agent and all those under it."""

    type: Literal["told"] = "told"
    text: str


class Noted(Event):
    """Something for the record. A `warning` heads the report."""

    type: Literal["noted"] = "noted"
    kind: str
    text: str
    data: dict[str, Any] = {}


class Concluded(Event):
    """The checks on the run's branch as it stands."""

    type: Literal["concluded"] = "concluded"
    commit: str
    checks: list[Check]
    passed: list[bool | None]
    """None for one whose paths the work did not touch."""
    tests: list[SuiteSummary | None] = []
    passed_before: list[bool | None]
    """Tried on the starting commit only until one fails: the point is to know whether any tells a change."""


class RunEnded(Event):
    type: Literal["run_ended"] = "run_ended"
    status: RunStatus
    reason: str = ""
    final: bool
    """Whether there is nothing left for `resume` to do."""
    branch_behind: str = ""
    """Why the run's branch lacks its latest work, if it does, and where that is."""
    reset_at: float | None = None
    limit: str = ""
    """The limit that ran out, such as `budget_usd`."""

    @property
    def is_closed(self) -> bool:
        """Whether it waits for nothing. A cancelled run can be resumed, but no one is expected to."""
        return self.final or self.status == "cancelled"

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: Any) -> Any:
        """The first release named the limit only in its reason."""
        if isinstance(data, dict) and data.get("status") == "exhausted" and "limit" not in data:
            flag = re.search(r"\(--([\w-]+)", data.get("reason", ""))
            return data | {"limit": flag[1].replace("-", "_") if flag else ""}
        return data


class Progressed(Event):
    """A running session's total so far. Shown live, never journaled."""

    type: Literal["progressed"] = "progressed"
    session: str
    usage: Usage
    action: str


Journaled = Annotated[
    RunStarted
    | RunResumed
    | LimitsRaised
    | BaselineTaken
    | AgentCreated
    | AgentStarted
    | Planned
    | SessionStarted
    | SessionEnded
    | CheckRan
    | CommandRan
    | Judged
    | Proved
    | Rejected
    | Merged
    | TakenIn
    | Bounced
    | AgentEnded
    | Asked
    | Answered
    | Sent
    | Told
    | Noted
    | Concluded
    | RunEnded,
    Field(discriminator="type"),
]


def branch_head(start: str, events: Iterable[Event]) -> str:
    """Returns the commit that the run's branch is at after these events."""
    moves = [
        event.commit
        for event in events
        if isinstance(event, TakenIn) or (isinstance(event, Merged) and event.moves_branch)
    ]
    return moves[-1] if moves else start


def seconds_worked(before: float, last_at: float, event: Event) -> float:
    """Returns the run's seconds of work at an event, from those at the one before and that one's date."""
    if event.clock is not None:
        return event.clock
    return before if isinstance(event, RunStarted | RunResumed) else before + event.at - last_at
