"""`metrics.json`: the little that history and metrics need to know of one run."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from recif.core.formats.text import headline
from recif.core.model import Record
from recif.reports.state import AgentState, Cost, RunState, SessionState

FORMAT = 1
NO_TEAM = "(no team)"


class Effort(Record):
    """What a run or a task took, and what came of it."""

    delivered: bool
    rework: int
    """How often work was sent back."""
    lead_seconds: float
    """From start to end by the clock, waiting included."""
    cost_usd: float | None
    """None unless every session's cost is known."""
    input_tokens: int
    cached_tokens: int
    session_seconds: float
    busy_seconds: float
    """Time with at least one session running."""
    review_passes: int
    review_misses: int
    """Passes of work that was then sent back all the same."""


class TaskFacts(Effort):
    role: str
    model: str


class RunFacts(Effort):
    version: int = FORMAT
    journal: str = ""
    """Identifies the state of the journal that these were drawn from."""
    run: str
    goal: str
    status: str
    began: float
    seconds: float
    cost: str
    """In words, such as "at least $1.20"."""
    tokens: int
    agents: int
    sessions: int
    questions: int
    team: str
    topology: str
    kind: str
    evenness: float | None
    role_diversity: float
    model_diversity: float
    tasks: list[TaskFacts]


def evenness(shares: Sequence[float]) -> float | None:
    """Pielou's index: 1 when all take an equal part, 0 when one does everything."""
    if len(shares) < 2 or not (total := sum(shares)):
        return None
    return sum(share / total * math.log(total / share) for share in shares if share) / math.log(len(shares))


def diversity(names: Collection[str]) -> float:
    """Blau's index: the chance that two draws differ."""
    return 1 - sum((count / len(names)) ** 2 for count in Counter(names).values()) if names else 0.0


def _covered(spans: Iterable[tuple[float, float]]) -> float:
    total = reached = 0.0
    for start, length in sorted(spans):
        total += max(0, min(length, start + length - reached))
        reached = max(reached, start + length)
    return total


def _model(session: SessionState) -> str:
    return (session.result and session.result.model) or session.started.model or session.started.runtime


def _writing(agent: AgentState) -> list[SessionState]:
    return [session for session in agent.sessions.values() if session.started.writes]


def _misses(agent: AgentState) -> list[bool]:
    """For each pass by a reviewer, whether that same work was sent back before anyone changed it."""
    changes = [session.started.at for session in _writing(agent)]
    misses = []
    for verdict in agent.verdicts:
        if verdict.judge == "review" and verdict.passed:
            changed = next((at for at in changes if at >= verdict.at), math.inf)
            misses.append(any(verdict.at <= rejected.at <= changed for rejected in agent.rejections))
    return misses


def _effort(agents: Collection[AgentState], delivered: bool, lead_seconds: float) -> Effort:
    sessions = [session for agent in agents for session in agent.sessions.values()]
    spans = [(session.started.at, session.result.seconds) for session in sessions if session.result]
    cost, misses = Cost.of(sessions), [miss for agent in agents for miss in _misses(agent)]
    return Effort(
        delivered=delivered,
        rework=sum(len(agent.rejections) for agent in agents),
        lead_seconds=round(lead_seconds, 3),
        cost_usd=cost.usd if cost.complete else None,
        input_tokens=cost.usage.input_tokens,
        cached_tokens=cost.usage.cached_tokens,
        session_seconds=round(sum(length for _, length in spans), 3),
        busy_seconds=round(_covered(spans), 3),
        review_passes=len(misses),
        review_misses=sum(misses),
    )


def _task(agent: AgentState, state: RunState) -> TaskFacts:
    first = _writing(agent)[0]
    lead = (agent.ended.at if agent.ended else state.updated) - (agent.started or first.started).at
    effort = _effort([agent], agent.status == "delivered", lead)
    return TaskFacts(**vars(effort), role=agent.brief.role, model=_model(first))


def facts_of(state: RunState, live: bool = False, journal: str = "") -> RunFacts:
    charter, sessions, status, cost = state.charter, state.sessions, state.status(live), state.cost
    agents = state.agents.values()
    taking_part = [agent for agent in agents if agent.sessions]
    sector = charter.config.sector or (state.root.plan.sector if state.root.plan else "")
    return RunFacts(
        **vars(_effort(agents, status == "delivered", state.updated - state.began)),
        journal=journal,
        run=charter.run,
        goal=headline(charter.brief.goal, 120),
        status=status,
        began=state.began,
        seconds=round(state.seconds, 3),
        cost=str(cost),
        tokens=cost.usage.tokens,
        agents=len(agents),
        sessions=len(sessions),
        questions=len(state.questions),
        team=charter.team.name if charter.team else NO_TEAM,
        topology=state.topology,
        kind=headline(sector).lower() or ("document" if charter.out else "software"),
        evenness=evenness([agent.cost.usage.tokens for agent in taking_part]),
        role_diversity=diversity([session.started.role for session in sessions]),
        model_diversity=diversity([_model(session) for session in sessions]),
        # A rival that lost a vote did not fail: only one of them can be kept.
        tasks=[_task(agent, state) for agent in agents if _writing(agent) and agent.status != "outvoted"],
    )
