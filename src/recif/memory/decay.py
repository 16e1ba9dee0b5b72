"""Ties an entry to the lines that it cites, and finds out later whether and where they still stand."""

from __future__ import annotations

import re
from posixpath import basename
from typing import Literal

from recif.core.secrets.leaks import find_leaks
from recif.memory.code import Code, fingerprint, is_hash
from recif.memory.records import Entry, Lines
from recif.memory.symbols import Span, find_symbol, symbol_at
from recif.memory.tokens import Shape, Tokens
from recif.memory.words import terms

_SHORT_SYMBOL = 12


def _shaped(cited: Lines, shape: Shape | None) -> Lines:
    if not shape:
        return cited
    return cited.model_copy(update={"shape": shape.digest, "size": shape.size, "then": shape.then})


def _spans(code: Code, path: str, cited: Lines) -> list[Span]:
    if cited.shape:
        return code.tokens(path).find(Shape(cited.shape, cited.size, cited.then))
    more = cited.last - cited.first
    return [(first, first + more) for first in code.starts(path, more + 1, cited.digest)]


def _copies(code: Code, cited: Lines) -> list[tuple[str, Span]]:
    clues = sorted(set(re.findall(r"\w+", cited.quote)), key=lambda word: (-len(word), word))[:4]
    paths = dict.fromkeys([cited.path, *code.files_with(*clues)])
    return [(path, span) for path in paths for span in _spans(code, path, cited)]


def pin(code: Code, path: str, first: int, last: int, base: Code | None = None) -> Lines:
    """Records what it takes to find these lines again. `base` tells whether a run has just written them."""
    every = code.lines(path) or []
    lines = every[first - 1 : last]
    longest = max((line.strip() for line in lines), key=len)
    cited = Lines(
        path=path,
        first=first,
        last=last,
        digest=fingerprint(lines),
        quote="" if find_leaks(longest) else longest[:100],
        symbol=symbol_at(every, first),
    )
    cited = _shaped(cited, code.tokens(path).shape(first, last))
    counts = {"here": len(_spans(code, path, cited)), "copies": len(_copies(code, cited))}
    return cited.model_copy(update=counts | {"new": base is not None and not _spans(base, path, cited)})


def _with_shape(code: Code, entry: Entry, cited: Lines) -> Lines:
    """The first release kept no shape. It is worked out from the entry's commit, or from its one line."""
    if cited.shape:
        return cited
    then = code.at(entry.commit)
    if is_hash(entry.commit) and (lines := then.lines(cited.path)):
        cited = cited.model_copy(update={"symbol": symbol_at(lines, cited.first)})
        return _shaped(cited, then.tokens(cited.path).shape(cited.first, cited.last))
    is_whole = fingerprint([cited.quote]) == cited.digest
    return _shaped(cited, Tokens([cited.quote]).shape(1, 1) if is_whole else None)


def _located(code: Code, entry: Entry, cited: Lines) -> Lines | None:
    """Gives the lines where they are now. None if they have changed or gone."""
    if fingerprint((code.lines(cited.path) or [])[cited.first - 1 : cited.last]) == cited.digest:
        return cited
    cited = _with_shape(code, entry, cited)
    found = [(cited.path, span) for span in _spans(code, cited.path, cited)]
    enough = len(found) >= cited.here or len(found := _copies(code, cited)) >= cited.copies
    if not (found and enough):
        return None

    def distance(place: tuple[str, Span]) -> tuple[bool, bool, bool, int]:
        path, (first, _) = place
        elsewhere = symbol_at(code.lines(path) or [], first) != cited.symbol
        return elsewhere, path != cited.path, basename(path) != basename(cited.path), abs(first - cited.first)

    path, (first, last) = min(found, key=distance)
    return cited.model_copy(update={"path": path, "first": first, "last": last})


def best_lines(lines: list[str], about: str, length: int = 1, within: Span | None = None) -> Span:
    """Picks the stretch of so many lines that has most to do with a text."""
    first, last = within or (1, len(lines))
    wanted, length = terms(about), min(length, last - first + 1)
    shared = [wanted & terms(line[:500]) for line in lines[first - 1 : last]]

    def overlap(at: int) -> tuple[int, int]:
        return len(set().union(*shared[at : at + length])), len(shared[at])

    start = first + max(range(len(shared) - length + 1), key=overlap)
    return start, start + length - 1


def _renamed(code: Code, entry: Entry, path: str) -> list[str]:
    since = entry.commit if code.has_commit(entry.commit) else ""
    moves = ("-z", "-M", "--name-status", "--diff-filter=R")
    listed = code.ask("diff", *moves, since, *filter(None, [code.commit])) if since else None
    fields = (listed or code.ask("log", *moves, "--format=", "-200", code.commit or "HEAD") or "").split("\0")
    return [new for old, new in zip(fields[1::3], fields[2::3], strict=False) if old == path]


def _successor(code: Code, entry: Entry, cited: Lines) -> Lines | None:
    """Gives the lines that have taken the place of ones that changed: in their symbol, or else their file."""
    cited = _with_shape(code, entry, cited)
    length, own = cited.last - cited.first + 1, [cited.path]
    own = own if code.lines(cited.path) else _renamed(code, entry, cited.path)
    places: list[tuple[str, Span | None]] = [(path, None) for path in own if code.lines(path)]
    for path in [*own, *code.files_with(*cited.symbol.split("."))] if cited.symbol else ():
        if span := find_symbol(code.lines(path) or [], cited.symbol):
            places = [(path, span)]
            break
    if not places:
        return None
    path, span = places[0]
    if not span or span[1] - span[0] >= max(2 * length, _SHORT_SYMBOL):
        span = best_lines(code.lines(path) or [], f"{entry.text} {cited.quote}", length, span)
    return cited.model_copy(update={"path": path, "first": span[0], "last": span[1]})


def as_it_is_now(entry: Entry, code: Code) -> Entry:
    """Gives an entry with the present path and numbers of its lines, or of what took their place."""
    if not entry.lines or entry.status not in ("active", "stale", "disputed"):
        return entry
    lines = [_located(code, entry, each) or _successor(code, entry, each) or each for each in entry.lines]
    moved = {str(old): str(new) for old, new in zip(entry.lines, lines, strict=True)}
    evidence = [moved.get(cited, cited) for cited in entry.evidence]
    return entry.model_copy(update={"lines": lines, "evidence": evidence})


def _arrived(code: Code, entry: Entry, cited: Lines) -> bool:
    """Whether lines that a run wrote were ever part of this history, by a merge or squashed."""
    tip = code.commit or "HEAD"
    if not (cited.new and is_hash(entry.commit) and is_hash(entry.base)):
        return True
    if code.ask("merge-base", "--is-ancestor", entry.commit, tip) is not None:
        return True
    search = ("log", "-1", "--format=%h", f"-S{cited.quote}", "--ignore-missing", tip, f"^{entry.base}")
    return bool(cited.quote and code.ask(*search, "--", f":(literal){cited.path}"))


def standing(entry: Entry, code: Code) -> Literal["active", "stale", "waiting"]:
    missing = [cited for cited in entry.lines if not _located(code, entry, cited)]
    if not missing:
        return "active"
    # A team's approved knowledge travels to projects that never had the code it was learned on.
    travelled = entry.scope == "team" and entry.commit and not code.has_commit(entry.commit)
    if travelled and not any(code.lines(cited.path) for cited in entry.lines):
        return "active"
    return "stale" if any(_arrived(code, entry, cited) for cited in missing) else "waiting"
