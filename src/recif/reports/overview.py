"""A run at a glance: its result so far, and what each agent is doing."""

from __future__ import annotations

from recif.core.config.schema import Limits
from recif.reports.result import AgentResult, Result, result_of
from recif.reports.state import AgentState, RunState


class AgentOverview(AgentResult):
    action: str
    retries: int
    checks_passed: int
    checks_failed: int
    checks: int


class Overview(Result):
    goal: str
    began: float
    """In seconds since the epoch."""
    live: bool
    """Whether a coordinator holds the run."""
    resumable: bool
    limits: Limits
    agents: list[AgentOverview]  # type: ignore[assignment]


def check_outcomes(state: RunState) -> dict[str, list[bool | None]]:
    """How each agent's own checks last went on its work. None is a check that has not been run on it."""
    latest: dict[tuple[str, str], bool | None] = {
        (ran.agent, ran.check.command): ran.passed
        for ran in state.check_runs
        if ran.commit != state.charter.base and not ran.only
    }
    if concluded := state.concluded:
        for check, passed in zip(concluded.checks, concluded.passed, strict=True):
            # A check that stopped the work may still pass on the branch, which lacks that work.
            if state.root.status == "delivered" or latest.get((concluded.agent, check.command)) is not False:
                latest[concluded.agent, check.command] = passed
    # A check runs once on a tree, so a merged agent's pass may be recorded under another's name.
    return {
        path: [
            True if agent.merged and agent is not state.root else latest.get((path, check.command))
            for check in agent.brief.checks
        ]
        for path, agent in state.agents.items()
    }


def retries(agent: AgentState) -> int:
    """How often it began again after its work was sent back."""
    last = max((session.started.at for session in agent.sessions.values()), default=0)
    return sum(rejected.at <= last for rejected in agent.rejections)


def working_seconds(state: RunState, live: bool, now: float) -> float:
    return state.seconds + (max(0, now - state.updated) if live and not state.ended else 0)


def overview_of(state: RunState, report: str, live: bool, now: float) -> Overview:
    result, outcomes = result_of(state, report, live), check_outcomes(state)
    agents = [
        AgentOverview(
            **vars(agent),
            action=state.agents[agent.path].action if live else "",
            retries=retries(state.agents[agent.path]),
            checks_passed=outcomes[agent.path].count(True),
            checks_failed=outcomes[agent.path].count(False),
            checks=len(outcomes[agent.path]),
        )
        for agent in result.agents
    ]
    return Overview(
        **vars(result) | {"agents": agents, "seconds": round(working_seconds(state, live, now), 3)},
        goal=state.charter.brief.goal,
        began=state.began,
        live=live,
        resumable=not live and not (state.ended and state.ended.final),
        limits=state.limits,
    )
