"""Entries, tickets and decisions as text for the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from recif.cli.views.output import columns
from recif.core.formats.text import headline

if TYPE_CHECKING:
    from recif.memory.reader import Trace
    from recif.memory.records import Entry, Ticket


def entry_lines(entries: Sequence[Entry], statuses: bool = False) -> str:
    return columns(
        (
            entry.id,
            *([entry.status] if statuses else []),
            entry.kind,
            entry.trust,
            " ".join(entry.text.split()),
        )
        for entry in entries
    )


def ticket_lines(tickets: Sequence[Ticket]) -> str:
    return columns(
        (
            ticket.id,
            ticket.status,
            ticket.kind,
            headline(ticket.text, 90)
            + ("" if ticket.status in ("accepted", "open") else f"  [{ticket.reason}]"),
        )
        for ticket in tickets
    )


def _fields(*rows: tuple[str, object]) -> str:
    return columns((f"  {name}", " ".join(str(value).split())) for name, value in rows if value)


def ticket_card(ticket: Ticket) -> str:
    return f"Ticket {ticket.id}, {ticket.status}\n" + _fields(
        (ticket.kind.capitalize(), ticket.text),
        ("Subject", ticket.subject),
        ("Scope", ticket.scope),
        ("From", ticket.source),
        ("Filed", ticket.time[:19].replace("T", " ")),
        ("Cites", ", ".join(ticket.evidence) or "nothing"),
        ("Curator", ticket.reason),
    )


def trace_text(trace: Trace) -> str:
    parts = []
    if entry := trace.entry:
        quotes = [(str(lines), lines.quote) for lines in entry.lines]
        fields = _fields(
            (entry.kind.capitalize(), entry.text),
            ("Trust", entry.trust),
            ("Evidence", ", ".join(entry.evidence)),
            *quotes,
            ("On commit", entry.commit[:12]),
            ("Supersedes", ", ".join(entry.supersedes)),
        )
        parts.append(f"Entry {entry.id}, {entry.status}\n{fields}")
    parts.append(ticket_card(trace.ticket) if trace.ticket else "This project has no ticket for it.")
    rows = [
        (f"  {each.time[:19].replace('T', ' ')}", each.action, f"by {each.by}", each.entry, each.reason)
        for each in trace.decisions
    ]
    return "\n\n".join([*parts, *([f"Decisions\n{columns(rows)}"] if rows else [])])
