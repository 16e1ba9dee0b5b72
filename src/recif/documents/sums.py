"""Recomputes written-out sums. One fails only if it is wrong however it is read."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from recif.core.translation import stored
from recif.documents.arithmetic import Equation, Token, compute, equations, numbers_in
from recif.documents.finding import Finding, Status
from recif.documents.numbers import NUMBERS, Number, Reading, coarse_step, plain, rounds_to

_Notation = Callable[[Sequence[Reading]], Reading]
_NOTATIONS: tuple[_Notation, ...] = (
    lambda readings: readings[0],
    lambda readings: readings[-1],
    lambda readings: max(readings, key=lambda each: each.value),
    lambda readings: min(readings, key=lambda each: each.value),
)
"""English and French, then the two ways of mixing them."""
_CONVERSIONS = (3, 4, 7, 12, 24, 30, 52, 60, 100, 365, 1000, 3600, 1e6)
"""Between the units of time and of measure."""
_FILLER = re.compile(r"(?i)(au|aux|de|du|en|et|par|pour|sur|soit|a|and|in|of|or|per|for|so|total)\b|\(")
_PACK = re.compile(r"(?i)(k?g|[mc]?l|[mc]?m)\b")
_BEST_FIRST: tuple[Status, ...] = ("holds", "unclear", "fails")


def _unit(token: Token) -> str:
    word = "" if _FILLER.match(token.unit) else re.split(r"\W", token.unit)[0].lower().removesuffix("s")
    return (token.number and token.number.currency) or word


def _only_adds(sum_: Equation) -> bool:
    return not any(token.kind in "*/^" for token in sum_.left)


def _values(side: Sequence[Token], notation: _Notation) -> list[float]:
    return [notation(number.readings).value * number.scale for number in numbers_in(side)]


def _results(sum_: Equation, notation: _Notation) -> Iterator[float]:
    """Yields what the left side comes to, in each usual way of writing one."""
    left, terms, result = sum_.left, numbers_in(sum_.left), numbers_in(sum_.right)[0]
    yield (true := compute(left, values := _values(left, notation)))
    if result.is_percent and any(term.digits == "100" for term in terms):
        yield true / 100  # 30 / 120 * 100 = 25 %
    if (
        result.scale != 1
        and all(term.scale == 1 for term in terms)
        and (result.scale > 1 or _only_adds(sum_))
    ):
        yield true * result.scale  # 1.2 + 2.3 = 3.5 million
    if len(terms) == 2 and _only_adds(sum_) and terms[1].is_percent and not terms[0].is_percent:
        yield compute(left, [values[0], values[0] * values[1]])  # 100 + 20 % = 120
    if result.scale == 1 and re.match(r"(?i)(points?|pts?|pp)\b", sum_.right[-1].unit):
        yield true * 100


def _spread(sum_: Equation, notation: _Notation) -> float:
    """How far the result could move if the terms with decimals or a scale were themselves rounded."""
    values, spread = _values(sum_.left, notation), 0.0
    true = compute(sum_.left, values)
    for place, term in enumerate(numbers_in(sum_.left)):
        if (step := notation(term.readings).step) < 1 or term.scale != 1:
            moved = [*values[:place], values[place] + step * term.scale / 2, *values[place + 1 :]]
            spread += abs(compute(sum_.left, moved) - true)
    return spread


def _implied_factors(sum_: Equation) -> list[float]:
    """Lists the factors that the words may imply: months in a year, or a percentage with no sign."""
    terms, result = numbers_in(sum_.left), numbers_in(sum_.right)[0]
    factors: list[float] = [100] if any(token.kind == "/" for token in sum_.left) else []
    if result.scale == 1 and any(term.scale != 1 for term in terms):
        factors += [100] if result.is_bare else []
        factors += [1e3, 1e6, 1e9] if not result.currency else []
    if result.scale > 1 and all(term.scale <= 1 for term in terms):
        factors += [1e3, 1e6] if not any(term.currency for term in terms) else []
    units = {
        token.unit for token in (*sum_.left, *sum_.right) if token.unit and not _FILLER.match(token.unit)
    }
    return factors + ([*_CONVERSIONS, 1.2, 1.1, 1.055] if len(units) > 1 else [])


def _status(sum_: Equation, notation: _Notation) -> Status:
    result = numbers_in(sum_.right)[0]
    reading, stated = notation(result.readings), compute(sum_.right, _values(sum_.right, notation))
    step, coarse = reading.step * result.scale, coarse_step(reading) * result.scale
    trues = list(_results(sum_, notation))
    gap = min(abs(true - stated) for true in trues)
    if any(rounds_to(true, stated, coarse if sum_.approximate else step) for true in trues):
        return "holds"
    if sum_.approximate and gap <= 0.25 * abs(stated):
        return "holds" if gap <= 0.02 * abs(stated) else "unclear"
    doubts = (
        gap < 0.999 * step,  # Cut short, or rounded up.
        gap <= min(_spread(sum_, notation) + step / 2, max(1.001 * step, 0.01 * abs(stated))),
        not _only_adds(sum_) and reading.value >= 1000 and gap <= coarse / 2,
        rounds_to(-trues[0], stated, step),  # A loss, told in words.
        any(
            rounds_to(trues[0] * factor**power, stated, step)
            for factor in _implied_factors(sum_)
            for power in (1, -1)
        ),
    )
    return "unclear" if any(doubts) else "fails"


def _may_be_no_sum(sum_: Equation) -> bool:
    """Tells a form that is not plain arithmetic: "2 h + 30 min", "2023 + 2024", "3 * 500 g = $12"."""
    terms, result = numbers_in(sum_.left), numbers_in(sum_.right)[0]
    numbers, written = [*terms, result], sum_.written(sum_.left)
    units = {_unit(token) for token in (*sum_.left, *sum_.right)} - {""}
    is_priced = result.currency and not any(term.currency for term in terms)
    signs = (
        not sum_.whole,
        re.fullmatch(r"\d+(-\d+|[/-]\d+[/-]\d+)|24/7|50/50", written),
        all(term.is_year for term in terms) and (not result.is_bare or "+" in written),
        _only_adds(sum_) and (len(units) > 1 or len({number.is_percent for number in numbers}) > 1),
        len({number.currency for number in numbers} - {""}) > 1,
        is_priced and any(_PACK.match(token.unit) for token in sum_.left),
        re.search(r"[-+] ?[\d.,]+ ?%$", written) and not result.is_percent,
    )
    return any(signs)


def _without_a_label(sum_: Equation) -> Iterator[Equation]:
    """Yields it less what may be a label: "Year 1 - 120 * 5", or "page 3 120 * 5"."""
    first, *rest = sum_.left
    if first.number and first.number.is_bare and rest[0].kind == "-" and len(numbers_in(rest)) > 1:
        yield replace(sum_, left=rest[1:])
    after_a_word = re.search(r"[\w.] $", sum_.text[max(first.start - 2, 0) : first.start])
    if first.number and after_a_word and (digits := first.number.digits.partition(" ")[2]):
        yield replace(sum_, left=[replace(first, number=replace(first.number, digits=digits)), *rest])


def _judge(sum_: Equation) -> Status:
    english, french, *mixed = (_status(sum_, notation) for notation in _NOTATIONS)
    if (best := min(english, french, key=_BEST_FIRST.index)) != "fails":
        return best
    others = [*mixed, *(_status(each, way) for each in _without_a_label(sum_) for way in _NOTATIONS)]
    return "unclear" if _may_be_no_sum(sum_) or set(others) != {"fails"} else "fails"


def _shown(value: float, like: Number, french: bool) -> str:
    text = f"{value / like.scale:.4f}".rstrip("0").rstrip(".") if math.isfinite(value) else "undefined"
    return like.text.replace(like.digits, text.replace(".", "," if french else "."))


def _complaint(sum_: Equation) -> str:
    numbers = numbers_in([*sum_.left, *sum_.right])
    french = any(re.search(r" |,\d\d?$|,\d{4}", number.digits) for number in numbers)
    true, result = compute(sum_.left, _values(sum_.left, _NOTATIONS[french])), numbers_in(sum_.right)[0]
    stated = compute(sum_.right, _values(sum_.right, _NOTATIONS[french]))
    true = min([true, *_results(sum_, _NOTATIONS[french])], key=lambda each: abs(each - stated))
    left, right = sum_.written(sum_.left), sum_.written(sum_.right)
    return stored(
        "the sum {sum} is {true}, not {stated}", sum=left, true=_shown(true, result, french), stated=right
    )


def _finding(sum_: Equation) -> Finding | None:
    left, right = len(numbers_in(sum_.left)), len(numbers_in(sum_.right))
    if left == right == 1:
        return None
    if left == 1:  # The result comes first, unless that is a label or the end of another sum.
        result = numbers_in(sum_.left)[0]
        sum_ = replace(sum_, left=sum_.right, right=sum_.left)
        if (status := _judge(sum_)) != "holds" and result.is_bare:
            return None
    elif right > 1:  # Two expressions, or a running total: 2 * 3 = 6 + 1 = 7.
        ways = [
            (compute(sum_.left, _values(sum_.left, each)), _values(sum_.right, each)) for each in _NOTATIONS
        ]
        if any(
            math.isclose(true, end) for true, rest in ways for end in (rest[0], compute(sum_.right, rest))
        ):
            return Finding("sum", "holds")
        left_text, right_text = sum_.written(sum_.left), sum_.written(sum_.right)
        return Finding(
            "sum", "unclear", stored("the sum {sum} may differ from {other}", sum=left_text, other=right_text)
        )
    else:
        status = _judge(sum_)
    return Finding("sum", status, "" if status == "holds" else _complaint(sum_), numbers_in(sum_.right)[0])


def check_sums(text: str) -> Iterator[Finding]:
    yield from filter(None, map(_finding, equations(plain(text))))


def check_listing(line: str) -> Iterator[Finding]:
    """Checks a line of a code block. Unless it has a sign that no program uses, it may be code."""
    may_be_code = not re.search("[\u00d7\u00f7\u2212≈€£]", line)
    for found in check_sums(line):
        yield replace(found, status="unclear") if may_be_code and found.status == "fails" else found


def _totals(rows: Sequence[Sequence[str]]) -> Iterator[tuple[str, Finding]]:
    """Adds up each column over a row called "Total", and yields its heading with what was found."""
    ends = [place for place, row in enumerate(rows) if re.match(r"(?i)\W*(sous-|sub-?)?total", row[0])]
    for start, end in zip([0, *ends], ends, strict=False):
        for heading, *cells in list(zip(rows[0], *rows[start + 1 : end + 1], strict=False))[1:]:
            texts = [plain(cell).strip() for cell in cells]
            if len(texts) > 2 and all(NUMBERS.fullmatch(text.lstrip("+- ")) for text in texts):
                terms = " + ".join(text.lstrip("+") for text in texts[:-1])
                yield from ((heading, found) for found in check_sums(f"{terms} = {texts[-1]}"))


def check_totals(rows: Sequence[Sequence[str]]) -> Iterator[Finding]:
    """Checks a table's totals, down and across. One that differs is only unclear: cells may be left out."""
    for heading, found in _totals(rows):
        doubt = stored('in the column "{heading}", {finding}', heading=heading, finding=found.text)
        yield found if found.status == "holds" else Finding("sum", "unclear", doubt)
    for heading, found in _totals(list(zip(*rows, strict=False))):
        doubt = stored('in the row "{heading}", {finding}', heading=heading, finding=found.text)
        yield found if found.status == "holds" else Finding("sum", "unclear", doubt)
