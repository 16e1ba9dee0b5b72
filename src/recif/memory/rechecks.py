"""Puts an entry to the curator again: one whose lines have changed, or one that no one has checked."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from recif.core.formats.text import digest
from recif.core.translation import stored, stored_count
from recif.memory.decay import as_it_is_now
from recif.memory.evidence import EvidenceContext, Support, weigh
from recif.memory.records import VOUCHED, Decision, Entry, Source, Ticket
from recif.memory.ruling import Ruling, draft_of, reason_of, sentences
from recif.memory.verdicts import Case, Verdict

RECHECK = "recheck"
_TRIES = 2
"""How often the same lines may be shown without getting a verdict."""


def _key(entry: Entry, support: Support) -> str:
    return digest(entry.id, entry.text, *(each.lines.shape if each.lines else "" for each in support.found))


def case_of(entry: Entry, context: EvidenceContext) -> Case | None:
    """Makes the case for an entry, with the lines that it would cite today. None if there are none."""
    fields = as_it_is_now(entry, context.code).model_dump(include={"kind", "text", "subject", "evidence"})
    ticket = Ticket(**fields, id=entry.id, source=Source(agent=RECHECK))
    support = weigh(ticket, context)
    if not support.found or len(support.lines) < min(1, len(entry.lines)):
        return None
    found = draft_of(ticket, support, context).model_dump(include={"evidence", "commit", "base"})
    trust = entry.trust if entry.trust in VOUCHED else "reported" if support.is_reported else "verified"
    renewed = {"id": _key(entry, support), "lines": support.lines, "trust": trust, "judged": True}
    return Case(ticket, entry.model_copy(update=found | renewed | {"status": "active"}), support, [], entry)


def unanswered(cases: Sequence[Case], decisions: Sequence[dict[str, object]]) -> Iterator[Case]:
    """Leaves out what was judged on these very lines, or every run would pay to hear the same again."""
    for case in cases:
        earlier = [each for each in decisions if each.get("shown") == case.draft.id]
        if len(earlier) < _TRIES and not any(each.get("answered") for each in earlier):
            yield case


def rule_on(case: Case, verdict: Verdict | None) -> Ruling:
    """Renews the entry, retires one that was never checked and does not hold, or leaves it as it is."""
    entry = case.again
    assert entry
    data = {"shown": case.draft.id, "answered": verdict is not None}
    if not verdict:
        return Ruling("review", RECHECK, stored("The curator gave no verdict."), [entry], data=data)
    reason, repeats = reason_of(verdict), verdict.label == "duplicate" and not case.objection(verdict, case)
    worthless = entry.trust not in VOUCHED and (repeats or verdict.label in ("trivial", "remark"))
    if worthless or (verdict.supported is False and entry.status == "active"):
        return Ruling(
            "forget", RECHECK, sentences(stored("It was not kept."), reason), [entry], "model", data=data
        )
    if verdict.supported and verdict.label != "conflict":
        reason = sentences(stored("It holds on {cited}.", cited=", ".join(case.draft.evidence)), reason)
        return Ruling("update", RECHECK, reason, [entry], "model", case.draft.trust, case.draft, data=data)
    return Ruling(
        "review", RECHECK, sentences(stored("It was not shown to hold."), reason), [entry], "model", data=data
    )


def summary(decisions: Iterable[Decision]) -> str:
    """Says what came of the entries that a curator read again. Nothing, if there were none."""
    actions = Counter(each.action for each in decisions if (each.rule, each.by) == (RECHECK, "model"))
    line = stored_count(
        "The curator read {n} older entry again: {renewed} renewed, {dropped} dropped.",
        "The curator read {n} older entries again: {renewed} renewed, {dropped} dropped.",
        actions.total(),
        renewed=actions["update"],
        dropped=actions["forget"],
    )
    return line if actions else ""
