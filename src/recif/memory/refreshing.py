"""What a refresh looks at, what it asks, and how its findings become proposals."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from pydantic import Field

from recif.core.formats.text import digest, strip_controls
from recif.core.model import AnyCase, Document, Texts
from recif.core.prompts import render
from recif.memory.proposals import proposal_of
from recif.memory.records import DEPRECATION, Decision, Entry, Proposal, Source, days_since, now
from recif.memory.writer import MemoryWriter

_MOST = 30
_RULE = "refresh"


class RefreshFinding(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    verdict: Annotated[Literal["holds", "changed", "gone", "new"], AnyCase]
    entry: str = Field("", description="The id of the entry, unless this is new.")
    text: str = Field("", description="What is true now, if it changed or is new. Why, if it is gone.")
    subject: str = ""
    evidence: Texts = Field([], description="Each is `path:line`, or an address.")


class RefreshFindings(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    findings: list[RefreshFinding]


def due(memory: MemoryWriter, everything: bool) -> tuple[list[Entry], list[str]]:
    """Passes over what it saw lately, or a loop would pay again and again for what it cannot settle."""
    days = memory.settings.refresh_days
    recent = [
        each for each in memory.store.decisions() if each.rule == _RULE and days_since(each.time) < days
    ]
    seen = set() if everything else {key for decision in recent for key in decision.data.get("examined", [])}
    entries = [
        entry
        for entry in memory.live()
        if f"{entry.id} {entry.status}" not in seen
        and (
            entry.status == "stale"
            or (
                entry.status == "active"
                and entry.kind in ("fact", "procedure")
                and days_since(entry.time) >= days
            )
        )
    ]
    entries.sort(key=lambda entry: entry.status != "stale")
    return entries[:_MOST], [source for source in memory.settings.sources if digest(source) not in seen]


def record(memory: MemoryWriter, entries: Sequence[Entry], sources: Sequence[str]) -> None:
    examined = [*(f"{entry.id} {entry.status}" for entry in entries), *map(digest, sources)]
    reason = "An agent examined these entries and sources."
    decision = Decision(
        time=now(),
        ticket="",
        action="review",
        rule=_RULE,
        reason=reason,
        by="model",
        data={"examined": examined},
    )
    with memory.store.writing():
        memory.store.record([decision])


def question(entries: Sequence[Entry], sources: Sequence[str]) -> str:
    shown = [entry.model_dump(include={"id", "text", "status", "evidence", "time"}) for entry in entries]
    listed = json.dumps(shown, indent=1, ensure_ascii=False) if shown else ""
    return render("memory/refresh", entries=listed, sources=sources)


def proposals(
    findings: RefreshFindings, entries: Sequence[Entry], team: str
) -> Iterator[tuple[Source, Proposal]]:
    asked, source = {entry.id: entry for entry in entries}, Source(agent=_RULE, session=now(), team=team)
    for finding in findings.findings:
        item, audience = finding.model_dump(include={"text", "subject", "evidence"}), {}
        if entry := asked.get(finding.entry):
            item |= entry.model_dump(include={"kind", "subject", "scope"}) | {"replaces": [entry.id]}
            audience = entry.model_dump(include={"role", "team"})
            if finding.verdict == "holds":
                item["text"] = entry.text
            elif finding.verdict == "gone":
                item |= {"kind": DEPRECATION, "text": f"No longer true: {entry.text} {finding.text}"}
        if strip_controls(item["text"]).strip():
            yield source.model_copy(update=audience), proposal_of(item)
