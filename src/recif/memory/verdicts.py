"""The one question that the curator puts to a model, and how far the answer is believed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator

from recif.core.model import AnyCase, Document, Texts
from recif.core.prompts import render
from recif.core.secrets.masking import Masker
from recif.core.translation import stored
from recif.memory.evidence import Support
from recif.memory.records import REMARK, Entry, Ticket
from recif.memory.words import figures_differ

BATCH = 200
_ROOM, _LONGEST_EXCERPT = 160_000, 4000
"""The characters that all the evidence of one question may take, and one citation."""

Label = Literal["duplicate", "update", "conflict", "new", "trivial", "rule", "intent", "remark"]


class Verdict(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    ticket: str
    supported: bool | None = Field(
        None, description="True if the evidence shows it, false if it shows otherwise, else null."
    )
    label: Annotated[Label, AnyCase]
    entries: Texts = Field([], description="The neighbours that it repeats, updates or contradicts.")
    evidence: Texts = Field([], description="Each `path:line` that you read for yourself to decide.")
    text: str = Field("", description="For a person's rule or intent: their words, made to stand alone.")
    reason: str = Field("", description="In one sentence.")


class Verdicts(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    verdicts: list[Verdict]

    @field_validator("verdicts", mode="before")
    @classmethod
    def _readable(cls, given: Any) -> Any:
        """One verdict that cannot be read must not cost the others."""
        kept = []
        for each in given if isinstance(given, list) else ():
            with suppress(ValidationError):
                kept.append(Verdict.model_validate(each))
        return kept if isinstance(given, list) else given


@dataclass(frozen=True)
class Case:
    """A ticket for a model to judge, or an entry that is put to it again."""

    ticket: Ticket
    draft: Entry
    support: Support
    neighbours: list[Entry]
    again: Entry | None = None
    related: Sequence[Entry] = ()
    """Too far from it to hold it up unjudged, though a model may see a conflict in other words."""

    def targets(self, verdict: Verdict) -> list[Entry]:
        named = [entry for entry in (*self.neighbours, *self.related) if entry.id in verdict.entries]
        if verdict.label not in ("duplicate", "update", "conflict"):
            return named if self.ticket.kind == REMARK else []
        return named if verdict.entries or len(self.neighbours) > 1 else self.neighbours

    def objection(self, verdict: Verdict, shown: Case) -> str:
        """Why the verdict, given on the case as it was `shown`, cannot be acted on now."""
        known, targets = {entry.id for entry in shown.neighbours}, self.targets(verdict)
        if {entry.id for entry in self.neighbours} - known - {entry.id for entry in shown.related}:
            return stored("The verdict was not used: memory changed while it was being judged.")
        # A neighbour that was shown may have been a ticket of the same batch, since refused.
        compares = verdict.label in ("duplicate", "conflict") or (verdict.label == "update" and known)
        if compares and not (targets or shown.targets(verdict)):
            return stored("The verdict was not used: it names no neighbour.")
        if verdict.label == "duplicate" and any(
            figures_differ(self.ticket.text, each.text) for each in targets
        ):
            return stored("The verdict was not used: it calls texts with different figures duplicates.")
        return ""


def _neighbours(case: Case) -> list[dict[str, str]]:
    return [{"id": entry.id, "text": entry.text} for entry in (*case.neighbours, *case.related)]


def _claim(case: Case, room: int) -> dict[str, Any]:
    return {
        "ticket": case.ticket.id,
        "kind": case.ticket.kind,
        "claim": case.ticket.text,
        "evidence": {finding.cited: finding.for_curator(room) for finding in case.support.findings},
        "neighbours": _neighbours(case),
    }


def _remark(case: Case) -> dict[str, Any]:
    return {
        "ticket": case.ticket.id,
        "kind": REMARK,
        "said": case.ticket.text,
        "about": case.ticket.data.get("about", ""),
        "neighbours": _neighbours(case),
    }


def question(cases: Sequence[Case]) -> str:
    room = min(_LONGEST_EXCERPT, _ROOM // max(1, sum(len(case.support.found) for case in cases)))
    parts = {
        "claims": [_claim(case, room) for case in cases if case.ticket.kind != REMARK],
        "remarks": [_remark(case) for case in cases if case.ticket.kind == REMARK],
    }
    tickets = json.dumps(Masker().data([*parts["remarks"], *parts["claims"]]), indent=1, ensure_ascii=False)
    return render("memory/curate", tickets=tickets, **parts)
