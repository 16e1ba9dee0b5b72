"""What a run's journal says about the claims that were made in it."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeVar

from recif.core.brief import ROOT, lineage
from recif.core.events import (
    AgentCreated,
    CheckRan,
    Event,
    Merged,
    Planned,
    Rejected,
    RunStarted,
    SessionEnded,
    branch_head,
)
from recif.core.prompts import clip
from recif.core.steps import step_of
from recif.memory.code import Code
from recif.memory.evidence import EvidenceContext
from recif.memory.records import ADJOURNING, Ticket

E = TypeVar("E", bound=Event)


class RunHistory:
    def __init__(self, events: Sequence[Event], code: Code) -> None:
        self._events = events
        self.charter = self.all(RunStarted)[0].charter
        self.briefs = {created.agent: created.brief for created in self.all(AgentCreated)}
        self.merged = {merged.agent: merged for merged in self.all(Merged)}
        self.code = code.at(branch_head(self.charter.base, events))
        self._base = code.at(self.charter.origin)
        self._accounts: dict[str, tuple[str, str]] = {}

    def all(self, kind: type[E], agent: str = "") -> list[E]:
        return [event for event in self._events if isinstance(event, kind) and agent in ("", event.agent)]

    def accepted(self, agent: str) -> bool:
        """Whether its work reached the run's branch. The root's children are merged straight into that."""
        return all(path in self.merged for path in lineage(agent)[:-1] or [ROOT])

    def _sent_back(self, ticket: Ticket) -> bool:
        source = ticket.source
        if not self.accepted(source.agent):
            return True
        if step_of(source.session) == "plan":
            return False
        ended = (each.at for each in self.all(SessionEnded, source.agent) if each.session == source.session)
        said_at = next(ended, None) or datetime.fromisoformat(ticket.time).timestamp()
        return any(rejected.at >= said_at for rejected in self.all(Rejected, source.agent))

    @cached_property
    def _checks(self) -> dict[str, str]:
        return {ran.check.command: ran.output for ran in self.all(CheckRan) if ran.passed}

    def _account(self, agent: str) -> tuple[str, str]:
        """What the agent was told, and what then happened to it."""
        brief, team = self.briefs.get(agent, self.charter.brief), self.charter.team
        told = [
            brief.goal,
            self.charter.brief.goal,
            *brief.decisions,
            self.charter.config.role(brief.role).instructions,
        ]
        told += [team.instructions, *(skill.body for skill in team.skills)] if team else []
        merged = self.merged.get(agent)
        change = merged and self.code.git("show", "--format=%s", "-U0", "--no-ext-diff", merged.commit)
        happened = [
            f"Goal: {clip(brief.goal, 2000)}",
            *(f"Decided: {each}" for planned in self.all(Planned, agent) for each in planned.plan.decisions),
            *(f"Sent back: {clip(rejected.reason, 2000)}" for rejected in self.all(Rejected, agent)),
            f"Change: {clip(change or 'none', 20_000)}",
        ]
        return "\n".join(told), "\n".join(happened)

    def grounds(self, ticket: Ticket) -> EvidenceContext:
        agent = ticket.source.agent
        if agent not in self._accounts:
            self._accounts[agent] = self._account(agent)
        prompt, journal = self._accounts[agent]
        if ticket.source.session == ADJOURNING:
            return EvidenceContext(self.code, self._base, self._checks, journal)
        return EvidenceContext(self.code, self._base, self._checks, journal, prompt, self._sent_back(ticket))
