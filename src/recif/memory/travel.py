"""Works out the files that bring what runs have learned into a repository that tracks its memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import filterfalse
from pathlib import Path

from pydantic import BaseModel

from recif.core.formats.text import digest
from recif.core.system.files import read_text
from recif.core.system.places import MEMORY
from recif.memory.code import Code
from recif.memory.ledger import ARRIVED, Ledger, line_of
from recif.memory.records import PERSON, REMARK, REVIEW, TYPES, Decision, Ticket
from recif.memory.skills import TRIALS, TrialRecord
from recif.memory.store import Store, entries_named

Files = dict[str, str | None]
"""The text of each path. None removes it."""


def _chosen(
    store: Store, may_go: Callable[[str], bool]
) -> tuple[list[Ticket], list[Decision], list[Decision]]:
    """Gives the tickets that go, the decisions that go, and the decisions that stay."""
    waiting, rulings = store.ticket_ledger.local.records(), store.rulings()
    statuses = {ticket.id: ticket.status for ticket in store.tickets()}

    def goes(ticket: Ticket) -> bool:
        status = statuses[ticket.id]
        if status == "accepted" and rulings[ticket.id].by == PERSON:
            return True
        # What a person typed to a run is not published until they have made it a rule.
        is_private = ticket.kind == REMARK and (ticket.source.session != REVIEW or status != "pending")
        return not is_private and may_go(ticket.source.run)

    going = {ticket.id: goes(ticket) for ticket in waiting}

    def follows(decision: Decision) -> bool:
        is_later = decision.action == "forget" or decision.ticket not in going
        return going.get(decision.ticket, True) and (not is_later or may_go(decision.run))

    tickets, decisions = [each for each in waiting if going[each.id]], store.decision_ledger.local.records()
    return tickets, [*filter(follows, decisions)], [*filterfalse(follows, decisions)]


def _entry_files(
    store: Store, going: Sequence[Decision], staying: Sequence[Decision]
) -> Iterator[tuple[Path, str | None]]:
    made = {each.entry for each in going if each.action in ("accept", "update")}
    retired_later = made & entries_named(staying)
    for entry_store in store.entry_stores.values():
        for file in entry_store.local_files(sorted(entries_named(going))):
            place = file.parent.name
            if file.stem in retired_later:  # What retired it has not arrived.
                place = next((each.type for each in store.entries("id = ?", file.stem)), place)
            yield from ((entry_store.folder / each / file.name, None) for each in TYPES if each != place)
            yield entry_store.folder / place / file.name, read_text(file)
            # A file of the checkout that git does not track would stop the merge.
            if not (placeholder := entry_store.folder / place / ".gitkeep").exists():
                yield placeholder, ""


def parcel(store: Store, code: Code, name: str, may_go: Callable[[str], bool]) -> Files:
    """Gives what this commit lacks. `may_go` says of a run's id whether its records are to go with it."""
    held = set((code.git("grep", "-ahe", "", code.commit, "--", f"{MEMORY}/{ARRIVED}") or "").split("\n"))
    tickets, decisions, staying = _chosen(store, may_go)
    ledgers: dict[str, Sequence[BaseModel]] = {
        store.ticket_ledger.path.name: tickets,
        store.decision_ledger.path.name: decisions,
        TRIALS: Ledger(store.local / TRIALS, TrialRecord.model_validate).records(),
    }
    files: Files = {}
    for ledger, records in ledgers.items():
        if text := "".join(line for line in map(line_of, records) if line.rstrip("\n") not in held):
            files[f"{MEMORY}/{ARRIVED}/{name}-{digest(text)[:6]}.{ledger}"] = text
    for file, content in _entry_files(store, decisions, staying) if files else ():
        files[file.relative_to(store.project).as_posix()] = content
    return files
