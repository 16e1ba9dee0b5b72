"""Everything that can be asked of memory. Nothing here writes to the project."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from recif.core.config.memory import MemorySettings
from recif.core.errors import InputError, suggestion
from recif.core.secrets.masking import Masker
from recif.memory import queue, recall
from recif.memory.code import Code, RunGit
from recif.memory.embeddings import embedder
from recif.memory.junk import made_safe
from recif.memory.neighbours import neighbours
from recif.memory.recall import Recalled
from recif.memory.records import PERSON, TRACK_RECORD, TYPES, UNDECIDED, Decision, Entry, Ticket
from recif.memory.relevance import Need, relevant
from recif.memory.search import EntrySearch
from recif.memory.store import Audience, Store


@dataclass(frozen=True)
class Trace:
    """How something came to be in memory, or failed to."""

    entry: Entry | None
    ticket: Ticket | None
    decisions: list[Decision]


def check_type(name: str) -> str:
    if (tidy := name.strip().lower()) not in TYPES:
        raise InputError(f"There is no type of memory named '{name}'.", suggestion(name, TYPES))
    return tidy


def one_of(prefix: str, ids: Sequence[str], noun: str, listing: str) -> str:
    """The id that is given whole, or by its start."""
    found = sorted({each for each in ids if prefix and each.startswith(prefix)})
    if prefix in found or len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"Several ids start with '{prefix}'.", f"Choose from: {', '.join(found[:8])}.")
    raise InputError(f"There is no {noun} '{prefix}'.", f"See them all: {listing}")


class MemoryReader:
    def __init__(
        self, root: Path, git: RunGit, settings: MemorySettings, teams: Mapping[str, Path] | None = None
    ) -> None:
        self.root, self.git, self.settings = root, git, settings
        self.teams, self.store = teams or {}, Store(root, teams)
        self.notices: list[str] = []
        self._commits: dict[str, Code] = {}

    @cached_property
    def _search(self) -> EntrySearch:
        try:
            return EntrySearch(self.store, embedder(self.settings.embeddings))
        except InputError as error:
            self.notices.append(f"{error.problem} Only words are searched. {error.fix}")
            return EntrySearch(self.store)

    def code(self, commit: str = "") -> Code:
        """The project's code at a commit, or as the files are now."""
        if not commit:
            return Code(self.root, self.git)
        return self._commits.setdefault(commit, Code(self.root, self.git, commit))

    def search(self, query: str, limit: int = 10, *, everything: bool = False) -> list[Entry]:
        """The active entries that best match any text. `everything` adds the stale, waiting and retired."""
        self.store.sync()
        if not self.store.entry_stores:
            return []
        hits = self._search.visible(query, self.code(), Audience(), everything)
        return [hit.entry for hit in islice(hits, max(0, limit))]

    def entries(self, type: str | None = None, *, everything: bool = False) -> list[Entry]:
        """The active entries of one type or of all, oldest first."""
        self.store.sync()
        code, wanted = self.code(), type and check_type(type)
        stored = (entry for entry in self.store.entries() if not wanted or entry.type == wanted)
        found = (self.store.on(code, entry) for entry in stored)
        return sorted(
            (each for each in found if everything or each.status == "active"), key=lambda each: each.time
        )

    def live(self, type: str | None = None) -> list[Entry]:
        """The entries that are neither forgotten nor superseded."""
        entries = self.entries(type, everything=True)
        return [entry for entry in entries if entry.status not in ("forgotten", "superseded")]

    def unsettled(self) -> list[Entry]:
        """The entries that agents are not told for now: stale, disputed, or waiting for their code."""
        return [entry for entry in self.live() if entry.status != "active"]

    def similar_to(self, ticket: Ticket) -> list[Entry]:
        """The entries that the curator last weighed a ticket against."""
        self.store.sync()
        return [
            entry for each in ticket.similar for entry in self.store.entries("id = ? and not retired", each)
        ]

    def near(self, entry: Entry) -> list[Entry]:
        """The entries that this one may repeat or contradict."""
        self.store.sync()
        return neighbours(entry, [], self.store, self._search, self.code())

    def entry(self, prefix: str) -> Entry:
        self.store.sync()
        found = {entry.id: entry for entry in self.store.entries("substr(id, 1, ?) = ?", len(prefix), prefix)}
        entry = found[one_of(prefix, list(found), "entry", "recif memory show --all")]
        return self.store.on(self.code(), entry)

    def tickets(self) -> list[Ticket]:
        """All tickets in the order filed, each with the status, trust and reason of its last decision."""
        masker = Masker()
        return [
            # Récif wrote its own lines safely. One that was appended by hand may hold anything.
            ticket.model_copy(update=dict(made_safe(ticket, masker)[0])) if ticket.by_hand else ticket
            for ticket in self.store.tickets()
            if ticket.kind != TRACK_RECORD
        ]

    def ticket(self, prefix: str) -> Ticket:
        tickets = {ticket.id: ticket for ticket in self.tickets()}
        return tickets[one_of(prefix, list(tickets), "ticket", "recif memory tickets")]

    def undecided(self) -> list[Ticket]:
        """All that waits, with the weaker claims for which `queue` has no room."""
        return [ticket for ticket in self.tickets() if ticket.status in UNDECIDED]

    def queue(self) -> list[Ticket]:
        """What waits for a person (`pending`), or for the curator (`open`), the weightiest first."""
        return queue.ranked(self.undecided(), self.store.rulings())

    def unconfirmed(self, run: str | None = None) -> list[Ticket]:
        """What a person said to one run, or to any, that waits for them to make it a rule."""
        theirs = (each for each in self.queue() if (each.trust, each.status) == (PERSON, "pending"))
        return [ticket for ticket in theirs if run in (None, ticket.source.run)]

    def why(self, prefix: str) -> Trace:
        """Traces an entry or a ticket, given by id, through every decision on it."""
        self.store.sync()
        entries, tickets = self.store.entries(), {ticket.id: ticket for ticket in self.tickets()}
        known = [*(entry.id for entry in entries), *tickets]
        chosen = one_of(prefix, known, "entry or ticket", "recif memory tickets")
        entry = next((self.entry(each.id) for each in entries if chosen in (each.id, each.ticket)), None)
        ticket, ids = tickets.get(entry.ticket if entry else chosen), {chosen, entry.id if entry else chosen}
        decisions = [
            decision
            for decision in self.store.decisions()
            if (ticket and decision.ticket == ticket.id)
            or decision.entry in ids
            or (decision.action in ("update", "note") and ids & set(decision.others))
        ]
        return Trace(entry, ticket, decisions)

    def asked(self) -> list[str]:
        """The goals that the person gave lately, the latest first. Only a project with runs knows any."""
        return []

    def soul(self) -> str:
        self.store.sync()
        code, anyone = self.code(), Audience()
        recalled = Recalled(soul=recall.soul(self.store, code, anyone), asked=self.asked())
        recalled.take_rules(self.store, code, anyone, self.settings)
        return recall.soul_page(recalled)

    def recall(
        self, need: Need, audience: Audience, commit: str = "", soul: bool = False, index: bool = False
    ) -> Recalled:
        """Chooses what to tell a session on a commit. Whoever plans wants the `soul` and the `index`."""
        store, code, recalled = self.store, self.code(commit), Recalled()
        store.sync()
        if not store.entry_stores:
            return recalled
        recalled.take_rules(store, code, audience, self.settings)
        recalled.soul = recall.soul(store, code, audience) if soul else []
        ranked = relevant(need, store, self._search, code, audience)
        recalled.take((store.on(code, entry) for entry in ranked), self.settings)
        if index:
            recalled.asked = self.asked()
            recalled.take_index(store, code, Audience(team=audience.team), self.settings)
        for entry_store in store.entry_stores.values():
            entry_store.ask(lambda index: index.mark_used([entry.id for entry in recalled.entries]))
        return recalled

    def briefing(
        self, query: str, audience: Audience, commit: str = "", soul: bool = False
    ) -> tuple[str, list[str]]:
        """What to tell a session, as Markdown, and the ids of the entries in it."""
        recalled = self.recall(Need(query), audience, commit, soul)
        return recalled.section(), recalled.ids

    def damage(self, ledgers: bool = True) -> list[str]:
        """Names each line and file that could not be read. They are left as they are."""
        self.store.sync()
        lines = [*self.store.ticket_ledger.damage(), *self.store.decision_ledger.damage()] if ledgers else []
        return [*lines, *self.store.damaged_entries(), *self.notices]
