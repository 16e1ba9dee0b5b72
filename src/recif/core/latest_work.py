"""Finds in an agent's records the work that it had come to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from recif.core.brief import ROOT, Charter
from recif.core.events import AgentStarted, Bounced, Event, Judged, SessionEnded, SessionStarted


@dataclass
class LatestWork:
    base: str = ""
    commit: str = ""
    """Empty if the agent has not started."""
    conflicts: list[str] = field(default_factory=list)
    """Those of its latest merge, resolved or not."""


def latest_work(charter: Charter, agent: str, events: Iterable[Event]) -> LatestWork:
    start = charter.head_start if agent == ROOT else None
    work = LatestWork(charter.base, start.commit, start.conflicts) if start else LatestWork()
    for event in (event for event in events if event.agent == agent):
        match event:
            case AgentStarted() if not start:
                work = LatestWork(event.base, event.base)
            case Bounced():
                work = LatestWork(event.base, event.commit, event.conflicts)
            case SessionStarted() if event.writes:
                work.commit = event.commit
            case SessionEnded() if event.ref:
                work.commit = event.commit
            case Judged(judge="scope"):
                work.commit = event.restart_from or event.commit
    return work
