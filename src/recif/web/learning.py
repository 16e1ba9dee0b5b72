"""Shows the tickets and skills that wait, and decides on them. Each call opens memory afresh."""

from __future__ import annotations

import threading
from collections import Counter
from pathlib import Path

from recif.app.memory.facade import Memory
from recif.app.memory.skills import skills_of
from recif.core.errors import InputError, RecifError
from recif.core.formats.text import digest, headline
from recif.memory.records import CHANGES, UNDECIDED, Entry, Ticket
from recif.memory.skills import Candidate, Skills
from recif.web.decisions import Choice, Outcome, TicketChoice
from recif.web.encoding import Json

_AS_A_RULE = "Every agent is told it from now on."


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
    added = next((entry for entry in live if entry.ticket == ticket.id), None)
    retired = {entry.id for entry in shown} - {entry.id for entry in live}
    if not added:
        said = ["Approved. It added no entry.", *[ticket.reason] * (ticket.status != "accepted")]
    elif added.status != "active":
        said = [f"Approved. It is in memory, but {added.status}, so agents are not told it yet."]
    else:
        said = [f"Approved. {_AS_A_RULE if added.always else 'It is now in memory.'}"]
    said += [f'Retired: "{headline(entry.text)}"' for entry in shown if entry.id in retired]
    said += [
        f'Kept beside it: "{headline(entry.text)}"' for entry in shown if added and entry.id not in retired
    ]
    return Outcome(" ".join(said), not (added or retired))


def _as_chosen(memory: Memory, ticket: Ticket, choice: TicketChoice) -> Ticket:
    """Puts the person's word on an entry that the rules let in just before they approved it."""
    if not (entry := memory.why(ticket.id).entry):
        return ticket
    return memory.correct(entry.id, choice.wording or entry.text, always=choice.always)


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
        """Reads from the code what each queued ticket cites, and counts what else is not settled."""
        try:
            memory = Memory(self._root)
            cited = {ticket.id: memory.citations(ticket) for ticket in memory.queue()}
            waiting = len(memory.library.undecided())
            unsettled = Counter(entry.status for entry in memory.unsettled())
            return {"cited": cited, "held_back": waiting - len(cited), "unsettled": unsettled}
        except RecifError:  # `waiting` says why.
            return {"cited": {}, "held_back": 0, "unsettled": {}}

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
            if choice.seen is not None and ticket.status not in UNDECIDED:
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
                    return _admission(memory, _as_chosen(memory, ticket, choice), shown)
            choice.refuse_unless(_ticket(memory, ticket)["seen"], "What it clashes with has changed")
            ticket = memory.approve(ticket.id, choice.replaces, always=choice.always, text=choice.wording)
            return _admission(memory, ticket, shown)
