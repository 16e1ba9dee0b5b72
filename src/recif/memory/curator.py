"""The only way into memory. It files tickets, has each ruled on, and records every decision.

A ticket is on disk before anything is done about it, and its decision comes last. So a crash leaves at
worst an open ticket, and ruling on that again gives the same entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace

from recif.core.formats.text import digest, strip_controls
from recif.core.secrets.masking import Masker
from recif.core.translation import stored
from recif.memory import rechecks, remarks
from recif.memory.evidence import EvidenceContext
from recif.memory.judge import Judge
from recif.memory.junk import made_safe
from recif.memory.neighbours import are_near
from recif.memory.records import CHANGES, PERSON, UNDECIDED, Decision, Entry, Proposal, Source, Ticket, now
from recif.memory.ruling import UNCLEAR, Heard, Ruling, awaits_verdict
from recif.memory.store import Store, decided
from recif.memory.verdicts import Case, Verdict
from recif.memory.words import wording

_AT_ONCE = 500

ContextOf = Callable[[Ticket], EvidenceContext | None]
"""None while the ticket's run may still accept or reject the work."""


class Curator:
    """Files tickets and decides what enters memory. Call its methods holding the store's lock."""

    def __init__(self, store: Store, judge: Judge, grounds_of: ContextOf) -> None:
        self._store, self._judge, self._context_of = store, judge, grounds_of
        self._masker = Masker()

    def file(self, proposals: Iterable[tuple[Source, Proposal]]) -> list[str]:
        """Gives the id of each one's ticket. Filing the same thing again changes nothing."""
        known = {ticket.id for ticket in self._store.ticket_ledger.records()}
        ids, tickets, refusals = [], [], []
        for position, (source, proposal) in enumerate(proposals):
            safe, refusal = made_safe(proposal, self._masker)
            identity = digest(source.model_dump_json(), safe.model_dump_json(), position if refusal else "")
            ids.append(identity)
            if identity not in known:
                known.add(identity)
                ticket = Ticket(**safe.model_dump(), id=identity, time=now(), source=source)
                if refusal:
                    refusals.append(Ruling("reject", refusal.rule, refusal.reason).on(identity))
                tickets.append(decided(ticket, refusals[-1]) if refusal else ticket)
        # Refusals go first: the masked text of one must never be taken for an open ticket.
        self._store.file(tickets, refusals)
        return ids

    def _enter(self, ticket: Ticket, ruling: Ruling) -> None:
        replaced = sorted({entry.id for entry in ruling.others})
        if entry := ruling.entry:
            same = (other.id for other in self._store.about(entry.subject))
            beside = [each for each in same if each not in (*replaced, entry.id)]
            earlier = [old for each in self._store.entries("id = ?", entry.id) for old in each.supersedes]
            self._store.put(entry.model_copy(update={"supersedes": replaced or earlier, "beside": beside}))
        elif ticket.status == "accepted":  # It was let in unjudged, and the verdict is against it.
            self._store.retire(digest(ticket.id, ticket.time), "superseded", ticket.id)
        for each in replaced if entry or ruling.action in ("note", "forget") else ():
            self._store.retire(each, "forgotten" if ruling.action == "note" else "superseded", ticket.id)

    def _record(self, rulings: Iterable[tuple[Ticket, Ruling]], in_bulk: bool = False) -> None:
        """`rulings` must be lazy, so that each ticket meets the entries of those before it."""
        decisions = []
        try:
            with self._store.in_bulk() if in_bulk else nullcontext():
                for ticket, ruling in rulings:
                    self._enter(ticket, ruling)
                    decision = ruling.on(ticket.id)
                    if ruling.rule == rechecks.RECHECK or decided(ticket, decision) != ticket:
                        decisions.append(decision)
        finally:
            self._store.record(decisions)

    def _ruler(self) -> Callable[[Ticket, EvidenceContext, Heard | None], Ruling]:
        """Makes the function that rules on a ticket in the light of earlier tickets with the same words."""
        tickets, rulings = self._store.tickets(), self._store.rulings()
        held = {
            (each.trust == PERSON, wording(each.text)): each.id
            for each in tickets
            if each.status == "pending" or (each.kind in CHANGES and each.status == "accepted")
        }
        refused = {wording(each.text): rulings[each.id].by for each in tickets if each.status == "rejected"}
        refused |= {
            wording(each.text): PERSON
            for each in tickets
            if each.status == "rejected" and rulings[each.id].by == PERSON
        }

        def rule(ticket: Ticket, context: EvidenceContext, heard: Heard | None) -> Ruling:
            said, is_theirs = wording(ticket.text), remarks.was_said(ticket, context)
            if refusal := made_safe(ticket, self._masker)[1]:  # Its line may have been appended by hand.
                return Ruling("reject", refusal.rule, refusal.reason)
            if refused.get(said) == PERSON and not is_theirs:
                return Ruling("reject", "refused-before", stored("A person has already refused these words."))
            ruling = self._judge.on_proposal(ticket, context, heard)
            if ruling.entry and not ruling.entry.judged and refused.get(said) == "model":
                ruling = Ruling(
                    "hold", UNCLEAR, stored("A curator once refused these words."), case=ruling.case
                )
            waits = ruling.action == "hold" or ruling.rule == "candidate"
            first = held.setdefault((is_theirs, said), ticket.id) if waits else ""
            if waits and first != ticket.id and not heard:
                return Ruling(
                    "duplicate",
                    "duplicate",
                    stored("Ticket {id} already asks for this.", id=first),
                    data={"of": first},
                )
            return ruling

        return rule

    def settle(self, run: str | None = None, wait: bool = False) -> list[Case]:
        """Rules on open tickets, and again on the unjudged ones of one run or of all. Gives those to judge.

        With `wait`, nothing is decided about those until `hear`.
        """
        rulings, rule, cases = self._store.rulings(), self._ruler(), list[Case]()

        def ruled() -> Iterator[tuple[Ticket, Ruling]]:
            for ticket in self._store.tickets():
                again = ticket.status == "pending" and awaits_verdict(rulings[ticket.id])
                is_due = ticket.status == "open" or (again and run in (None, ticket.source.run))
                if not (is_due and (context := self._context_of(ticket))):
                    continue
                if case := (ruling := rule(ticket, context, None)).case:
                    # Those before it may be entries by the time that its own verdict is applied.
                    earlier = [each.draft for each in cases[-200:] if are_near(case.draft, each.draft)]
                    near = {entry.id: entry for entry in (*case.neighbours, *earlier[-5:])}
                    others = [entry for entry in case.related if entry.id not in near]
                    cases.append(replace(case, neighbours=list(near.values()), related=others))
                if not (case and wait):
                    yield ticket, ruling

        self._record(ruled())
        return cases

    def hear(self, cases: Sequence[Case], verdicts: Sequence[Verdict]) -> None:
        """Applies a model's verdicts. A case that has none is ruled on without."""
        given, rule = {each.ticket: self._without_secrets(each) for each in verdicts}, self._ruler()
        unsettled = {
            each.id: each
            for each in self._store.tickets()
            if each.status in UNDECIDED or (each.id in given and each.trust in ("cited", "reported"))
        }

        def ruled() -> Iterator[tuple[Ticket, Ruling]]:
            for case in cases:
                verdict = given.get(case.ticket.id)
                if case.again and self._store.entries("id = ? and not retired", case.again.id):
                    yield case.ticket, rechecks.rule_on(case, verdict)
                elif (ticket := unsettled.get(case.ticket.id)) and (context := self._context_of(ticket)):
                    yield ticket, rule(ticket, context, (case, verdict) if verdict else None)

        self._record(ruled())

    def _without_secrets(self, verdict: Verdict) -> Verdict:
        reason = made_safe(Proposal(text=verdict.reason), self._masker)[0].text
        text = strip_controls(verdict.text)[: remarks.LONGEST]
        unsafe = made_safe(Proposal(text=text, evidence=verdict.evidence), self._masker)[1]
        return verdict.model_copy(
            update={"reason": reason} | ({"text": "", "evidence": []} if unsafe else {"text": text})
        )

    def approve(
        self,
        tickets: Sequence[Ticket],
        replaces: Callable[[Ticket], list[Entry]],
        fallback: EvidenceContext,
        own: bool,
    ) -> None:
        """Makes entries of tickets. `replaces` is asked about each once those before it are entries."""

        def rule(ticket: Ticket) -> Ruling:
            return self._judge.on_approval(
                ticket, self._context_of(ticket) or fallback, replaces(ticket), own
            )

        for start in range(0, len(tickets), _AT_ONCE):
            self._record(((each, rule(each)) for each in tickets[start : start + _AT_ONCE]), in_bulk=True)

    def reject(self, ticket: Ticket, reason: str) -> None:
        said = made_safe(Proposal(text=reason or stored("A person refused it.")), self._masker)[0].text
        self._record([(ticket, Ruling("reject", PERSON, said, by=PERSON))])

    def forget(self, entries: Sequence[Entry], reason: str, by: str = PERSON) -> None:
        """Retires entries. Only what a person removed is `forgotten`, which agents cannot bring back."""
        common = {"time": now(), "action": "forget", "rule": by, "reason": reason, "by": by}
        self._store.record(
            [
                Decision.model_validate(common | {"ticket": entry.ticket, "entry": entry.id})
                for entry in entries
            ]
        )
        for entry in entries:
            self._store.retire(entry.id, "forgotten" if by == PERSON else "superseded", entry.ticket)
