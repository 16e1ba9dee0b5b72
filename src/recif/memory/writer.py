"""Everything that can be done to memory. Each change goes through the curator, under the store's lock."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from recif.core.errors import InputError, suggestion
from recif.core.prompts import clip
from recif.core.secrets.leaks import without_leaks
from recif.core.secrets.masking import Masker
from recif.core.translation import stored
from recif.memory import rechecks, routing
from recif.memory.curator import Curator
from recif.memory.evidence import EvidenceContext, weigh
from recif.memory.index import topic_of
from recif.memory.judge import Judge
from recif.memory.junk import made_safe
from recif.memory.proposals import KINDS, SCOPES, memory_events, proposal_of
from recif.memory.reader import MemoryReader
from recif.memory.records import (
    DEPRECATION,
    MALFORMED,
    PERSON,
    RULE,
    TYPE_OF_KIND,
    UNDECIDED,
    Entry,
    Proposal,
    Source,
    Ticket,
    now,
)
from recif.memory.store import Audience
from recif.memory.verdicts import BATCH, Case, Verdict, Verdicts, question

Ask = Callable[[str], Awaitable[Verdicts]]
"""Puts a prompt to a model."""


@dataclass(frozen=True)
class Citation:
    cited: str
    text: str
    problem: str
    """Why nothing was found there."""


def _proposal(item: Mapping[str, Any]) -> Proposal:
    try:
        return proposal_of(item)
    except ValueError:
        raise InputError(stored("The text is empty."), stored("Say what to remember.")) from None


def checked(item: Mapping[str, Any]) -> Proposal:
    """Reads a person's proposal, and refuses a slip that an agent would be forgiven."""
    for key, known in (("type", KINDS), ("kind", KINDS), ("scope", SCOPES)):
        if item.get(key) and str(item[key]).strip().lower().replace("_", "-") not in known:
            choices = {"scope": set(SCOPES.values())}.get(key) or {*TYPE_OF_KIND, *TYPE_OF_KIND.values()}
            raise InputError(
                f"There is no {key} named {item[key]!r:.60}.", suggestion(str(item[key]), choices)
            )
    proposal, always = _proposal(item), str(item.get("always") or "false").strip().lower()
    if always not in ("true", "false"):
        raise InputError(f"`always` cannot be {item['always']!r:.60}.", "Give true or false.")
    is_rule = always == "true" or RULE in (str(item.get(key)).strip().lower() for key in ("type", "kind"))
    return proposal.model_copy(update={"data": proposal.data | {"always": True}}) if is_rule else proposal


def _signed(proposals: Sequence[Proposal], team: str, role: str) -> Iterator[tuple[Source, Proposal]]:
    """Gives each proposal a source. A repeated subject gets a new one, so that it makes a new ticket."""
    source, topics = Source(agent=PERSON, session=now(), team=team, role=role), set[str]()
    for proposal in proposals:
        if (topic := topic_of(proposal.subject)) and topic in topics:
            source, topics = source.model_copy(update={"session": now()}), set()
        topics.add(topic)
        yield source, proposal


class MemoryWriter(MemoryReader):
    def grounds_of(self, ticket: Ticket) -> EvidenceContext | None:
        """What to check a ticket against. None puts it off. Here, the project's files as they are."""
        return EvidenceContext(self.code())

    def require_person(self) -> None:
        """Raises if the caller is an agent. It is called before whatever only a person may do."""

    def _curator(self) -> Curator:
        return Curator(self.store, Judge(self.store, lambda: self._search, self.settings), self.grounds_of)

    @contextmanager
    def curating(self) -> Iterator[Curator]:
        """Holds the lock, and leaves the derived files up to date."""
        with self.store.writing():
            yield self._curator()
            if self.store.entry_stores:
                self.store.write_derived("soul.md", self.soul())
            routing.write_routes(self.store)

    def _tickets(self, ids: Sequence[str]) -> list[Ticket]:
        tickets = {ticket.id: ticket for ticket in self.store.tickets()}
        return [tickets[each] for each in ids if each in tickets]

    def file(self, proposals: Sequence[Proposal], source: Source | str) -> list[Ticket]:
        """Files tickets and lets nothing in. They are on disk when this returns."""
        if not proposals:
            return []
        source = Source(agent=source) if isinstance(source, str) else source
        if source.agent == PERSON:
            self.require_person()
        with self.store.writing():
            ids = self._curator().file((source, proposal) for proposal in proposals)
        return self._tickets(ids)

    def propose(self, item: Mapping[str, Any], source: Source | str) -> Ticket:
        """Files one ticket. `item` has `text`, and may have `kind`, `subject`, `scope` and `evidence`."""
        return self.file([_proposal(item)], source)[0]

    def capture(self, reply: str, source: Source | str) -> list[Ticket]:
        """Files the reply's `## Memory Events`. Capturing the same reply again adds nothing."""
        return self.file(memory_events(reply), source)

    def settle(self, run: str | None = None, *, wait: bool = False) -> list[Case]:
        """Has the rules decide what they can, with no model. Gives the cases for a model to judge.

        Meanwhile those are `cited` or pending. With `wait` they stay as they are until `hear`.
        """
        brought = self.store.team_proposals()
        if not (brought or self.store.ticket_ledger.files()):
            return []
        with self.curating() as curator:
            curator.file(brought)
            return curator.settle(run, wait)

    def rechecks(self, entries: Iterable[Entry], context: EvidenceContext | None = None) -> list[Case]:
        """Makes cases of those entries that are stale or were never checked, unless they were put already."""
        context, cases = context or EvidenceContext(self.code()), []
        tickets = {ticket.id: ticket for ticket in self.store.tickets()}
        for entry in entries:
            entry = entry.model_copy(update={"status": self.store.status(entry, context.code)})
            if entry.status == "stale" or (entry.status, entry.trust) == ("active", "cited"):
                # A check or a document is in the run that the entry came from.
                own = (
                    None
                    if entry.lines or entry.ticket not in tickets
                    else self.grounds_of(tickets[entry.ticket])
                )
                if case := rechecks.case_of(entry, own or context):
                    cases.append(replace(case, neighbours=self.near(entry)))
        heard = [each.data for each in self.store.decisions() if each.rule == rechecks.RECHECK]
        return list(rechecks.unanswered(cases, heard))

    def hear(self, cases: Sequence[Case], verdicts: Sequence[Verdict]) -> None:
        """Applies a model's verdicts on these cases."""
        with self.curating() as curator:
            curator.hear(cases, verdicts)

    async def curate(self, ask: Ask) -> None:
        """Has a model judge the tickets, then the stale and the `cited` entries, in one call a batch."""
        cases = [*self.settle(wait=True), *self.rechecks(self.live())]
        try:
            while batch := cases[:BATCH]:
                self.hear(batch, (await ask(question(batch))).verdicts)
                del cases[:BATCH]
        finally:
            if unheard := [case for case in cases if not case.again]:
                self.hear(unheard, [])

    def add_all(self, proposals: Sequence[Proposal], team: str = "", role: str = "") -> list[Ticket]:
        """Adds a person's own entries, approved at once. Each replaces what has its subject, in their order.

        A secret or a machine path is still refused.
        """
        self.require_person()
        context = EvidenceContext(self.code())
        for proposal in proposals:
            if proposal.evidence and not (support := weigh(proposal, context)).kept:
                raise InputError(
                    support.problems,
                    stored("Cite a file and its lines, such as app/config.py:12, or nothing."),
                )
        named = [[*map(self.entry, proposal.replaces)] for proposal in proposals]

        def displaced(ticket: Ticket) -> list[Entry]:
            audience = Audience.of(ticket.scope, role, team)
            return replaced[ticket.id] or [*filter(audience.sees, self.store.about(ticket.subject))]

        with self.curating() as curator:
            ids = curator.file(_signed(proposals, team, role))
            replaced = dict(zip(ids, named, strict=True))
            filed = {ticket.id: ticket for ticket in self._tickets(ids) if ticket.status == "open"}
            curator.approve(list(filed.values()), displaced, context, own=True)
        return self._tickets(ids)

    def add(self, type: str, text: str, *, team: str = "", role: str = "", **fields: Any) -> Ticket:
        """Adds a person's entry over any of its subject.

        `fields` are subject, scope, evidence, replaces, and `always` for a standing rule.
        """
        return self.add_all([checked({"type": type, "text": text, **fields})], team, role)[0]

    def confirm(self, entry_id: str, evidence: Sequence[str] = (), *, always: bool = False) -> Ticket:
        """Records a person's word that an entry is true of the code as it is now, and over any rival."""
        return self.correct(entry_id, self.entry(entry_id).text, evidence, always=always)

    def correct(
        self, entry_id: str, text: str, evidence: Sequence[str] = (), *, always: bool = False
    ) -> Ticket:
        """Replaces an entry, and any rival, by a person's own words."""
        entry, code = self.entry(entry_id), self.code()
        fields = entry.model_dump(include={"kind", "subject", "scope"})
        fields["text"] = _proposal({"text": text}).text
        replaces = [each.id for each in (entry, *self.store.rivals(entry, code))]
        fields["data"] = {"always": True} if always or entry.always else {}
        # A rule must outlast the lines that suggested it, and those of a run not yet applied are not here.
        own = [] if always or entry.status == "waiting" else entry.lines
        cited = evidence or [str(lines) for lines in own if code.lines(lines.path)]
        return self.add_all(
            [Proposal(**fields, evidence=list(cited), replaces=replaces)], entry.team, entry.role
        )[0]

    def _undecided(self, ticket_id: str, allowed: Iterable[str]) -> Ticket:
        self.require_person()
        if (ticket := self.ticket(ticket_id)).status not in allowed:
            raise InputError(
                stored("Ticket {id} is already {status}.", id=ticket.id, status=ticket.status),
                stored("See: recif memory why {id}", id=ticket.id),
            )
        return ticket

    def replaced_by(self, ticket: Ticket) -> list[Entry]:
        """What approval would supersede: the entries that it contradicts, or shares a subject with."""
        ruling, similar = self.store.rulings().get(ticket.id), self.similar_to(ticket)
        judged = similar if ruling and ruling.rule in ("conflict", "team-scope", RULE, DEPRECATION) else []
        audience = Audience.of(ticket.scope, ticket.source.role, ticket.source.team)
        same = [entry for entry in self.store.about(ticket.subject) if entry not in judged]
        return [entry for entry in (*judged, *same) if audience.sees(entry)]

    def clashes(self, item: Ticket | Entry) -> list[Entry]:
        """The entries that a ticket may repeat or contradict, or an entry's rivals."""
        if isinstance(item, Entry):
            return self.store.rivals(item, self.code())
        return [*{each.id: each for each in (*self.replaced_by(item), *self.similar_to(item))}.values()]

    def citations(self, item: Ticket | Entry) -> list[Citation]:
        """What a ticket cites, in the work that it came from. For an entry, in the files as they are."""
        tickets = [item] if isinstance(item, Ticket) else [] if item.lines else self._tickets([item.ticket])
        context = self.grounds_of(tickets[0]) if tickets else None
        claim = Proposal(kind=item.kind, text=item.text, evidence=item.evidence)
        return [
            Citation(each.cited, without_leaks(clip(each.shown, 6000)), each.problem)
            for each in weigh(claim, context or EvidenceContext(self.code())).findings
        ]

    def approve(
        self, ticket_id: str, replaces: Sequence[str] | None = None, *, always: bool = False, text: str = ""
    ) -> Ticket:
        """Lets a ticket in. `replaces` names what it supersedes, in place of what `replaced_by` gives.

        `always` makes it a standing rule, as what a person said to a run is in any case. `text` rewords it.
        """
        ticket = self._undecided(ticket_id, (*UNDECIDED, "rejected"))
        if ticket.status == "open":
            self.settle(ticket.source.run)
            ticket = self.ticket(ticket.id)
        ruling = self.store.rulings().get(ticket.id)
        if ruling and ruling.rule in ("secret", "machine-path", MALFORMED):
            raise InputError(
                f"Ticket {ticket.id} cannot be approved. {ticket.reason}",
                "Write it yourself: recif memory add",
            )
        if ticket.status in ("accepted", "duplicate"):
            return ticket
        if text:
            worded = _proposal({"text": text})
            if refusal := made_safe(worded, Masker())[1]:
                raise InputError(refusal.reason, stored("Correct that, and add it again."))
            ticket = ticket.model_copy(update={"text": worded.text})
        replaced = self.replaced_by(ticket) if replaces is None else [self.entry(each) for each in replaces]
        ticket = ticket.model_copy(update={"data": ticket.data | {"always": always}})
        with self.curating() as curator:
            curator.approve([ticket], lambda _: replaced, EvidenceContext(self.code()), own=False)
        return self.ticket(ticket.id)

    def reject(self, ticket_id: str, reason: str = "") -> Ticket:
        ticket = self._undecided(ticket_id, UNDECIDED)
        with self.curating() as curator:
            curator.reject(ticket, reason)
        return self.ticket(ticket.id)

    def forget(self, entry_id: str) -> Entry:
        """Retires an entry. It is never recalled again, and stays in `forgotten/` for the record."""
        self.require_person()
        entry = self.entry(entry_id)
        with self.curating() as curator:
            curator.forget([entry], stored("A person removed it."))
        return entry

    def clear(self, type: str | None = None) -> list[Entry]:
        """Forgets every entry of one type, or of all."""
        self.require_person()
        if entries := self.live(type):
            with self.curating() as curator:
                curator.forget(entries, f"A person cleared {type or 'all'} memory.")
        return entries
