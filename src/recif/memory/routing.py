"""Who knows what: which roles have passed their checks in which domains."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from recif.core.formats.documents import refuse_newer
from recif.core.system.files import read_json
from recif.memory.records import FORMAT, TRACK_RECORD, Proposal
from recif.memory.store import Store

_FILE = "routing.json"


def domains_of(paths: Iterable[str]) -> set[str]:
    """Extensions such as `.sql`, and top folders such as `docs`."""
    places = [PurePosixPath(path) for path in paths]
    found = {place.suffix for place in places} | {place.parts[0] for place in places if len(place.parts) > 1}
    return {domain.lower() for domain in found if domain and not set(domain) & set("*?[")}


def track_record(role: str, domains: Iterable[str], passed: bool) -> Proposal:
    named = sorted(domains)[:12]
    text = f"The role {role} {'passed' if passed else 'failed'} its checks in: {', '.join(named)}."
    return Proposal(kind=TRACK_RECORD, text=text, data={"role": role, "domains": named, "passed": passed})


def _derive(store: Store) -> dict[str, list[str]]:
    tallies: dict[str, dict[str, Counter[bool]]] = defaultdict(lambda: defaultdict(Counter))
    for ticket in store.tickets():
        if ticket.kind == TRACK_RECORD and ticket.status == "accepted":
            domains = ticket.data.get("domains")  # People may edit the ledger.
            for domain in map(str, domains) if isinstance(domains, list) else ():
                tallies[domain][str(ticket.data.get("role"))][bool(ticket.data.get("passed"))] += 1
    routes = {}
    for domain, roles in sorted(tallies.items()):
        # Laplace's estimate, so that nine passes in ten rank above one in one.
        rates = {role: (tally[True] + 1) / (tally.total() + 2) for role, tally in roles.items()}
        if able := sorted(
            (role for role in rates if rates[role] > 0.5), key=lambda role: (-rates[role], role)
        ):
            routes[domain] = able
    return routes


def write_routes(store: Store) -> dict[str, list[str]]:
    routes = _derive(store)
    store.write_derived(_FILE, json.dumps({"version": FORMAT, "routes": routes}, indent=2) + "\n")
    return routes


def read_routes(store: Store) -> dict[str, list[str]]:
    """Reads the best roles by domain, derived again if a clone or a merge has left the file behind."""
    file, ledgers = store.folder / _FILE, store.ticket_ledger.files()
    if not ledgers:
        return {}
    if isinstance(saved := read_json(file), dict):
        refuse_newer(saved.get("version"), FORMAT, file)
        is_fresh = all(file.stat().st_mtime_ns >= ledger.stat().st_mtime_ns for ledger in ledgers)
        if is_fresh and isinstance(saved.get("routes"), dict):
            return dict(saved["routes"])
    return write_routes(store)
