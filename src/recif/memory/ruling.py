"""The outcome of judging a ticket, and the entry that it would become."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from recif.core.formats.text import digest, headline
from recif.core.translation import stored
from recif.memory.evidence import EvidenceContext, Support
from recif.memory.records import REMARK, RULE, TYPE_OF_KIND, Action, Decision, Entry, Ticket, Trust, now
from recif.memory.verdicts import Case, Verdict

UNCLEAR, UNSUPPORTED = "unclear", "unsupported"

Heard = tuple[Case, Verdict]
"""A case as it was shown to a model, and what that said."""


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
    """What to ask a model, if none has judged it."""
    data: dict[str, Any] = field(default_factory=dict)

    def on(self, ticket: str) -> Decision:
        others = list(dict.fromkeys(entry.id for entry in self.others))
        return Decision(
            time=now(),
            ticket=ticket,
            action="update" if self.entry and others else self.action,
            rule=self.rule,
            reason=self.reason,
            by=self.by,
            trust=self.trust,
            entry=self.entry.id if self.entry else "",
            others=others,
            data=self.data,
        )


def awaits_verdict(decision: Decision) -> bool:
    """Tells whether a ticket was held only because no model had judged it."""
    unjudged = decision.by == "rules" and decision.rule in (UNCLEAR, UNSUPPORTED)
    return decision.action == "hold" and (unjudged or decision.trust == "cited")


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))


def reason_of(verdict: Verdict) -> str:
    return headline(verdict.reason, 300) or stored("No reason was given.")


def draft_of(ticket: Ticket, support: Support, context: EvidenceContext) -> Entry:
    source, anchored = ticket.source, bool(support.lines and context.code.commit)
    return Entry(
        id=digest(ticket.id, ticket.time),
        kind=RULE if ticket.kind == REMARK else ticket.kind,
        type=TYPE_OF_KIND.get(ticket.kind, "semantic"),
        text=ticket.text,
        subject=ticket.subject,
        scope="project" if ticket.scope == "session" else ticket.scope,
        role=source.role if ticket.scope == "agent" else "",
        team=source.team if ticket.scope in ("agent", "team") else "",
        trust="reported" if support.is_reported else "cited",
        source=str(source),
        time=ticket.time or now(),
        ticket=ticket.id,
        evidence=support.kept,
        lines=support.lines,
        commit=context.code.commit if anchored else "",
        base=context.base.commit if anchored and context.base else "",
    )
