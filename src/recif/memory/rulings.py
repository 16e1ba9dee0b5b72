"""Decides on one ticket: rules, evidence, neighbours, a model's verdict if there is one, then the gate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from recif.core.config.memory import MemorySettings
from recif.core.formats.text import headline, slug
from recif.memory.evidence import EvidenceContext, Support, weigh
from recif.memory.neighbours import neighbours
from recif.memory.records import (
    ADJOURNING,
    CHANGES,
    DEPRECATION,
    PERSON,
    TRACK_RECORD,
    TYPE_OF_KIND,
    VOUCHED,
    Action,
    Entry,
    Ticket,
    Trust,
    digest,
    now,
)
from recif.memory.rules import junk
from recif.memory.search import EntrySearch
from recif.memory.store import Audience, Store
from recif.memory.verdicts import Case, Verdict

UNCLEAR = "unclear"


@dataclass(frozen=True)
class Ruling:
    action: Action
    rule: str
    reason: str
    others: list[Entry] = field(default_factory=list)
    by: str = "rules"
    trust: Trust = "unverified"
    entry: Entry | None = None
    """What to write, if it is let in."""
    case: Case | None = None
    """What to ask a model, if that would settle it."""


def _draft(ticket: Ticket, support: Support, context: EvidenceContext) -> Entry:
    source, anchored = ticket.source, bool(support.lines and context.code.commit)
    return Entry(
        id=digest(ticket.id, ticket.time),
        kind=ticket.kind,
        type=TYPE_OF_KIND.get(ticket.kind, "semantic"),
        text=ticket.text,
        subject=ticket.subject,
        scope="project" if ticket.scope == "session" else ticket.scope,
        role=source.role if ticket.scope == "agent" else "",
        team=source.team if ticket.scope in ("agent", "team") else "",
        trust=support.trust,
        source=str(source),
        time=ticket.time or now(),
        ticket=ticket.id,
        evidence=[finding.cited for finding in support.found],
        lines=support.lines,
        commit=context.code.commit if anchored else "",
        base=context.base.commit if anchored and context.base else "",
    )


def _candidate(ticket: Ticket) -> Ruling:
    if not slug(ticket.subject):
        return Ruling("reject", "unnamed", "It has no `subject` to be named by.")
    return Ruling("note", "candidate", "It is a candidate until a trial shows a gain.")


def _without_evidence(ticket: Ticket, context: EvidenceContext) -> Ruling | None:
    if ticket.kind == TRACK_RECORD and ticket.source.session != ADJOURNING:
        return Ruling("reject", TRACK_RECORD, "Only a run's own checks make a track record.")
    if ticket.kind == TRACK_RECORD:
        return Ruling("note", TRACK_RECORD, "It counts toward who knows what.", trust="verified")
    if refusal := junk(ticket, context.prompt):
        return Ruling("reject", refusal.rule, refusal.reason)
    if context.rejected:
        return Ruling("reject", "rejected-work", "It comes from work that was not accepted.")
    if ticket.kind in CHANGES:
        return _candidate(ticket)
    if ticket.scope == "session":
        return Ruling("note", "session", "It is for its session only, and stays in its ticket.")
    return None


def _unsupported(ticket: Ticket, support: Support) -> Ruling:
    # Outside a run there was a person in the conversation, and an address is something that they can open.
    if not ticket.source.run or any(cited.startswith("http") for cited in ticket.evidence):
        return Ruling("hold", "unsupported", f"{support.problems} Only a person can vouch for it.")
    return Ruling("reject", "unsupported", support.problems)


class Judge:
    def __init__(self, store: Store, search: Callable[[], EntrySearch], settings: MemorySettings) -> None:
        """`search` is called only when needed, since it may load a model."""
        self._store, self._search, self._settings = store, search, settings

    def _named(self, ticket: Ticket) -> list[Entry]:
        found = (self._store.entries("id = ? and not retired", each) for each in ticket.replaces)
        return [entry for entries in found for entry in entries]

    def _twins(self, draft: Entry) -> list[Entry]:
        """Entries with its very words, that reach everyone it would."""
        return [
            entry
            for entry in self._store.worded(draft.text)
            if entry.id != draft.id and entry.role in ("", draft.role) and entry.team in ("", draft.team)
        ]

    def _outdated(
        self, draft: Entry, twins: list[Entry], ticket: Ticket, context: EvidenceContext
    ) -> list[Entry]:
        """What it replaces beyond doubt: its own earlier self, and stale entries on its subject."""
        audience = Audience.of(draft.scope, draft.role, draft.team)
        stale = [
            entry
            for entry in [*self._store.about(draft.subject), *self._named(ticket)]
            if audience.sees(entry) and self._store.status(entry, context.code) == "stale"
        ]
        return [*stale, *(twin for twin in twins if twin.status == "active")]

    def _repeats(self, twins: list[Entry], ticket: Ticket, context: EvidenceContext) -> Ruling | None:
        for twin in twins:
            # Renewing what a person stands behind would take their label off it.
            renews = twin.id in ticket.replaces and twin.trust not in VOUCHED
            if not renews and self._store.status(twin, context.code) == "active":
                return Ruling("duplicate", "duplicate", f"Entry {twin.id} already says this.", [twin])
        return None

    def on_proposal(
        self, ticket: Ticket, context: EvidenceContext, heard: tuple[Case, Verdict] | None = None
    ) -> Ruling:
        if ruling := _without_evidence(ticket, context):
            return ruling
        support = weigh(ticket, context)
        draft = _draft(ticket, support, context)
        if ticket.kind == DEPRECATION:
            doubted = self._named(ticket) or self._store.about(ticket.subject)
            return Ruling("hold", DEPRECATION, "It asks that something be forgotten.", doubted)
        twins = self._twins(draft)
        if ruling := self._repeats(twins, ticket, context):
            return ruling
        if not support.found:
            return _unsupported(ticket, support)
        if any(twin.status == "forgotten" for twin in twins):
            return Ruling("hold", "forgotten", "The same words were once removed from memory.")
        outdated = self._outdated(draft, twins, ticket, context)
        observed = ticket.source.session == ADJOURNING and ticket.kind == "open-loop"
        near = (
            []
            if observed
            else neighbours(draft, self._named(ticket), self._store, self._search(), context.code)
        )
        case = Case(ticket, draft, support, [entry for entry in near if entry not in outdated])
        if support.clear and not case.neighbours:
            reason = f"Its evidence was checked: {', '.join(draft.evidence)}."
            return self._gate(Ruling("accept", "evidence", reason, outdated, entry=draft))
        return self._on_verdict(case, outdated, heard)

    def _on_verdict(self, case: Case, outdated: list[Entry], heard: tuple[Case, Verdict] | None) -> Ruling:
        doubt = (
            "It is close to what is already known." if case.neighbours else "Its evidence may not bear on it."
        )
        if heard is None:
            return Ruling("hold", UNCLEAR, doubt, case.neighbours, case=case)
        shown, verdict = heard
        said = headline(verdict.reason, 300) or "No reason was given."
        if verdict.supported is False:
            return Ruling("reject", "unsupported", f"Its evidence does not bear it out. {said}", by="model")
        if objection := case.objection(verdict, shown):
            return Ruling("hold", UNCLEAR, f"{doubt} The verdict was not used: {objection}.", case.neighbours)
        targets = case.targets(verdict)
        if verdict.label == "duplicate":
            return Ruling("duplicate", "duplicate", said, targets, "model")
        ruling = Ruling("accept", verdict.label, said, [*targets, *outdated], "model", entry=case.draft)
        vouched = any(entry.trust in VOUCHED for entry in targets)
        if verdict.label == "conflict" or vouched:
            return self._gate(self._on_conflict(replace(ruling, rule="conflict"), vouched))
        return self._gate(ruling)

    def _on_conflict(self, ruling: Ruling, vouched: bool) -> Ruling:
        """No policy overrules what a person wrote or approved."""
        policy, reason = self._settings.on_conflict, f"It contradicts what is known. {ruling.reason}"
        if policy == "keep":
            return replace(ruling, action="reject", reason=reason, by="policy", entry=None)
        if policy == "verified" and ruling.entry and ruling.entry.trust == "verified" and not vouched:
            return replace(ruling, reason=reason, by="policy")
        return replace(ruling, action="hold", reason=reason, entry=None)

    def _gate(self, ruling: Ruling) -> Ruling:
        if not (entry := ruling.entry):
            return ruling
        if not any(each.scope == "team" for each in (entry, *ruling.others)):
            return replace(ruling, trust=entry.trust)
        if self._settings.approve_team == "verified" and entry.trust == "verified":
            return replace(ruling, trust=entry.trust, by="policy")
        reason = "Team-wide memory needs approval."
        return Ruling("hold", "team-scope", reason, ruling.others, "policy", entry.trust)

    def on_approval(
        self, ticket: Ticket, context: EvidenceContext, replaces: list[Entry], own: bool
    ) -> Ruling:
        """Rules on a ticket that a person wrote, if it is their `own`, or vouches for."""
        if ticket.kind == DEPRECATION:
            return Ruling("note", DEPRECATION, "A person agreed to forget it.", replaces, PERSON, "approved")
        if ticket.kind in CHANGES:
            return replace(_candidate(ticket), by=PERSON)
        trust: Trust = "person" if own else "approved"
        draft = _draft(ticket, weigh(ticket, context), context).model_copy(update={"trust": trust})
        twins = self._twins(draft)
        if not replaces and (ruling := self._repeats(twins, ticket, context)):
            return ruling
        reason = "A person wrote it." if own else "A person approved it."
        others = [*replaces, *self._outdated(draft, twins, ticket, context)]
        return Ruling("accept", trust, reason, others, PERSON, trust, draft)
