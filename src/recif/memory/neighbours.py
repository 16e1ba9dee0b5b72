"""Shortlists the entries that a ticket may repeat or contradict. It decides nothing."""

from __future__ import annotations

from itertools import islice

from recif.memory.code import Code
from recif.memory.index import topic_of
from recif.memory.records import Entry
from recif.memory.search import Search
from recif.memory.store import Audience, Store
from recif.memory.words import figures_differ, terms

_MOST = 5
_SEARCHED = 30
_NEAR_COSINE = 0.55


def _same_lines(one: Entry, other: Entry) -> bool:
    return any(
        (ours.path, ours.digest) == (theirs.path, theirs.digest)
        for ours in one.lines
        for theirs in other.lines
    )


def _companions(one: Entry, other: Entry) -> bool:
    """Such as a fact and the decision behind it, which one agent gave together."""
    together = one.source == other.source and " in run " in one.source
    return together and one.kind != other.kind and not figures_differ(one.text, other.text)


def _plainly_apart(one: Entry, other: Entry) -> bool:
    """Each names a subject that the other never mentions, and stands on code of its own."""

    def own(entry: Entry, rival: Entry) -> set[str]:
        shown = " ".join([entry.text, *(lines.quote for lines in entry.lines)])
        return terms(entry.subject) & terms(shown) - terms(f"{rival.subject} {rival.text}")

    return bool(one.lines and other.lines and own(one, other) and own(other, one))


def are_near(one: Entry, other: Entry, cosine: float = 0) -> bool:
    if _companions(one, other):
        return False
    if (topic := topic_of(one.subject)) and topic == topic_of(other.subject):
        return True
    if _same_lines(one, other):
        return True
    ours, theirs = ({term for term in terms(entry.text) if not term.isdigit()} for entry in (one, other))
    shared, fewest = len(ours & theirs), min(len(ours), len(theirs))
    alike = cosine >= _NEAR_COSINE or (shared >= max(1, min(2, fewest)) and shared >= 0.4 * fewest)
    return alike and not _plainly_apart(one, other)


def neighbours(draft: Entry, named: list[Entry], store: Store, search: Search, code: Code) -> list[Entry]:
    """Those that hold, or may yet. `named` are those that the ticket itself says it replaces."""
    audience = Audience.of(draft.scope, draft.role, draft.team)
    cited = [entry for lines in draft.lines for entry in store.linked_to(f"file:{lines.path}")]
    near = [
        *named,
        *store.about(draft.subject),
        *(entry for entry in cited if _same_lines(draft, entry)),
        *(
            hit.entry
            for hit in search.nearest(draft.text, _SEARCHED)
            if are_near(draft, hit.entry, hit.cosine)
        ),
    ]
    standing = (
        entry
        for entry in {entry.id: entry for entry in near}.values()
        if entry.id != draft.id
        and audience.sees(entry)
        and not _companions(draft, entry)
        and store.status(entry, code) in ("active", "waiting", "disputed")
    )
    return list(islice(standing, _MOST))
