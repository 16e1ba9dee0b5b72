"""Rules on what a person said to a run. It may be a standing rule, which they then confirm."""

from __future__ import annotations

from recif.core.translation import stored
from recif.memory.evidence import EvidenceContext
from recif.memory.records import PERSON, REMARK, RULE, Ticket
from recif.memory.ruling import UNCLEAR, Heard, Ruling, reason_of, sentences
from recif.memory.verdicts import Case
from recif.memory.words import wording, words

LONGEST = 4000


def was_said(ticket: Ticket, context: EvidenceContext) -> bool:
    """Tells whether a run's journal, or a decision made on it, shows that these are a person's words.

    The ticket's own line shows nothing, since anyone can write one.
    """
    return ticket.source.agent == PERSON and (ticket.trust == PERSON or ticket.text in context.said)


def rule_on(case: Case, heard: Heard | None) -> Ruling:
    said, standing = case.ticket.text, [entry for entry in (*case.neighbours, *case.related) if entry.always]
    if len(words(said)) < 2:
        return Ruling("reject", REMARK, stored("It is too short to be a rule."))
    if same := [entry for entry in standing if wording(entry.text) == wording(said)]:
        return Ruling("duplicate", "duplicate", stored("Entry {id} already says this.", id=same[0].id), same)
    if not heard:
        reason = stored("You said this to a run. Approve it if it is a rule for every task.")
        return Ruling("hold", UNCLEAR, reason, case.neighbours, trust="person", case=case)
    shown, verdict = heard
    reason, targets = reason_of(verdict), case.targets(verdict)
    if verdict.label in (REMARK, "trivial"):
        return Ruling(
            "reject", REMARK, sentences(stored("It concerns one task."), reason), by="model", trust="person"
        )
    # If they had to say again what only some tasks are told, that entry is not enough.
    repeated = [entry for entry in targets if entry in standing]
    if verdict.label == "duplicate" and repeated and not case.objection(verdict, shown):
        return Ruling("duplicate", "duplicate", reason, repeated, "model")
    worded = {"kind": "intent" if verdict.label == "intent" else RULE, "text": verdict.text.strip() or said}
    return Ruling(
        "hold",
        RULE,
        sentences(stored("It waits for you to confirm it."), reason),
        targets,
        "model",
        "person",
        data=worded,
    )
