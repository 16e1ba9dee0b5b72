"""Reads a citation as agents write one: a file with its lines, a symbol or a section."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from posixpath import basename
from typing import Protocol
from urllib.parse import unquote

from recif.core.translation import stored
from recif.memory.decay import best_lines
from recif.memory.symbols import Span, find_section, find_symbol, symbol_at
from recif.memory.words import terms

LINE_NUMBERS = re.compile(
    r"(?i)(?::L?|#L|\b(?:lines?|lignes?|ll?\.?) ?)(\d{1,9})"
    r"(?: ?(?:[-\u2013\u2014]|\.\.|to|à) ?L?(\d{1,9}))?(?!\w)"
)
ADDRESS = re.compile(r"https?://[^\s>)]+")
_ON_A_FORGE = re.compile(r"https?://\S+?/(?:blob|src/(?:branch|commit))/[^/]+/(\S+)")
_LINK = re.compile(r"\[(.*?)\]\(<?([^)>]+)>?\)?")
_SYMBOL = re.compile(r"[\w$]+(?:(?:\.|::|#)[\w$]+)*")
_FILLER = re.compile(
    r"(?i)(?<![\w.])(?:in|of|see|the|file|section|heading|function|method|class|def"
    r"|sheet|dans|voir|fichier|fonction|méthode|classe|feuille|onglet)(?![\w.])|[§`\"'«»“”()\[\]<>,]"
)
_PAGE = re.compile(r"(?i)\b(?:pp?\.?|pages?|slides?|diapos?\.?|diapositives?)[ =]?(?:n° ?)?(\d{1,5})\b")
_PAGE_HEADING = re.compile(r"## (Page|Slide|Sheet):? (.+)")
_LONGEST_STRETCH, _WINDOW, _MOST_CANDIDATES = 200, 12, 20


class Files(Protocol):
    def paths(self) -> list[str]: ...

    def lines(self, path: str) -> list[str] | None: ...


@dataclass(frozen=True)
class Place:
    path: str
    span: Span
    """The lines that the claim is tied to."""
    within: Span
    """What was cited, which may be a whole file."""


class NotThere(Exception):
    """The file exists, and what is cited in it does not."""


def rejoined(evidence: Sequence[str], claim: str) -> list[str]:
    """Gives "lines 3-9" back its file: the one cited before it, or else one that the claim names."""
    whole: list[str] = []
    for cited in evidence:
        if not LINE_NUMBERS.fullmatch(cited.strip(" ().")):
            whole.append(cited)
        elif whole:
            again = LINE_NUMBERS.search(whole[-1])
            whole.append(f"{LINE_NUMBERS.sub('', whole[-1]) if again else whole.pop()} {cited}")
        else:
            whole.append(" ".join([*re.findall(r"[\w/-]+\.[A-Za-z]\w*", claim), cited]))
    return whole


def _plain(cited: str) -> str:
    if link := _LINK.fullmatch(cited):
        numbers = LINE_NUMBERS.search(link[1])
        cited = f"{unquote(link[2])} {numbers[0] if numbers else ''}"
    if page := _ON_A_FORGE.search(cited):
        cited = unquote(page[1])
    return re.sub(r"(?<![\w.])\./", "", cited.replace("\\", "/"))


def _named(cited: str, files: Files) -> list[tuple[str, str]]:
    """Lists the files that a text may name, whole or by their end, each with the rest of the text."""
    start = re.split(r"[:#]", cited)[0].strip("` ")
    if files.lines(start) is not None:
        return [(start, cited.replace(start, " ", 1))]
    found = []
    for path in (path for path in files.paths() if basename(path) in cited):
        parts = path.split("/")
        for ending in ("/".join(parts[at:]) for at in range(len(parts))):
            if named := re.search(rf"(?<![\w/.-]){re.escape(ending)}(?![\w/-]|\.\w)", cited):
                rest = f"{cited[: named.start()]} {cited[named.end() :]}"
                # In a sentence, "test" or "build" is a word, even if a script has that name.
                if re.search(r"[./]|^[A-Z]", ending) or not rest.strip():
                    found.append((len(ending), path, rest))
                break
    longest = max((length for length, _, _ in found), default=0)
    return [(path, rest) for length, path, rest in found if length == longest][:_MOST_CANDIDATES]


def _part(lines: list[str], path: str, rest: str) -> Span | None:
    """Finds the symbol or the section that is named beside a file. None stands for the whole file."""
    if (page := _PAGE.search(rest)) and (
        heading := next(filter(None, map(_PAGE_HEADING.fullmatch, lines)), None)
    ):
        if not (found := find_section(lines, f"{heading[1]} {page[1]}")):
            raise NotThere(stored("{path} has no {part}", path=path, part=page[0]))
        return found
    said = _FILLER.sub(" ", rest).strip(" :#.-")
    symbols = (find_symbol(lines, name) for name in _SYMBOL.findall(said)[:3] if len(said.split()) < 4)
    is_prose = path.lower().endswith((".md", ".rst", ".txt", ".markdown"))
    span = (None if is_prose else next(filter(None, symbols), None)) or find_section(lines, said)
    if span or not re.fullmatch(r"\s*(?:::?|#)\S+\s*", rest):
        return span
    name = re.split(r"[.:#]", said)[-1]
    if at := next((number for number, line in enumerate(lines, 1) if name in line), None):
        return at, at
    raise NotThere(stored("{path} has no {part}", path=path, part=said))


def _place(claim: str, path: str, rest: str, lines: list[str]) -> Place:
    if numbers := LINE_NUMBERS.search(rest):
        first, last = sorted([int(numbers[1]), int(numbers[2] or numbers[1])])
        part: Span | None = max(first, 1), min(last, len(lines))
    else:
        part = _part(lines, path, rest)
    within = part or (1, len(lines))
    if not "".join(lines[within[0] - 1 : within[1]]).strip():
        raise NotThere(stored("those lines are empty or do not exist"))
    span = within
    if not part or within[1] - within[0] >= _LONGEST_STRETCH:
        span = best_lines(lines, claim, _WINDOW if part else 1, within)
    return Place(path, span if "".join(lines[span[0] - 1 : span[1]]).strip() else within, within)


def _places(claim: str, named: list[tuple[str, str]], files: Files) -> Iterator[Place | NotThere]:
    for path, rest in named:
        try:
            if (lines := files.lines(path)) is not None:
                yield _place(claim, path, rest, lines)
        except NotThere as problem:
            yield problem


def find(claim: str, cited: str, files: Files, defining: Sequence[str] = ()) -> Place | None:
    """Finds what is cited. Of several files of one name, it takes the one that bears most on the claim.

    `defining` are the files to look in for a symbol that is cited alone. None if no file is named.
    """
    if ADDRESS.search(cited := _plain(cited)):
        return None
    named = _named(cited, files) or [
        (path, cited) for path in defining if find_symbol(files.lines(path) or [], cited)
    ]
    found, claimed = list(_places(claim, named, files)), terms(claim)

    def overlap(place: Place) -> int:
        shown = (files.lines(place.path) or [])[place.span[0] - 1 : place.span[1]]
        return len(claimed & terms(" ".join([place.path, *shown])))

    if places := [each for each in found if isinstance(each, Place)]:
        return max(places, key=overlap)
    for problem in found:
        raise NotThere(str(problem))
    return None


def by_page(place: Place, files: Files) -> str:
    """Cites a document's page, slide or sheet, where a line number would mean nothing to its reader."""
    above = reversed((files.lines(place.path) or [])[: place.span[0]])
    heading = next(filter(None, map(_PAGE_HEADING.fullmatch, above)), None)
    return f"{place.path}#{heading[1].lower()}={heading[2]}" if heading else ""


def symbol_in(cited: str) -> list[str]:
    """Gives the parts of a name such as `File.convert()`, if that is all that is cited."""
    name = cited.strip("` ").removesuffix("()")
    return re.findall(r"[\w$]+", name) if _SYMBOL.fullmatch(name) else []


def excerpt(lines: list[str], place: Place, claim: str, room: int) -> str:
    """Shows cited lines with their numbers and a few around them, or what bears most on the claim."""
    first, last = max(1, place.within[0] - 4), min(len(lines), place.within[1] + 4)
    numbered = {at: f"{at}: {lines[at - 1].rstrip()[:400]}" for at in range(first, min(last, 20_000) + 1)}
    claimed = terms(claim)
    shared = {at: len(claimed & terms(line)) for at, line in numbered.items()}

    def interest(at: int) -> float:
        near = sum(shared.get(at + step, 0) / (1 + abs(step)) for step in range(-4, 5))
        return near + 3 * (place.span[0] <= at <= place.span[1])

    kept = list[int]()
    for at in sorted(numbered, key=interest, reverse=True):
        if (room := room - len(numbered[at]) - 1) < 0 and kept:
            break
        kept.append(at)
    inside = [f"(in {symbol})"] if (symbol := symbol_at(lines, place.span[0])) else []
    return "\n".join([*inside, *(numbered[at] for at in sorted(kept))])
