"""The only way into memory. It files tickets, has each ruled on, and records every decision.

A ticket is on disk before anything is done about it, and its decision comes last. So a crash leaves at
worst an open ticket, and ruling on that again gives the same entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace

from recif.core.secrets.masking import Masker
from recif.memory.evidence import EvidenceContext
from recif.memory.neighbours import are_near
from recif.memory.ranking import follow_on
from recif.memory.records import CHANGES, PERSON, Decision, Entry, Proposal, Source, Ticket, digest, now
from recif.memory.rules import made_safe
from recif.memory.rulings import UNCLEAR, Judge, Ruling
from recif.memory.store import Store, decided
from recif.memory.verdicts import Case, Verdict
from recif.memory.words import wording

_AT_ONCE = 500

ContextOf = Callable[[Ticket], EvidenceContext | None]
"""None while the ticket's run may still accept or reject the work."""


def _decision(ticket: Ticket, ruling: Ruling) -> Decision:
    others = list(dict.fromkeys(entry.id for entry in ruling.others))
    return Decision(
        time=now(),
        ticket=ticket.id,
        action="update" if ruling.entry and others else ruling.action,
        rule=ruling.rule,
        reason=ruling.reason,
        by=ruling.by,
        trust=ruling.trust,
        entry=ruling.entry.id if ruling.entry else "",
        others=others,
    )


class Curator:
    """Files tickets and decides what enters memory. Call its methods holding the store's lock."""

    def __init__(self, store: Store, judge: Judge, grounds_of: ContextOf) -> None:
        self._store, self._judge, self._context_of = store, judge, grounds_of
        self._masker = Masker()
        self._last: tuple[Source, str] | None = None
        self._in_order = True
        """Whether entries that are written one after the other explain each other."""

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
                    refusals.append(_decision(ticket, Ruling("reject", refusal.rule, refusal.reason)))
                tickets.append(decided(ticket, refusals[-1]) if refusal else ticket)
        # Refusals go first: the masked text of one must never be taken for an open ticket.
        self._store.decision_ledger.append(refusals)
        self._store.ticket_ledger.append(tickets)
        return ids

    def _enter(self, ticket: Ticket, ruling: Ruling) -> None:
        replaced = sorted({entry.id for entry in ruling.others})
        if entry := ruling.entry:
            beside = [
                other.id
                for other in self._store.about(entry.subject)
                if other.id not in (*replaced, entry.id)
            ]
            after = self._last[1] if self._last and self._last[0] == ticket.source else ""
            self._store.put(
                entry.model_copy(update={"supersedes": replaced, "beside": beside, "after": after})
            )
            self._last = (ticket.source, entry.id) if self._in_order else None
        for each in replaced if entry or ruling.action == "note" else ():
            self._store.retire(each, "superseded" if entry else "forgotten")

    def _record(self, rulings: Iterable[tuple[Ticket, Ruling]], in_bulk: bool = False) -> None:
        """`rulings` must be lazy, so that each ticket meets the entries of those before it."""
        decisions = []
        try:
            with self._store.in_bulk() if in_bulk else nullcontext():
                for ticket, ruling in rulings:
                    self._enter(ticket, ruling)
                    decision = _decision(ticket, ruling)
                    if decided(ticket, decision) != ticket:
                        decisions.append(decision)
        finally:
            self._store.decision_ledger.append(decisions)

    def _rule(
        self, ticket: Ticket, context: EvidenceContext, heard: tuple[Case, Verdict] | None = None
    ) -> Ruling:
        if refusal := made_safe(ticket, self._masker)[1]:  # Its line may have been appended by hand.
            return Ruling("reject", refusal.rule, refusal.reason)
        return self._judge.on_proposal(ticket, context, heard)

    def settle(self, run: str | None = None) -> list[Case]:
        """Rules on open tickets, and again on the unclear ones of one run or of all. Gives the unclear."""
        tickets, rulings = self._store.tickets(), self._store.rulings()
        held = {wording(ticket.text): ticket.id for ticket in tickets if ticket.status == "pending"}
        held |= {
            wording(each.text): each.id
            for each in tickets
            if each.kind in CHANGES and each.status == "accepted"
        }
        refused = {
            wording(each.text)
            for each in tickets
            if each.status == "rejected" and rulings[each.id].by == PERSON
        }
        cases: list[Case] = []

        def rule(ticket: Ticket, context: EvidenceContext) -> Ruling:
            if (said := wording(ticket.text)) in refused:
                return Ruling("reject", "refused-before", "A person has already refused these words.")
            ruling = self._rule(ticket, context)
            if (ruling.action == "hold" or ruling.rule == "candidate") and held.setdefault(
                said, ticket.id
            ) != ticket.id:
                return Ruling("duplicate", "duplicate", f"Ticket {held[said]} already asks for this.")
            if case := ruling.case:
                # Those before it may be entries by the time that its own verdict is applied.
                earlier = [each.draft for each in cases[-200:] if are_near(case.draft, each.draft)]
                cases.append(replace(case, neighbours=[*case.neighbours, *earlier[-5:]]))
            return ruling

        unsettled = [
            each
            for each in tickets
            if each.status == "open" or (rulings[each.id].rule == UNCLEAR and run in (None, each.source.run))
        ]
        self._record((each, rule(each, context)) for each in unsettled if (context := self._context_of(each)))
        return cases

    def hear(self, cases: Sequence[Case], verdicts: Sequence[Verdict]) -> None:
        """Applies a model's verdicts. A case without a usable one goes on waiting for a person."""
        given = {verdict.ticket: verdict for verdict in verdicts}
        pending = {ticket.id: ticket for ticket in self._store.tickets() if ticket.status == "pending"}
        self._record(
            (ticket, self._rule(ticket, context, (case, self._without_secrets(given[ticket.id]))))
            for case in cases
            if (ticket := pending.get(case.ticket.id)) and ticket.id in given
            if (context := self._context_of(ticket))
        )

    def _without_secrets(self, verdict: Verdict) -> Verdict:
        safe = made_safe(Proposal(text=verdict.reason), self._masker)[0]
        return verdict.model_copy(update={"reason": safe.text})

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

        self._in_order = follow_on([ticket.text for ticket in tickets])
        for start in range(0, len(tickets), _AT_ONCE):
            self._record(((each, rule(each)) for each in tickets[start : start + _AT_ONCE]), in_bulk=True)

    def reject(self, ticket: Ticket, reason: str) -> None:
        said = made_safe(Proposal(text=reason or "A person refused it."), self._masker)[0].text
        self._record([(ticket, Ruling("reject", PERSON, said, by=PERSON))])

    def forget(self, entries: Sequence[Entry], reason: str, by: str = PERSON) -> None:
        """Retires entries. Only what a person removed is `forgotten`, which agents cannot bring back."""
        common = {"time": now(), "action": "forget", "rule": by, "reason": reason, "by": by}
        self._store.decision_ledger.append(
            [
                Decision.model_validate(common | {"ticket": entry.ticket, "entry": entry.id})
                for entry in entries
            ]
        )
        for entry in entries:
            self._store.retire(entry.id, "forgotten" if by == PERSON else "superseded")
