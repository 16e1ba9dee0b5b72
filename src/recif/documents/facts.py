"""Checks a document's links, sums, quotations and cited figures."""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

from recif.core.formats.text import headline, listing
from recif.core.translation import stored
from recif.documents.citations import Citation, Library
from recif.documents.claims import MARK, QUOTED, Claim, Outline
from recif.documents.finding import Finding
from recif.documents.numbers import NUMBERS, Number, coarse_step, rounds_to
from recif.documents.source import Page, Source
from recif.documents.sums import check_listing, check_sums, check_totals

_FEWEST_WORDS = 4
"""Fewer between quotation marks are as often a name or a turn of phrase."""
_MONTHS = (
    "janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre"
    "|january|february|march|april|may|june|july|august|september|october|november|december"
)
_NO_FIGURE = re.compile(
    rf"(?i)\d+[/-]\d+[/-]\d+|\b(19|20)\d\d[/\u2013-]\d+|\d+(er)? ({_MONTHS})\b|\b({_MONTHS}) \d\d?\b"
    r"|\d+(er|re|e|ème|st|nd|rd|th)\b|[^\W\d]-\d+"
    r"|(?:\b(?:pp?\.|pages?|slides?|tableau|table|figure|fig\.|annexe|appendix|section|chapitre|chapter"
    r"|article|ligne|line|row|top)|§|n°) ?\d[\d.-]*"
)
_HEDGE = re.compile(
    r"(?i)(environ|près|presque|quelque|(plus|moins|autour|ordre) d|about|around|nearly|almost|roughly"
    r"|approx|over|under|than|[~≈<>])\D{0,8}$"
)
_INFERENCE = re.compile(r"(?i)\b(soit|donc|d'où|ce qui|équiva\w+|i\.e|that is|so|hence|which|or)\b")
_WORKED_OUT = re.compile(
    r"(?i)[=≈]|\b(calcul|comput|déduit|derived|hypoth|assum|nous estimons|notre estimation|(we|our) estimate)"
)
_OWN = re.compile(r"(?i)\b(nous|notre|nos|objectifs?|we|our|target)\b")


@dataclass(frozen=True)
class _Cited:
    """A citation whose source code can read."""

    citation: Citation
    source: Source

    @property
    def pages(self) -> dict[str, Page]:
        named = {name: self.source.pages[name] for name in self.citation.pages if name in self.source.pages}
        return named or self.source.pages

    def named(self, pages: Sequence[str]) -> str:
        name = posixpath.basename(self.citation.path or "")
        if not (pages and self.source.unit):
            return name
        return {
            "page": stored("{name}, page {pages}", name=name, pages=listing(pages)),
            "sheet": stored("{name}, sheet {pages}", name=name, pages=listing(pages)),
            "slide": stored("{name}, slide {pages}", name=name, pages=listing(pages)),
        }[self.source.unit]


def _places(cited: Sequence[_Cited]) -> str:
    return " / ".join(dict.fromkeys(each.named(each.citation.pages) for each in cited))


def _elsewhere(cited: Sequence[_Cited], found: Sequence[Sequence[str]]) -> str:
    """Says where else it was found, given the pages of each source."""
    places = [each.named(pages) for each, pages in zip(cited, found, strict=True) if pages]
    return "; " + stored("it was found in {place}", place=places[0]) if places else ""


def _quotations(claim: Claim, cited: Sequence[_Cited], firm: bool) -> Iterator[Finding]:
    for found in QUOTED.finditer(claim.text):
        words = re.sub(MARK, "", found[found.lastindex or 0])
        pages = [each.source.pages_with(words) for each in cited]
        is_short = len(re.findall(r"\w\S*", words)) < _FEWEST_WORDS
        if any(page in each.pages for each, names in zip(cited, pages, strict=True) for page in names):
            yield Finding("quotation", "holds")
        elif not is_short:
            words = headline(" ".join(words.split()), 160)
            text = stored('the quotation "{words}" is not in {place}', words=words, place=_places(cited))
            text += _elsewhere(cited, pages)
            yield Finding("quotation", "fails" if firm else "unclear", text)


def _has(page: Page, figure: Number, rough: bool = False, share: float = 0) -> bool:
    return any(
        page.has_figure(
            figure, each.value, max(share * each.value, (coarse_step(each) if rough else each.step) / 2)
        )
        for each in figure.readings
    )


def _follows_from(figure: Number, others: Sequence[Number]) -> bool:
    """Whether it is the sum, the difference, the product, the ratio or the growth of two other figures."""
    values = [reading.value * other.scale for other in others[:12] for reading in other.readings]
    results = [
        abs(result)
        for one, two in permutations(values, 2)
        for result in (one + two, one - two, one * two, one / (two or math.nan), one / (two or math.nan) - 1)
    ]
    return any(
        rounds_to(result, reading.value * figure.scale, reading.step * figure.scale)
        for reading in figure.readings
        for result in results
    )


def _amounts(figure: Number) -> set[float]:
    return {reading.value * figure.scale for reading in figure.readings}


def _figures(claim: Claim, cited: Sequence[_Cited], firm: bool, results: set[float]) -> Iterator[Finding]:
    """Looks for each figure of a claim. `results` are what the document's own sums come to."""
    text = _NO_FIGURE.sub(" ", QUOTED.sub("«»", claim.text))
    last = max((found.end() for found in re.finditer(MARK, text)), default=0)
    text = text[:last] if re.search(r"\d|«»", text[:last]) else text  # What follows is the author's own.
    every = [(text[: found.start()], Number.of(found)) for found in NUMBERS.finditer(text)]
    figures = [(before, each) for before, each in every if each.readings and not each.is_year]
    pages = [page for each in cited for page in each.pages.values()]
    found = [figure for _, figure in figures if any(_has(page, figure) for page in pages)]
    for place, (before, figure) in enumerate(figures, 1):
        hedged = bool(_HEDGE.search(before[-30:]))
        if re.search("[=≈] ?$", before):
            continue  # It is checked as a sum.
        if figure in found or (hedged and any(_has(page, figure, rough=True) for page in pages)):
            yield Finding("figure", "holds")
            continue
        doubts = (
            not firm or _WORKED_OUT.search(text) or (place > 1 and _INFERENCE.search(before[-40:])),
            place < len(figures) and _OWN.search(text),
            figure.is_bare and figure.digits.isdigit() and int(figure.digits) <= 20,  # It may be in words.
            any(_has(page, figure, rough=True, share=0.1 * hedged) for page in pages),
            any(page.has_piece(figure) for page in pages),
            _follows_from(figure, found),
            results & _amounts(figure),
        )
        elsewhere = [
            [name for name, page in each.source.pages.items() if _has(page, figure)] for each in cited
        ]
        problem = stored("the figure {figure} is not in {place}", figure=figure.text, place=_places(cited))
        problem += _elsewhere(cited, elsewhere)
        yield Finding("figure", "unclear" if any(doubts) else "fails", problem)


def _links(citations: Sequence[Citation], library: Library) -> Iterator[Finding]:
    for citation in citations:
        if citation.is_broken:
            yield Finding(
                "link",
                "fails",
                stored("it cites {target}, and there is no such file", target=citation.target),
            )
        elif citation.pages and (source := library.source(citation.path)):
            there = list(source.pages)
            known = listing(there, 20) if source.unit == "sheet" else f"1-{len(there)}"
            if missing := [page for page in citation.pages if page not in there]:
                place = _Cited(citation, source).named(missing)
                problem = stored("it cites {place}, and that file has only {known}", place=place, known=known)
                yield Finding("link", "fails", problem)


def _sums(outline: Outline) -> Iterator[Finding]:
    for passage in outline.passages:
        yield from check_sums(re.sub(rf" ?\({MARK}+[ ,]*\)|{MARK}", "", passage))
    for line in outline.listings:
        yield from check_listing(line)
    for rows in outline.tables:
        yield from check_totals(rows)


def check_document(path: str, text: str, library: Library) -> Iterator[Finding]:
    outline = Outline(path, text, library)
    yield from _links(outline.citations, library)
    yield from (sums := list(_sums(outline)))
    results = {amount for each in sums if each.result for amount in _amounts(each.result)}
    for claim in outline.claims:
        cited = [_Cited(each, source) for each in claim.citations if (source := library.source(each.path))]
        if cited:
            # What is not found may be on a web page that is cited too, or on a scanned page.
            seen = len(cited) == len(claim.citations) and not any(
                page.is_blank for each in cited for page in each.pages.values()
            )
            yield from _quotations(claim, cited, claim.firm and seen)
            yield from _figures(claim, cited, claim.firm and seen, results)
        elif not any(each.is_broken for each in claim.citations):
            yield from _beyond_reach(claim)


def _beyond_reach(claim: Claim) -> Iterator[Finding]:
    """Hands the reviewer the quotations from a source that code cannot open, such as a web page."""
    for found in QUOTED.finditer(claim.text):
        if len(found[0].split()) >= _FEWEST_WORDS:
            words = headline(re.sub(MARK, "", " ".join(found[0].split())), 160)
            yield Finding(
                "quotation",
                "unclear",
                stored(
                    "the quotation {words} cites {target}, which code did not read",
                    words=words,
                    target=claim.citations[0].target,
                ),
            )
