"""What a journal says of a run so far. It takes one event at a time, so it serves live views too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from recif.core import events as e
from recif.core.brief import ROOT, Brief, Charter, parent_of
from recif.core.formats.text import dollars
from recif.core.plan import Plan
from recif.core.session import SessionResult, Usage
from recif.core.steps import Phase, step
from recif.core.translation import stored
from recif.reports.phases import next_phase


@dataclass
class SessionState:
    started: e.SessionStarted
    ended: e.SessionEnded | None = None
    usage: Usage = field(default_factory=Usage)
    action: str = ""

    @property
    def result(self) -> SessionResult | None:
        return self.ended.result if self.ended else None

    @property
    def may_have_cost(self) -> bool:
        """Whether the session may have cost anything. One cut short before its first reply did not."""
        return self.usage != Usage() or bool(
            self.result and (self.result.reply or self.result.ending == "done")
        )


@dataclass(frozen=True)
class Cost:
    usage: Usage
    usd: float | None
    """None if tokens were used at an unknown price, or if no session said what it cost."""
    complete: bool
    """Whether every session said what it cost."""

    @classmethod
    def of(cls, sessions: Collection[SessionState]) -> Cost:
        used = [session.usage for session in sessions if session.may_have_cost]
        # A killed supervisor may not have written down the last reply.
        lost = any(session.result and session.result.ending == "lost" for session in sessions)
        total, unknown = sum(used, Usage()), [usage for usage in used if usage.cost_usd is None]
        usd = total.cost_usd if used else 0.0
        unpriced = any(usage.tokens for usage in unknown)
        return cls(total, None if unpriced else usd, complete=not unknown and not lost)

    def __str__(self) -> str:
        if self.usage.cost_usd is None and not self.complete:
            return stored("unknown")
        amount = dollars(self.usage.cost_usd or 0)
        if not self.complete:
            return stored("at least ${figure:s}", figure=amount[1:])
        return stored("about ${figure:s}", figure=amount[1:]) if self.usage.estimated else amount


@dataclass
class AgentState:
    brief: Brief
    status: str = "pending"
    children: list[AgentState] = field(default_factory=list)
    sessions: dict[str, SessionState] = field(default_factory=dict)
    verdicts: list[e.Judged] = field(default_factory=list)
    rejections: list[e.Rejected] = field(default_factory=list)
    plan: Plan | None = None
    proved: e.Proved | None = None
    """Of its latest work."""
    started: e.AgentStarted | None = None
    merged: e.Merged | None = None
    ended: e.AgentEnded | None = None

    @property
    def path(self) -> str:
        return self.brief.path

    @property
    def cost(self) -> Cost:
        return Cost.of(self.sessions.values())

    @property
    def score(self) -> float | None:
        return next((verdict.score for verdict in reversed(self.verdicts) if verdict.score is not None), None)

    @property
    def action(self) -> str:
        return next((each.action for each in self.sessions.values() if not each.ended), "")

    @property
    def ref(self) -> str:
        """Where its latest work is kept, if that is not on the branch."""
        if self.ended:
            return "" if self.ended.status == "delivered" else self.ended.ref
        return next(
            (each.ended.ref for each in reversed(self.sessions.values()) if each.ended and each.ended.ref), ""
        )

    @property
    def replies(self) -> list[str]:
        """What it said in the sessions in which it worked."""
        worked = [each.result for each in self.sessions.values() if each.started.step == "work"]
        return [result.reply for result in worked if result and result.ending == "done"]

    @property
    def left_out(self) -> dict[str, str]:
        """The new files that its latest work lacks, each with the reason."""
        results = [each.result for each in self.sessions.values() if each.started.writes and each.result]
        return next((result.left_out for result in reversed(results) if result.ending != "lost"), {})

    def walk(self) -> Iterator[AgentState]:
        yield self
        for child in self.children:
            yield from child.walk()

    def apply(self, event: e.Event) -> None:
        match event:
            case e.AgentStarted():
                self.started, self.status = event, "starting"
            case e.Planned():
                self.plan, self.status = event.plan, "leading" if event.plan.tasks else "starting"
            case e.SessionStarted():
                self.sessions[event.session] = SessionState(event)
                self.status = step(event.step).status or self.status
            case e.Progressed() if session := self.sessions.get(event.session):
                session.usage, session.action = event.usage, event.action
            case e.SessionEnded():
                session = self.sessions[event.session]
                session.ended, session.usage = event, event.result.usage
                self.status = "checking" if step(session.started.step).writes else self.status
            case e.Judged():
                self.verdicts.append(event)
            case e.Proved():
                self.proved = event
            case e.Rejected():
                self.rejections.append(event)
            case e.Merged():
                self.merged = event
            case e.AgentEnded():
                self.ended, self.status = event, event.status


class RunState:
    def __init__(self, events: Iterable[e.Event]) -> None:
        first, *rest = events
        assert isinstance(first, e.RunStarted)
        self.charter: Charter = first.charter
        self.language = self.charter.config.language or first.language
        """That of its reports. Empty for the terminal's."""
        self.limits = self.charter.config.limits
        self.began = self.updated = first.at
        self.seconds = 0.0
        """Time with a coordinator at work."""
        self.agents = {ROOT: AgentState(self.charter.brief)}
        self.head = self.charter.base
        self.baseline: list[bool | None] = []
        self.check_runs: list[e.CheckRan] = []
        self.phase: Phase = "forming"
        self.phase_seconds: dict[Phase, float] = defaultdict(float)
        self.notes: list[e.Noted] = []
        self.questions: dict[str, e.Asked] = {}
        """Those still waiting for an answer."""
        self.concluded: e.Concluded | None = None
        self.ended: e.RunEnded | None = None
        for event in rest:
            self.apply(event)

    @property
    def root(self) -> AgentState:
        return self.agents[ROOT]

    @property
    def topology(self) -> str:
        """The root's topology: `solo` for one agent, and `graph` for tasks that simply follow their needs."""
        plan = self.root.plan
        if plan and (plan.tasks or plan.topology == "debate"):
            return "graph" if plan.topology == "auto" else plan.topology
        return "solo"

    @property
    def sessions(self) -> list[SessionState]:
        return [session for agent in self.agents.values() for session in agent.sessions.values()]

    @property
    def cost(self) -> Cost:
        return Cost.of(self.sessions)

    @property
    def working_notes(self) -> list[str]:
        """The files on the branch of a document job that are not handed over."""
        facts = self.note_on_result("facts")
        return list(facts.data["working_notes"]) if facts else self.charter.working_notes

    def note_on_result(self, kind: str) -> e.Noted | None:
        """Finds what a module noted about the root's latest work, rather than about an earlier attempt."""
        latest = [each.commit for each in self.root.verdicts if each.judge == "scope"][-1:]
        notes = (note for note in reversed(self.notes) if (note.kind, note.agent) == (kind, ROOT))
        return next((note for note in notes if note.data["commit"] in latest), None)

    def apply(self, event: e.Event) -> None:
        if event.at:
            elapsed = e.seconds_worked(self.seconds, self.updated, event) - self.seconds
            self.seconds, self.updated = self.seconds + elapsed, event.at
            self.phase_seconds[self.phase] += elapsed
        self.phase, self.head = next_phase(self.phase, event), e.branch_head(self.head, [event])
        if isinstance(event, e.AgentCreated) and event.agent != ROOT:
            self.agents[event.agent] = AgentState(event.brief)
            self.agents[parent_of(event.agent)].children.append(self.agents[event.agent])
        if event.agent in self.agents:
            self.agents[event.agent].apply(event)
        self._apply_to_run(event)

    def _apply_to_run(self, event: e.Event) -> None:
        match event:
            case e.RunResumed():
                self.limits, self.ended = event.limits, None
            case e.LimitsRaised():
                self.limits = event.limits
            case e.BaselineTaken():
                self.baseline = event.passed
            case e.CheckRan():
                self.check_runs.append(event)
            case e.Noted():
                self.notes.append(event)
            case e.Asked():
                if event.takeover:
                    self.questions = {
                        key: each for key, each in self.questions.items() if each.agent != event.agent
                    }
                self.questions[event.question] = event
            case e.Answered():
                self.questions.pop(event.question, None)
            case e.Concluded():
                self.concluded = event
            case e.RunEnded():
                self.ended = event

    def status_of(self, agent: AgentState, live: bool) -> str:
        if agent.ended or (agent.status == "pending" and agent is not self.root):
            return agent.status
        if any(question.agent == agent.path for question in self.questions.values()):
            return "waiting"
        return agent.status if live and not self.ended else self.status(live)

    def status(self, live: bool) -> str:
        """The run's status. `live` is whether a coordinator holds it: a journal cannot tell by itself."""
        return self.ended.status if self.ended else "running" if live else "interrupted"
