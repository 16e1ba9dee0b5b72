"""A project's memory on disk: its ledgers, its entries, and those of its teams."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recif.core.system.files import write_atomic
from recif.core.system.locks import locked
from recif.core.system.places import MEMORY
from recif.memory.code import Code
from recif.memory.decay import standing
from recif.memory.entry_store import EntryStore, Retired, entry_store_at
from recif.memory.index import topic_of
from recif.memory.ledger import Ledger
from recif.memory.proposals import proposal_of
from recif.memory.records import Decision, Entry, EntryStatus, Proposal, Source, Ticket, TicketStatus, digest
from recif.memory.words import wording

_GIT_FILES = {".gitattributes": "*.jsonl merge=union\n", ".gitignore": ".lock\nsoul.md\nrouting.json\n"}
_STATUS: dict[str, TicketStatus] = {
    "accept": "accepted",
    "update": "accepted",
    "note": "accepted",
    "hold": "pending",
    "duplicate": "duplicate",
    "reject": "rejected",
}


@dataclass(frozen=True)
class Audience:
    """Whom an entry is for. None stands for any role, or any team."""

    role: str | None = None
    team: str | None = None

    def sees(self, entry: Entry) -> bool:
        mine = self.team is None or entry.team in ("", self.team)
        return mine and (entry.scope != "agent" or self.role is None or entry.role in ("", self.role))

    @classmethod
    def of(cls, scope: str, role: str, team: str) -> Audience:
        """All those who would be told something of this scope."""
        return cls(role or None if scope == "agent" else None, team or None if scope != "project" else None)


def _ticket(data: dict[str, Any]) -> Ticket:
    """A line that a person or a skill appended may have no more than a text."""
    if "v" in data and isinstance(data.get("source"), dict):
        return Ticket.model_validate(data)
    proposal = proposal_of(data)
    source = Source(
        agent=str(data.get("source") or data.get("sourceAgent") or data.get("agent") or "by hand")
    )
    time = str(data.get("time") or data.get("timestamp") or "")
    return Ticket(
        **proposal.model_dump(), id=digest(source, proposal), time=time, source=source, by_hand=True
    )


def decided(ticket: Ticket, decision: Decision | None) -> Ticket:
    """Gives a ticket the status and trust of its decision, whatever its own line says."""
    if decision is None:
        return ticket.model_copy(
            update={"status": "open", "trust": "unverified", "reason": "", "similar": []}
        )
    outcome = {"status": _STATUS[decision.action], "trust": decision.trust, "reason": decision.reason}
    return ticket.model_copy(update=outcome | {"similar": decision.others})


class Store:
    def __init__(self, project: Path, teams: Mapping[str, Path] | None = None) -> None:
        """`teams` gives the folders of those that keep their own memory, by name."""
        self.folder = project / MEMORY
        self.ticket_ledger = Ledger(self.folder / "memory-tickets.jsonl", _ticket)
        self.decision_ledger = Ledger(self.folder / "curator-decisions.jsonl", Decision.model_validate)
        self._entry_stores = {
            name: entry_store_at(folder / "memory") for name, folder in (teams or {}).items()
        }
        self._entry_stores[""] = entry_store_at(self.folder)
        self.entry_stores: dict[str, EntryStore] = {}
        """Those that hold something, as of the last `sync`, by team."""

    @property
    def has_entries(self) -> bool:
        return any(entry_store.exists for entry_store in self._entry_stores.values())

    def sync(self) -> None:
        self.entry_stores = {
            team: entry_store for team, entry_store in self._entry_stores.items() if entry_store.exists
        }
        for entry_store in self.entry_stores.values():
            entry_store.sync()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Locks the store for one writer, among threads and processes. Not to be nested."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder / ".lock"):
            for name, text in _GIT_FILES.items():
                if not (self.folder / name).exists():
                    write_atomic(self.folder / name, text)
            self.sync()
            yield

    def in_bulk(self) -> AbstractContextManager[None]:
        """Writes many entries in one transaction of the project's index, for which other processes wait."""
        return self._entry_stores[""].in_bulk()

    def decisions(self) -> list[Decision]:
        """All decisions by time, since a merge leaves the lines of two branches in either order."""
        return sorted(self.decision_ledger.records(), key=lambda decision: decision.time)

    def rulings(self) -> dict[str, Decision]:
        """The decision that stands, by ticket."""
        return {decision.ticket: decision for decision in self.decisions() if decision.action in _STATUS}

    def tickets(self) -> list[Ticket]:
        rulings, once = self.rulings(), {ticket.id: ticket for ticket in self.ticket_ledger.records()}
        return [decided(ticket, rulings.get(ticket.id)) for ticket in once.values()]

    def team_proposals(self) -> list[tuple[Source, Proposal]]:
        """The proposals that teams came with, as an imported one may. They have met no curator here."""
        return [
            (Source(agent=f"team {team}", team=team), Proposal.model_validate(ticket.model_dump()))
            for team, entry_store in self._entry_stores.items()
            if team
            for ticket in Ledger(entry_store.folder / self.ticket_ledger.path.name, _ticket).records()
        ]

    def entries(self, where: str = "1", *values: object) -> list[Entry]:
        """Selects entries, with the status that their folder gives them. `status` also asks the code."""
        return [
            entry.model_copy(update={"team": team}) if team else entry
            for team, entry_store in self.entry_stores.items()
            for entry in entry_store.ask(lambda index: index.entries(where, *values))
        ]

    def worded(self, text: str) -> list[Entry]:
        return self.entries("wording = ?", digest(wording(text)))

    def about(self, subject: str) -> list[Entry]:
        return self.entries("topic = ? and not retired", topic) if (topic := topic_of(subject)) else []

    def linked_to(self, target: str) -> list[Entry]:
        """The entries that supersede an id, or that cite a `file:PATH`."""
        return self.entries("number in (select number from links where target = ?)", target)

    def status(self, entry: Entry, code: Code) -> EntryStatus:
        if entry.status == "forgotten":
            return "forgotten"
        heirs = self.linked_to(entry.id)
        if heirs or entry.status == "superseded":
            # It goes on being true until the code of its successor arrives.
            early = heirs and all(standing(heir, code) == "waiting" for heir in heirs)
            return "active" if early and standing(entry, code) == "active" else "superseded"
        if (status := standing(entry, code)) != "active":
            return status
        return "disputed" if self.rivals(entry, code) else "active"

    def rivals(self, entry: Entry, code: Code) -> list[Entry]:
        """Entries on its subject that were never weighed against it, as when two branches are merged."""
        audience = Audience.of(entry.scope, entry.role, entry.team)
        others = self.about(entry.subject) + [
            heir for old in entry.supersedes for heir in self.linked_to(old)
        ]
        return [
            other
            for other in {other.id: other for other in others}.values()
            if other.status == "active"
            and other.id not in (*entry.beside, *entry.supersedes)
            and entry.id not in (*other.beside, *other.supersedes)
            and audience.sees(other)
            and wording(other.text) != wording(entry.text)
            and standing(other, code) == "active"
        ]

    def put(self, entry: Entry) -> None:
        team = entry.team if entry.team in self._entry_stores else ""
        self._entry_stores[team].put(entry)
        self.entry_stores[team] = self._entry_stores[team]

    def retire(self, entry_id: str, how: Retired) -> None:
        for entry_store in self.entry_stores.values():
            entry_store.retire(entry_id, how)

    def damaged_entries(self) -> list[str]:
        return [damage for entry_store in self.entry_stores.values() for damage in entry_store.damage()]
