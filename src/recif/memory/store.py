"""A project's memory on disk: its ledgers, its entries, and those of its teams."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from recif.core.formats.text import digest, slug
from recif.core.system.files import write_atomic
from recif.core.system.git import Git
from recif.core.system.locks import locked
from recif.core.system.places import LOCAL_MEMORY, MEMORY
from recif.memory.code import Code
from recif.memory.decay import as_it_is_now, standing
from recif.memory.entry_store import DECISIONS, EntryStore, Retired, entry_store_at
from recif.memory.index import topic_of
from recif.memory.ledger import Ledger, Ledgers
from recif.memory.proposals import proposal_of
from recif.memory.records import (
    REMARK,
    RULE,
    Decision,
    Entry,
    EntryStatus,
    Proposal,
    Source,
    Ticket,
    TicketStatus,
)
from recif.memory.words import wording

_GIT_FILES = {".gitattributes": "*.jsonl merge=union\n", ".gitignore": "soul.md\nrouting.json\n"}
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
    outcome: dict[str, object] = {
        "status": _STATUS[decision.action],
        "trust": decision.trust,
        "reason": decision.reason,
    }
    if ticket.kind == REMARK and "text" in decision.data:  # It is now the rule that the curator drew from it.
        worded = {key: str(decision.data.get(key) or RULE) for key in ("kind", "text")}
        outcome |= worded | {"data": ticket.data | {"said": ticket.text}}
    return ticket.model_copy(update=outcome | {"similar": decision.others})


def entries_named(decisions: Sequence[Decision]) -> set[str]:
    """Gives the ids of the entries that these decisions made or retired."""
    acts = [each for each in decisions if each.action in ("accept", "update", "note", "forget")]
    return {entry for each in acts for entry in (each.entry, *each.others) if entry}


class Store:
    def __init__(self, project: Path, teams: Mapping[str, Path] | None = None) -> None:
        """`teams` gives the folders of those that keep their own memory, by name."""
        self.project, self.folder, self.local = project, project / MEMORY, project / LOCAL_MEMORY
        self.run = ""
        """The run that is writing, if one is."""
        self.ticket_ledger = Ledgers(self.folder / "memory-tickets.jsonl", self.local, _ticket)
        self.decision_ledger = Ledgers(self.folder / DECISIONS, self.local, Decision.model_validate)
        self._entry_stores = {
            name: entry_store_at(folder / "memory", self.local / "teams" / (slug(name) or digest(name)))
            for name, folder in (teams or {}).items()
        }
        self._entry_stores[""] = entry_store_at(self.folder, self.local)
        self._local_tickets: set[str] = set()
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

    @cached_property
    def is_tracked(self) -> bool:
        return bool(Git(self.project).maybe("ls-files", "--", MEMORY))

    @property
    def holds_back(self) -> bool:
        """Whether all that is written now stays local, since a run changes no file that git tracks."""
        return bool(self.run) and self.is_tracked

    def _is_local(self, ticket: str) -> bool:
        """What is decided about a ticket that has not reached the repository waits with it."""
        return self.holds_back or ticket in self._local_tickets

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Locks the store for one writer, among threads and processes. Not to be nested."""
        self.local.mkdir(parents=True, exist_ok=True)
        if not (self.local / ".gitignore").exists():
            (self.local / ".gitignore").write_text("*\n")
        with locked(self.local / ".lock"):
            for name, text in () if self.holds_back else _GIT_FILES.items():
                if not (self.folder / name).exists():
                    self.folder.mkdir(exist_ok=True)
                    write_atomic(self.folder / name, text)
            self._drop_arrived()
            self.sync()
            yield

    def _drop_arrived(self) -> None:
        """Lets go of what has reached the project's own files, so that an edit or a deletion there counts."""
        self.ticket_ledger.drop_arrived()
        arrived = entries_named(self.decision_ledger.drop_arrived())
        for entry_store in self._entry_stores.values():
            for file in entry_store.local_files(
                arrived - entries_named(self.decision_ledger.local.records())
            ):
                file.unlink()
        self._local_tickets = {ticket.id for ticket in self.ticket_ledger.local.records()}

    def write_derived(self, name: str, text: str) -> None:
        """Writes a file that can be made again from the rest, if git is told to ignore it."""
        if (self.folder / ".gitignore").exists():
            write_atomic(self.folder / name, text)

    def file(self, tickets: Sequence[Ticket], refusals: Sequence[Decision]) -> None:
        self._local_tickets |= {each.id for each in tickets if each.source.run and self.is_tracked}
        self.record(refusals)
        for local in (False, True):
            self.ticket_ledger.append([each for each in tickets if self._is_local(each.id) == local], local)

    def record(self, decisions: Sequence[Decision]) -> None:
        decisions = (
            [each.model_copy(update={"run": self.run}) for each in decisions] if self.run else decisions
        )
        for local in (False, True):
            self.decision_ledger.append(
                [each for each in decisions if self._is_local(each.ticket) == local], local
            )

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

    def rows(self, query: str, *values: object) -> list[Any]:
        stores = self.entry_stores.values()
        return [row for each in stores for row in each.ask(lambda index: index.rows(query, *values))]

    def count(self) -> int:
        """Counts the entries that are not history."""
        return sum(count for (count,) in self.rows("select count(*) from pages where not retired"))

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

    def on(self, code: Code, entry: Entry) -> Entry:
        """Gives an entry with its status on this code, and its lines where they are there."""
        return as_it_is_now(entry.model_copy(update={"status": self.status(entry, code)}), code)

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
        entry_store = self.entry_stores[team] = self._entry_stores[team]
        entry_store.put(
            entry, self._is_local(entry.ticket) and entry_store.folder.is_relative_to(self.project)
        )

    def retire(self, entry_id: str, how: Retired, ticket: str) -> None:
        """Moves an entry to the history, by a decision on this ticket."""
        for entry_store in self.entry_stores.values():
            entry_store.retire(
                entry_id, how, self._is_local(ticket) and entry_store.folder.is_relative_to(self.project)
            )

    def damaged_entries(self) -> list[str]:
        return [damage for entry_store in self.entry_stores.values() for damage in entry_store.damage()]
