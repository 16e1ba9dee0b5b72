"""The report's sections on the team: who did what, in which phase and at what cost."""

from __future__ import annotations

from collections.abc import Iterator

from recif.core.formats.text import (
    dollars,
    duration,
    plain_markdown,
    tokens,
)
from recif.core.translation import number, shown, term, tr
from recif.reports.markup import heading, listed, table
from recif.reports.phases import sessions_by_phase
from recif.reports.result import Result
from recif.reports.state import AgentState, Cost, RunState


def _agents(state: RunState, live: bool) -> Iterator[str]:
    def row(agent: AgentState) -> tuple[object, ...]:
        score, cost = "" if agent.score is None else number(agent.score, "g"), agent.cost
        status = term(state.status_of(agent, live))
        return agent.path, status, len(agent.sessions), score, number(cost.usage.tokens), shown(cost)

    yield heading(tr("Agents"))
    if state.root.plan and state.root.plan.reason:
        yield tr("Why this shape: {reason}", reason=plain_markdown(state.root.plan.reason))
    total = (tr("**Total**"), "", len(state.sessions), "", number(state.cost.usage.tokens), shown(state.cost))
    rows = [*map(row, state.root.walk()), *[total] * bool(state.root.children)]
    yield table((tr("Agent"), tr("Status"), tr("Sessions"), tr("Review"), tr("Tokens"), tr("Cost")), rows)
    used = dict.fromkeys(
        f"{each.started.runtime} {(each.result and each.result.model) or ''}".strip()
        for each in state.sessions
    )
    if used:
        cached = state.cost.usage.cached_tokens
        ran = tr("Run on {models}.", models=plain_markdown(", ".join(used)))
        also = tr("Cached reads, not counted above: {tokens}.", tokens=shown(tokens(cached)))
        yield f"{ran} {also}" if cached else ran


def _phases(state: RunState) -> Iterator[str]:
    sessions = sessions_by_phase(
        {path: [each.started for each in agent.sessions.values()] for path, agent in state.agents.items()}
    )
    rows = [
        (
            term(phase),
            len(found),
            shown(duration(state.phase_seconds[phase])),
            shown(Cost.of([state.agents[each.agent].sessions[each.session] for each in found])),
        )
        for phase, found in sessions.items()
        if found
    ]
    if len(rows) > 1:
        yield heading(tr("Phases"))
        yield table((tr("Phase"), tr("Sessions"), tr("Time"), tr("Cost")), rows)


def executive_summary(state: RunState, result: Result) -> Iterator[str]:
    tasks = [
        agent
        for agent in state.root.walk()
        if not agent.children and agent.status not in ("retired", "outvoted")
    ]
    done = sum(agent.status == "delivered" for agent in tasks)
    reworked = sum(bool(agent.rejections) for agent in tasks)
    passing = sum(check.after == "passed" for check in result.checks)
    yield heading(tr("Executive summary"))
    yield tr(
        "Tasks delivered: {done} of {tasks}, with {reworked} sent back at least once. "
        "Checks passing on the branch: {passing} of {checks}. Cost: {cost} of a budget of {budget}.",
        done=done,
        tasks=len(tasks),
        reworked=reworked,
        passing=passing,
        checks=len(result.checks),
        cost=shown(state.cost),
        budget=shown(dollars(state.limits.budget_usd)),
    )


def details(state: RunState, live: bool) -> Iterator[str]:
    plans = [agent.plan for agent in state.root.walk() if agent.plan]
    yield from listed(tr("Decisions"), (decision for plan in plans for decision in plan.decisions))
    yield from _agents(state, live)
    yield from _phases(state)
    yield from listed(
        tr("What was learned"), (shown(note.text) for note in state.notes if note.kind == "memory")
    )
