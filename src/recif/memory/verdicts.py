"""The one question that the curator puts to a model, and how far the answer is believed."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from recif.core.model import AnyCase, Document, Texts
from recif.core.prompts import clip, render
from recif.core.secrets.masking import Masker
from recif.memory.evidence import Support
from recif.memory.records import Entry, Ticket
from recif.memory.words import figures_differ

BATCH = 50


class Verdict(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    ticket: str
    supported: bool | None = Field(None, description="Whether the evidence shown bears out the claim.")
    label: Annotated[Literal["duplicate", "update", "conflict", "new"], AnyCase]
    entries: Texts = Field([], description="The neighbours that it repeats, updates or contradicts.")
    reason: str = Field("", description="In one sentence.")


class Verdicts(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    verdicts: list[Verdict]


@dataclass(frozen=True)
class Case:
    """A ticket that rules could not settle."""

    ticket: Ticket
    draft: Entry
    support: Support
    neighbours: list[Entry]

    def targets(self, verdict: Verdict) -> list[Entry]:
        if verdict.label == "new":
            return []
        named = [entry for entry in self.neighbours if entry.id in verdict.entries]
        return named if verdict.entries or len(self.neighbours) > 1 else self.neighbours

    def objection(self, verdict: Verdict, shown: Case) -> str:
        """Why the verdict, given on the case as it was `shown`, cannot be acted on now."""
        if {entry.id for entry in self.neighbours} - {entry.id for entry in shown.neighbours}:
            return "memory changed while it was being judged"
        if verdict.supported is None and not self.support.clear:
            return "it does not say whether the evidence holds"
        if verdict.label != "new" and not self.targets(verdict):
            return "it names no neighbour"
        if verdict.label == "duplicate" and any(
            figures_differ(self.ticket.text, entry.text) for entry in self.targets(verdict)
        ):
            return "it calls texts with different figures duplicates"
        return ""


def question(cases: Sequence[Case]) -> str:
    tickets = [
        {
            "ticket": case.ticket.id,
            "kind": case.ticket.kind,
            "claim": case.ticket.text,
            "evidence": {finding.cited: clip(finding.shown, 1500) for finding in case.support.found},
            "neighbours": [{"id": entry.id, "text": entry.text} for entry in case.neighbours],
        }
        for case in cases
    ]
    return render("memory/curate", tickets=json.dumps(Masker().data(tickets), indent=1, ensure_ascii=False))
