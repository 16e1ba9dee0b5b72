"""The report's sections on the team: who did what, in which phase and at what cost."""

from __future__ import annotations

from collections.abc import Iterator

from recif.core.formats.text import (
    counted,
    dollars,
    duration,
    plain_markdown,
)
from recif.reports.markup import listed, table
from recif.reports.phases import sessions_by_phase
from recif.reports.result import Result
from recif.reports.state import AgentState, Cost, RunState


def _agents(state: RunState, live: bool) -> Iterator[str]:
    def row(agent: AgentState) -> tuple[object, ...]:
        score, cost = "" if agent.score is None else f"{agent.score:g}", agent.cost
        return (
            agent.path,
            state.status_of(agent, live),
            len(agent.sessions),
            score,
            f"{cost.usage.tokens:,}",
            cost,
        )

    yield "## Agents"
    if state.root.plan and state.root.plan.reason:
        yield f"Why this shape: {plain_markdown(state.root.plan.reason)}"
    total = ("**Total**", "", len(state.sessions), "", f"{state.cost.usage.tokens:,}", state.cost)
    rows = [*map(row, state.root.walk()), *[total] * bool(state.root.children)]
    yield table(("Agent", "Status", "Sessions", "Review", "Tokens", "Cost"), rows)
    used = dict.fromkeys(
        f"{each.started.runtime} {(each.result and each.result.model) or ''}".strip()
        for each in state.sessions
    )
    if used:
        cached = state.cost.usage.cached_tokens
        also = f" Cached reads, not counted above: {counted(cached, 'token')}." if cached else ""
        yield f"Run on {plain_markdown(', '.join(used))}.{also}"


def _phases(state: RunState) -> Iterator[str]:
    sessions = sessions_by_phase(
        {path: [each.started for each in agent.sessions.values()] for path, agent in state.agents.items()}
    )
    rows = [
        (
            phase,
            len(found),
            duration(state.phase_seconds[phase]),
            Cost.of([state.agents[each.agent].sessions[each.session] for each in found]),
        )
        for phase, found in sessions.items()
        if found
    ]
    if len(rows) > 1:
        yield "## Phases"
        yield table(("Phase", "Sessions", "Time", "Cost"), rows)


def executive_summary(state: RunState, result: Result) -> Iterator[str]:
    tasks = [
        agent
        for agent in state.root.walk()
        if not agent.children and agent.status not in ("retired", "outvoted")
    ]
    done = sum(agent.status == "delivered" for agent in tasks)
    reworked = sum(bool(agent.rejections) for agent in tasks)
    passing = sum(check.after == "passed" for check in result.checks)
    yield "## Executive summary"
    yield (
        f"Tasks delivered: {done} of {len(tasks)}, with {reworked} sent back at least once. "
        f"Checks passing on the branch: {passing} of {len(result.checks)}. "
        f"Cost: {state.cost} of a budget of {dollars(state.limits.budget_usd)}."
    )


def details(state: RunState, live: bool) -> Iterator[str]:
    plans = [agent.plan for agent in state.root.walk() if agent.plan]
    yield from listed("Decisions", (decision for plan in plans for decision in plan.decisions))
    yield from _agents(state, live)
    yield from _phases(state)
    yield from listed("What was learned", (note.text for note in state.notes if note.kind == "memory"))
