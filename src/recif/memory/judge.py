"""Decides on one ticket: rules, evidence, neighbours, a model's verdict if there is one, then the gate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from recif.core.config.memory import MemorySettings
from recif.core.formats.text import slug
from recif.core.translation import stored
from recif.memory import remarks
from recif.memory.evidence import EvidenceContext, weigh
from recif.memory.junk import junk
from recif.memory.neighbours import neighbours, related
from recif.memory.records import (
    ADJOURNING,
    CHANGES,
    DEPRECATION,
    PERSON,
    REMARK,
    RULE,
    TRACK_RECORD,
    VOUCHED,
    Entry,
    Ticket,
    Trust,
)
from recif.memory.ruling import UNCLEAR, UNSUPPORTED, Heard, Ruling, draft_of, reason_of, sentences
from recif.memory.search import EntrySearch
from recif.memory.store import Audience, Store
from recif.memory.verdicts import Case

_LIVE = "id = ? and not retired"
UNSIGNED = "unsigned"
"""The source of what was filed in a person's name, with nothing to show that it is theirs."""


def _candidate(ticket: Ticket) -> Ruling:
    if not slug(ticket.subject):
        return Ruling("reject", "unnamed", stored("It has no `subject` to be named by."))
    return Ruling("note", "candidate", stored("It is a candidate until a trial shows a gain."))


def _without_evidence(ticket: Ticket, context: EvidenceContext) -> Ruling | None:
    if ticket.kind == TRACK_RECORD and ticket.source.session != ADJOURNING:
        return Ruling("reject", TRACK_RECORD, stored("Only a run's own checks make a track record."))
    if ticket.kind == TRACK_RECORD:
        return Ruling("note", TRACK_RECORD, stored("It counts toward who knows what."), trust="verified")
    if refusal := junk(ticket, context.prompt):
        return Ruling("reject", refusal.rule, refusal.reason)
    if context.rejected:
        return Ruling("reject", "rejected-work", stored("It comes from work that was not accepted."))
    if ticket.kind in CHANGES:
        return _candidate(ticket)
    if ticket.scope == "session":
        return Ruling("note", "session", stored("It is for its session only, and stays in its ticket."))
    return None


def _needs_a_person(case: Case) -> str:
    """Says why no verdict could let a ticket in, if none could."""
    if case.ticket.kind == "intent":
        return stored("Only a person says what the project is for.")
    return (
        ""
        if case.support.found
        else sentences(case.support.problems, stored("Only a person can vouch for it."))
    )


class Judge:
    def __init__(self, store: Store, search: Callable[[], EntrySearch], settings: MemorySettings) -> None:
        """`search` is called only when needed, since it may load a model."""
        self._store, self._search, self._settings = store, search, settings

    def _named(self, ticket: Ticket) -> list[Entry]:
        found = (self._store.entries(_LIVE, each) for each in ticket.replaces)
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
                return Ruling(
                    "duplicate", "duplicate", stored("Entry {id} already says this.", id=twin.id), [twin]
                )
        return None

    def near(self, draft: Entry, ticket: Ticket, context: EvidenceContext) -> list[Entry]:
        return neighbours(draft, self._named(ticket), self._store, self._search(), context.code)

    def _case(self, case: Case, context: EvidenceContext, heard: Heard | None) -> Case:
        """Adds the related entries: on a verdict, those that the model was shown and that still stand."""
        if not heard:
            return replace(case, related=related(case.draft, case.neighbours, self._search(), context.code))
        shown = [each for each in heard[0].related if each.id not in {near.id for near in case.neighbours}]
        return replace(case, related=[each for each in shown if self._store.entries(_LIVE, each.id)])

    def on_proposal(self, ticket: Ticket, context: EvidenceContext, heard: Heard | None = None) -> Ruling:
        if ticket.kind in (REMARK, RULE) and not remarks.was_said(ticket, context):
            return Ruling("reject", UNSIGNED, stored("Nothing shows that a person said it."))
        if remarks.was_said(ticket, context):
            draft = draft_of(ticket, support := weigh(ticket, EvidenceContext(context.code)), context)
            case = Case(ticket, draft, support, self.near(draft, ticket, context))
            return remarks.rule_on(self._case(case, context, heard), heard)
        if ruling := _without_evidence(ticket, context):
            return ruling
        read = [cited for cited in (heard[1].evidence[:4] if heard else ()) if cited not in ticket.evidence]
        support = weigh(ticket.model_copy(update={"evidence": [*ticket.evidence, *read]}), context)
        draft = draft_of(ticket, support, context)
        if ticket.source.agent == PERSON:
            draft = draft.model_copy(update={"source": UNSIGNED})
        if ticket.kind == DEPRECATION:
            doubted = self._named(ticket) or self._store.about(ticket.subject)
            return Ruling("hold", DEPRECATION, stored("It asks that something be forgotten."), doubted)
        twins = self._twins(draft)
        if ruling := self._repeats(twins, ticket, context):
            return ruling
        if any(twin.status == "forgotten" for twin in twins):
            return Ruling("hold", "forgotten", stored("The same words were once removed from memory."))
        outdated = self._outdated(draft, twins, ticket, context)
        if ticket.source.session == ADJOURNING and ticket.kind == "open-loop" and support.found:
            return self._gate(
                Ruling("accept", "observed", stored("Récif saw it happen."), outdated, entry=draft)
            )
        near = [entry for entry in self.near(draft, ticket, context) if entry not in outdated]
        case = self._case(Case(ticket, draft, support, near), context, heard)
        if heard:
            return self._on_verdict(case, outdated, heard)
        return replace(self._unjudged(case, outdated), case=case)

    def _unjudged(self, case: Case, outdated: list[Entry], note: str = "") -> Ruling:
        """Rules on a ticket that has no usable verdict."""
        if reason := _needs_a_person(case):
            return Ruling("hold", UNSUPPORTED, reason, case.neighbours)
        if case.neighbours:
            return Ruling(
                "hold",
                UNCLEAR,
                sentences(stored("It is close to what is already known."), note),
                case.neighbours,
            )
        if not case.support.clear:
            return Ruling("hold", UNCLEAR, sentences(stored("Its evidence may not bear on it."), note))
        reason = stored(
            "It cites {cited}, and no one checked that it is true.", cited=", ".join(case.draft.evidence)
        )
        return self._gate(Ruling("accept", "evidence", sentences(reason, note), outdated, entry=case.draft))

    def _on_verdict(self, case: Case, outdated: list[Entry], heard: Heard) -> Ruling:
        shown, verdict = heard
        said, targets = reason_of(verdict), case.targets(verdict)
        if verdict.supported is False and case.support.found and (case.ticket.evidence or verdict.evidence):
            return Ruling(
                "reject",
                UNSUPPORTED,
                sentences(stored("Its evidence does not bear it out."), said),
                by="model",
            )
        if verdict.label in ("trivial", REMARK):
            return Ruling(
                "reject", "trivial", sentences(stored("It is not worth remembering."), said), by="model"
            )
        if objection := case.objection(verdict, shown):
            return self._unjudged(case, outdated, objection)
        if verdict.label == "duplicate" and targets:
            return Ruling("duplicate", "duplicate", said, targets, "model")
        if reason := _needs_a_person(case):
            return Ruling(
                "hold", "conflict" if targets else UNSUPPORTED, f"{reason} {said}", targets, "model"
            )
        if verdict.supported is None and case.support.clear and not case.neighbours:
            return self._unjudged(case, outdated, sentences(stored("The curator could not tell."), said))
        if not verdict.supported:
            return Ruling(
                "hold",
                UNCLEAR,
                sentences(stored("Its evidence does not settle it."), said),
                case.neighbours,
                "model",
            )
        trust = "reported" if case.draft.trust == "reported" else "verified"
        entry = case.draft.model_copy(update={"trust": trust, "judged": True})
        rule = verdict.label if targets or verdict.label == RULE else "new"
        ruling = Ruling("accept", rule, said, [*targets, *outdated], "model", entry=entry)
        vouched = any(entry.trust in VOUCHED for entry in targets)
        if rule == "conflict" or vouched:
            return self._gate(self._on_conflict(replace(ruling, rule="conflict"), vouched))
        return self._gate(ruling)

    def _on_conflict(self, ruling: Ruling, vouched: bool) -> Ruling:
        """No policy overrules what a person wrote or approved."""
        policy, reason = (
            self._settings.on_conflict,
            sentences(stored("It contradicts what is known."), ruling.reason),
        )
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
        reason = stored("Team-wide memory needs approval.")
        return Ruling("hold", "team-scope", reason, ruling.others, "policy", entry.trust)

    def on_approval(
        self, ticket: Ticket, context: EvidenceContext, replaces: list[Entry], own: bool
    ) -> Ruling:
        """Rules on a ticket that a person wrote, if it is their `own`, or vouches for."""
        if ticket.kind == DEPRECATION:
            return Ruling(
                "note", DEPRECATION, stored("A person agreed to forget it."), replaces, PERSON, "approved"
            )
        if ticket.kind in CHANGES:
            return replace(_candidate(ticket), by=PERSON)
        said = remarks.was_said(ticket, context)
        trust: Trust = "person" if own or said else "approved"
        always = ticket.kind in (RULE, REMARK) or bool(ticket.data.get("always"))
        draft = draft_of(ticket, weigh(ticket, context), context)
        draft = draft.model_copy(update={"trust": trust, "always": always})
        twins = self._twins(draft)
        as_good = [twin for twin in twins if twin.always >= always]
        if not replaces and (ruling := self._repeats(as_good, ticket, context)):
            return ruling
        reason = stored("A person wrote it.") if own else stored("A person approved it.")
        others = [*replaces, *self._outdated(draft, twins, ticket, context)]
        worded = {"kind": draft.kind, "text": draft.text} if said and not own else {}
        return Ruling("accept", trust, reason, others, PERSON, trust, draft, data=worded)
