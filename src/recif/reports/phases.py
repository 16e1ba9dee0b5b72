"""Tuckman's five phases, read from a journal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import get_args

from recif.core import events as e
from recif.core.brief import ROOT
from recif.core.steps import Phase, step

PHASES: tuple[Phase, ...] = get_args(Phase)


def next_phase(phase: Phase, event: e.Event) -> Phase:
    """The phase of the run as a whole, which is that of its root."""
    match event:
        case e.RunEnded(final=True):
            return "adjourning"
        case e.AgentEnded() if event.agent == ROOT:
            return "adjourning"
        case e.SessionStarted() | e.AgentStarted() if event.agent != ROOT:
            return "performing"
        case e.SessionStarted() if phase != "adjourning":
            return step(event.step).phase
    return phase


def sessions_by_phase(
    by_agent: Mapping[str, Sequence[e.SessionStarted]],
) -> dict[Phase, list[e.SessionStarted]]:
    """The triage call is the plan, unless an argument follows it: then it only formed the team."""
    found: dict[Phase, list[e.SessionStarted]] = {phase: [] for phase in PHASES}
    for sessions in by_agent.values():
        phases = [step(session.step).phase for session in sessions]
        for index, (session, phase) in enumerate(zip(sessions, phases, strict=True)):
            triage = phase == "norming" and "storming" in phases[index:]
            found["forming" if triage else phase].append(session)
    return found
