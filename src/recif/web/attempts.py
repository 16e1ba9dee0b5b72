"""Finds the commits before and after each of an agent's attempts."""

from __future__ import annotations

from dataclasses import dataclass

from recif.app.monitor.follow import RunFollower
from recif.core import events as e
from recif.core.brief import ROOT, parent_of
from recif.reports.state import AgentState


@dataclass(frozen=True)
class Attempt:
    number: int
    status: str
    """`rejected`, `accepted`, or `unjudged` for work that has met no verdict."""
    old: str
    new: str
    judge: str = ""
    reason: str = ""


def attempts(watch: RunFollower, agent: AgentState) -> list[Attempt]:
    """Lists an agent's work as it was sent back each time, then as it was merged or as it last stood."""
    state, parent = watch.state, watch.state.agents.get(parent_of(agent.path))
    base = commit = state.charter.base
    line = parent.started.base if parent and parent.started else base
    found: list[Attempt] = []
    for event in watch.events:
        own = event.agent == agent.path
        match event:
            case e.Merged() if own:
                # The root is judged on all that its branch holds, with what earlier runs did.
                span = (state.charter.origin if agent.path == ROOT else line), event.commit
                return [*found, Attempt(len(found) + 1, "accepted", *span)]
            case e.Merged() if parent_of(event.agent) == agent.path:
                commit = event.commit
            case e.Merged() if parent and parent_of(event.agent) == parent.path:
                line = event.commit
            case e.AgentStarted() if own:
                base = commit = event.base
            case e.Bounced() if own:
                base, commit = event.base, event.commit
            case e.SessionEnded() if own and event.ref:
                commit = event.commit
            case e.Judged() if own and not event.passed and not event.judge.endswith(" reply"):
                commit = event.commit
            case e.Rejected() if own:
                found.append(Attempt(event.attempt, "rejected", base, commit, event.judge, event.reason))
    is_new = not found or found[-1].new != commit
    return [*found, *[Attempt(len(found) + 1, "unjudged", base, commit)] * is_new]
