"""Entries, tickets and decisions as text for the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from recif.cli.views.output import columns
from recif.core.formats.text import headline
from recif.core.translation import shown, term, tr

if TYPE_CHECKING:
    from recif.app.memory.facade import Memory
    from recif.memory.reader import Trace
    from recif.memory.records import Entry, Ticket

_QUOTED_LINES = 8


def _status(ticket: Ticket) -> str:
    """A pending ticket waits for a decision, which is not the word for a pending agent in every language."""
    return tr("pending") if ticket.status == "pending" else term(ticket.status)


def _kind(entry: Entry) -> str:
    return term("rule" if entry.always else entry.kind)


def entry_lines(entries: Sequence[Entry], statuses: bool = False) -> str:
    return columns(
        (
            entry.id,
            *([term(entry.status)] if statuses else []),
            _kind(entry),
            term(entry.trust),
            " ".join(entry.text.split()),
        )
        for entry in entries
    )


def with_effects(news: str, entry: Entry) -> str:
    """Follows the news of an entry with whether it is a rule, and what it supersedes."""
    said = [news, *[tr("Every agent will be told.")] * entry.always]
    return " ".join([*said, *(tr("It supersedes {id}.", id=old) for old in entry.supersedes)])


def ticket_lines(tickets: Sequence[Ticket]) -> str:
    return columns(
        (
            ticket.id,
            _status(ticket),
            term(ticket.kind),
            headline(ticket.text, 90)
            + ("" if ticket.status in ("accepted", "open") else f"  [{shown(ticket.reason)}]"),
        )
        for ticket in tickets
    )


def _fields(*rows: tuple[str, object]) -> str:
    return columns((f"  {name}", " ".join(str(value).split())) for name, value in rows if value)


def _origin(ticket: Ticket) -> str:
    source = ticket.source
    if ticket.trust != "person" or not source.run:
        return tr("{agent} in run {run}", agent=source.agent, run=source.run) if source.run else source.agent
    if source.session == "review":
        return tr("a review by {author}", author=ticket.data.get("author")) + f" {ticket.data.get('url', '')}"
    return tr("`recif {command}` in run {run}", command=source.session, run=source.run)


def ticket_card(ticket: Ticket, *more: tuple[str, object]) -> str:
    is_theirs, said = ticket.trust == "person", ticket.data.get("said")
    title = tr("Ticket {id}, {status}", id=ticket.id, status=_status(ticket))
    return f"{title}\n" + _fields(
        (term(ticket.kind).capitalize(), ticket.text),
        (tr("Drawn from"), said != ticket.text and said),
        (tr("Subject"), ticket.subject),
        (tr("Scope"), ticket.scope != "project" and term(ticket.scope)),
        (tr("Source"), _origin(ticket)),
        (tr("Filed"), ticket.time[:19].replace("T", " ")),
        (tr("Cites"), ", ".join(ticket.evidence) or ("" if is_theirs else tr("nothing"))),
        (tr("Curator"), shown(ticket.reason)),
        *more,
    )


def decision_card(memory: Memory, ticket: Ticket) -> str:
    """Shows all that it takes to decide on a ticket: what it cites, and what it would replace."""
    replaced = memory.replaced_by(ticket)
    near = [entry for entry in memory.similar_to(ticket) if entry not in replaced]
    card = ticket_card(
        ticket,
        *((tr("Would replace"), f"{entry.id} {entry.text}") for entry in replaced),
        *((tr("Close to"), f"{entry.id} {entry.text}") for entry in near),
    )
    found = [each for each in memory.citations(ticket) if each.text] if ticket.evidence else []
    quotes = [
        "\n    | ".join([f"  {each.cited}", *(line[:160] for line in each.text.split("\n")[:_QUOTED_LINES])])
        for each in found
    ]
    return "\n".join([card, *quotes])


def trace_text(trace: Trace) -> str:
    parts = []
    if entry := trace.entry:
        quotes = [(str(lines), lines.quote) for lines in entry.lines]
        fields = _fields(
            (_kind(entry).capitalize(), entry.text),
            (tr("Trust"), term(entry.trust)),
            (tr("Evidence"), ", ".join(entry.evidence)),
            *quotes,
            (tr("On commit"), entry.commit[:12]),
            (tr("Supersedes"), ", ".join(entry.supersedes)),
        )
        parts.append(tr("Entry {id}, {status}", id=entry.id, status=term(entry.status)) + f"\n{fields}")
    parts.append(ticket_card(trace.ticket) if trace.ticket else tr("This project has no ticket for it."))
    rows = [
        (
            f"  {each.time[:19].replace('T', ' ')}",
            term(each.action),
            tr("by {who}", who=term(each.by)),
            each.entry,
            shown(each.reason),
        )
        for each in trace.decisions
    ]
    return "\n\n".join([*parts, *([f"{tr('Decisions')}\n{columns(rows)}"] if rows else [])])
