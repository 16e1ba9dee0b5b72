"""What a run's journal says about the claims that were made in it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from recif.core.brief import ROOT, lineage
from recif.core.events import (
    AgentCreated,
    Answered,
    Asked,
    CheckRan,
    CommandRan,
    Event,
    Merged,
    Planned,
    Rejected,
    RunStarted,
    SessionEnded,
    Told,
    branch_head,
)
from recif.core.formats.text import headline, strip_controls
from recif.core.prompts import clip
from recif.core.steps import step_of
from recif.core.system.places import CONTEXT
from recif.documents.form import Unreadable
from recif.documents.reading import is_packed, text_of
from recif.memory import remarks
from recif.memory.code import Code
from recif.memory.evidence import Documents, EvidenceContext
from recif.memory.records import ADJOURNING, PERSON, REMARK, REVIEW, Proposal, Ticket

E = TypeVar("E", bound=Event)
TRIED = "memory:tried:"
"""Starts the key of a command that was run to prove a claim."""


def _remark(text: str, about: str, **more: str) -> Proposal:
    words = strip_controls(text).strip()[: remarks.LONGEST]
    return Proposal(kind=REMARK, text=words, data={"about": headline(about, 300), **more})


def _text(name: str, read: Callable[[], bytes | None]) -> str | None:
    try:
        return None if (data := read()) is None else text_of(name, data)
    except (Unreadable, OSError):
        return None


class RunHistory:
    def __init__(self, events: Sequence[Event], code: Code, sources: Path) -> None:
        """`sources` is the folder of the run's source material."""
        self._events, self._sources = events, sources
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

    def said(self) -> Iterator[tuple[str, Proposal]]:
        """Yields what a person said to the run, each with the way that it came."""
        goal, asked = self.charter.brief.goal, {each.question: each for each in self.all(Asked)}
        for told in self.all(Told):
            yield "tell", _remark(told.text, goal)
        for answer in self.all(Answered):
            if answer.text.strip() and (question := asked.get(answer.question)):
                about = " ".join(question.text.split()) if question.wants_text else goal
                yield "answer" if answer.approved else "reject", _remark(answer.text, about)
        for each in self.charter.remarks:
            yield REVIEW, _remark(each.text, f"{each.path} {goal}", author=each.author, url=each.url)

    def _documents(self) -> Documents:
        """Gives the run's sources, its PDF and Office files, and a delivery that no `apply` will bring."""
        charter, code = self.charter, self.code
        changed = code.git("diff", "--name-only", "-z", charter.origin, code.commit) if charter.out else ""
        committed = [*(changed or "").split("\0")[:-1], *filter(is_packed, code.paths())]
        readers = {path: partial(_text, path, partial(code.content, path)) for path in committed}
        for path in charter.context:
            form = charter.text_forms.get(path, path)
            file = self._sources / form.removeprefix(f"{CONTEXT}/")
            readers[path] = readers[form] = partial(_text, form, file.read_bytes)
        return Documents(readers)

    @cached_property
    def context(self) -> EvidenceContext:
        """What any claim of the run is checked against."""
        tried = [ran for ran in self.all(CommandRan) if ran.key.startswith(TRIED)]
        return EvidenceContext(
            self.code,
            self._base,
            {ran.check.command: ran.output for ran in self.all(CheckRan) if ran.passed}
            | {ran.command: ran.output for ran in tried if ran.passed},
            failures={ran.command: ran.output for ran in tried if not ran.passed},
            documents=self._documents(),
            said=tuple(remark.text for _, remark in self.said()),
        )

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
        if (agent := ticket.source.agent) == PERSON:
            return self.context
        if agent not in self._accounts:
            self._accounts[agent] = self._account(agent)
        prompt, journal = self._accounts[agent]
        if ticket.source.session == ADJOURNING:
            return replace(self.context, journal=journal)
        return replace(self.context, journal=journal, prompt=prompt, rejected=self._sent_back(ticket))
