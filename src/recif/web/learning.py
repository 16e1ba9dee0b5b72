"""Shows the tickets and skills that wait, and decides on them. Each call opens memory afresh."""

from __future__ import annotations

import threading
from collections import Counter
from pathlib import Path

from recif.app.memory.facade import Memory
from recif.app.memory.skills import skills_of
from recif.core.errors import InputError, RecifError
from recif.core.formats.text import headline
from recif.memory.records import CHANGES, Entry, Ticket, digest
from recif.memory.skills import Candidate, Skills
from recif.web.decisions import Choice, Outcome, TicketChoice
from recif.web.encoding import Json


def _candidate(skills: Skills, candidate: Candidate) -> Json:
    return {
        **candidate.model_dump(exclude={"trials", "decisions"}),
        "diff": (diff := skills.diff(candidate)),
        "seen": digest(diff, len(candidate.trials)),
        "trials": [{"verdict": trial.verdict, "scores": trial.scores} for trial in candidate.trials],
        "review": candidate.last("review"),
        "obstacles": skills.obstacles(candidate),
    }


def _ticket(memory: Memory, ticket: Ticket) -> Json:
    replaces, clashes = memory.replaced_by(ticket), memory.clashes(ticket)
    return {
        **vars(ticket),
        "replaces": replaces,
        "clashes": clashes,
        "seen": digest(ticket.text, *(each.id for each in (*replaces, *clashes))),
    }


def _admission(memory: Memory, ticket: Ticket, shown: list[Entry]) -> Outcome:
    """Says what approving a ticket did. `shown` are the entries that it clashed with."""
    if ticket.kind in CHANGES:
        return Outcome(f"Approved as a candidate {ticket.kind}. Agents get it only once it is promoted.")
    live = memory.live()
    added = any(entry.ticket == ticket.id for entry in live)
    retired = {entry.id for entry in shown} - {entry.id for entry in live}
    said = ["Approved.", "It is now in memory." if added else "It added no entry."]
    said += [f'Retired: "{headline(entry.text)}"' for entry in shown if entry.id in retired]
    said += [
        f'Kept beside it: "{headline(entry.text)}"' for entry in shown if added and entry.id not in retired
    ]
    return Outcome(" ".join(said), not (added or retired))


class Learning:
    def __init__(self, root: Path) -> None:
        self._root, self._deciding = root, threading.Lock()

    def waiting(self) -> Json:
        """Memory that cannot be opened must not hide the runs' questions."""
        try:
            memory = Memory(self._root)
            tickets = [_ticket(memory, ticket) for ticket in memory.queue()]
            skills = skills_of(memory)
            candidates = [_candidate(skills, each) for each in skills.all() if each.status == "candidate"]
        except RecifError as error:
            return {"tickets": [], "skills": [], "damaged": [str(error)]}
        as_skills = {each["id"] for each in candidates}
        tickets = [ticket for ticket in tickets if ticket["id"] not in as_skills]
        return {"tickets": tickets, "skills": candidates, "damaged": []}

    def evidence(self) -> Json:
        """Reads from the code what each waiting ticket cites, and how many entries are unsettled."""
        try:
            memory = Memory(self._root)
            cited = {ticket.id: memory.citations(ticket) for ticket in memory.queue()}
            return {"cited": cited, "unsettled": Counter(entry.status for entry in memory.unsettled())}
        except RecifError:  # `waiting` says why.
            return {"cited": {}, "unsettled": {}}

    def rule_on_skill(self, name: str, choice: Choice) -> Outcome:
        skills = skills_of(Memory(self._root))
        with self._deciding:
            candidate = skills.find(name)
            if choice.seen is not None and candidate.status != "candidate":
                raise InputError(f"Already {candidate.status}, so nothing was done.")
            choice.refuse_unless(_candidate(skills, candidate)["seen"], "Its diff or its trials have changed")
            if not choice.approved:
                skills.reject(candidate.id, choice.text)
                return Outcome("Rejected.")
            skills.promote(candidate.id)
        return Outcome("Promoted. Runs that start from now on will use it.")

    def rule_on_ticket(self, name: str, choice: TicketChoice) -> Outcome:
        memory = Memory(self._root)
        with self._deciding:
            ticket = memory.ticket(name)
            if choice.seen is not None and ticket.status not in ("open", "pending"):
                raise InputError(f"Already {ticket.status}, so nothing was done.")
            if not choice.approved:
                memory.reject(ticket.id, choice.text)
                return Outcome("Rejected.")
            shown = memory.clashes(ticket)
            if ticket.status == "open":  # The curator may find that it clashes with more than was shown.
                memory.require_person()
                memory.settle(ticket.source.run)
                ticket = memory.ticket(ticket.id)
                if ticket.status in ("accepted", "duplicate"):
                    return _admission(memory, ticket, shown)
            choice.refuse_unless(_ticket(memory, ticket)["seen"], "What it clashes with has changed")
            return _admission(memory, memory.approve(ticket.id, choice.replaces), shown)
