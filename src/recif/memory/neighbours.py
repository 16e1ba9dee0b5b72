"""Shortlists the entries that a ticket may repeat or contradict. It decides nothing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from recif.memory.code import Code
from recif.memory.index import topic_of
from recif.memory.records import Entry
from recif.memory.search import EntrySearch
from recif.memory.store import Audience, Store
from recif.memory.words import figures_differ, is_french, keywords, root, spelled_out, terms

_MOST, _MOST_RELATED = 5, 3
_SEARCHED, _WITH_HISTORY = 30, 200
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


def _worded_alike(one: str, other: str) -> bool:
    """They share much of their wording, or what they are about, which is what a claim opens with."""
    ours, theirs = (
        [root(word) for word in keywords(spelled_out(text, rival)) if not word.isdigit()]
        for text, rival in ((one, other), (other, one))
    )
    if not (shared := set(ours) & set(theirs)):
        return False
    fewest = min(len(set(ours)), len(set(theirs)))
    if len(shared) >= max(min(2, fewest), 0.4 * fewest):
        return True
    openings = [ours[0] in shared, theirs[0] in shared]
    # Two languages have few words in common, and put them in another order.
    return all(openings) or (any(openings) and is_french(one) != is_french(other))


def are_near(one: Entry, other: Entry, cosine: float = 0) -> bool:
    if _companions(one, other):
        return False
    if (topic := topic_of(one.subject)) and topic == topic_of(other.subject):
        return True
    if _same_lines(one, other):
        return True
    alike = cosine >= _NEAR_COSINE or _worded_alike(one.text, other.text)
    return alike and not _plainly_apart(one, other)


def _found(draft: Entry, search: EntrySearch) -> Iterator[Entry]:
    """History does not count toward the limit, or its many versions would hide the one that holds."""
    left = _SEARCHED
    for hit in search.nearest(draft.text, _WITH_HISTORY):
        if are_near(draft, hit.entry, hit.cosine):
            yield hit.entry
        if not (left := left - (hit.entry.status == "active")):
            return


def neighbours(
    draft: Entry, named: list[Entry], store: Store, search: EntrySearch, code: Code
) -> list[Entry]:
    """Finds live entries that a claim may repeat or contradict. `named` are those it says it replaces."""
    audience = Audience.of(draft.scope, draft.role, draft.team)
    cited = [entry for lines in draft.lines for entry in store.linked_to(f"file:{lines.path}")]
    near = [
        *named,
        *store.about(draft.subject),
        *(entry for entry in cited if _same_lines(draft, entry)),
        *_found(draft, search),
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


def related(draft: Entry, known: list[Entry], search: EntrySearch, code: Code) -> list[Entry]:
    """Finds the best matches for a claim beside those already `known`, however little they share with it."""
    audience, ids = Audience.of(draft.scope, draft.role, draft.team), {each.id for each in (draft, *known)}
    found = (hit.entry for hit in search.visible(draft.text, code, audience) if hit.entry.id not in ids)
    return list(islice(found, _MOST_RELATED))
