"""Carries an Agentlas package's memory tickets into an imported team. They still have to pass the curator."""

from __future__ import annotations

import json
from pathlib import Path

from recif.core.formats.text import counted, digest
from recif.core.secrets.leaks import find_leaks
from recif.memory.ledger import Ledger, text_lines
from recif.memory.proposals import proposal_of
from recif.memory.records import Source, Ticket
from recif.teams.importing.draft import Draft
from recif.teams.package import TICKETS


def _ticket(line: str, team: str) -> Ticket:
    """Raises `ValueError` with the reason to leave it out. Its trust label and status are not believed."""
    if find_leaks(line):
        raise ValueError("it holds a secret or a machine path")
    try:
        data = json.loads(line)
        proposal = proposal_of(data)
    except (ValueError, AttributeError, RecursionError):
        raise ValueError("it is not a ticket") from None
    if proposal.scope == "session" or proposal.data.get("sensitivity"):
        raise ValueError("it is private")
    if data.get("status") in ("rejected", "blocked") or data.get("action") == "discard":
        raise ValueError("it had been refused")
    source = Source(agent=str(data.get("sourceAgent") or "agentlas"), team=team)
    time = str(data.get("timestamp") or "")
    return Ticket(**proposal.model_dump(), id=digest(source, proposal), time=time, source=source)


def import_tickets(draft: Draft, source: Path, folder: Path, team: str) -> int:
    tickets: dict[str, Ticket] = {}
    for path in draft.tickets:
        before, data = len(tickets), (source / path).read_bytes()
        for number, line in enumerate(text_lines(data), 1):
            try:
                if line.strip():
                    ticket = _ticket(line, team)
                    tickets[ticket.id] = ticket
            except ValueError as why:
                draft.left_out(path, f"line {number}: {why}")
        draft.note(path, "imported", f"{counted(len(tickets) - before, 'ticket')}, to {TICKETS}")
    if tickets:
        (folder / TICKETS).parent.mkdir(exist_ok=True)
        Ledger(folder / TICKETS, Ticket.model_validate).append(list(tickets.values()))
    return len(tickets)
