"""Finds the equations in a text, and computes their sides."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from recif.documents.numbers import NUMBER, Number

_TIMES, _DIVIDED, _DASHES = "\u00d7", "\u00f7", "\u2013"
_WORD = r"(?![xX]\b)[^\W\d_²³][^\W\d_]*(?:['-][^\W\d_]+)*[²³]?(?!\w)"
_UNIT = rf"(?:(?: ?/ ?| |(?=[a-z])){_WORD}| ?\([^\W\d][^()=+*{_TIMES}\n]{{0,40}}\)){{0,5}}"
_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})(?P<unit>(?<=%) (?:de|of)(?= [$€£(]?\d)|{_UNIT})"
    rf"|(?P<equals>(?<![<>!=])=(?![=>])|[≈≃]|~=)"
    rf"|(?P<operator>[-+*/^·{_TIMES}{_DIVIDED}{_DASHES}]|(?<=[ \d€])[xX](?=[ \d]))"
    r"|(?P<power>(?<=[)\d])[²³⁴⁵])|(?P<bracket>[()])|(?P<other>\w+|\S|\n)"
)
_OPERATORS = {**dict.fromkeys(f"xX·{_TIMES}", "*"), _DIVIDED: "/", _DASHES: "-"}
_LINE_BREAK_IN_A_SUM = re.compile(rf"(?<=[+=≈{_TIMES}{_DIVIDED}]) *\n *|\n *(?=[+=≈{_TIMES}{_DIVIDED}])")
_MOST_TOKENS = 120


@dataclass(frozen=True)
class Token:
    kind: str
    """`n` for a number, `?` for anything foreign to a sum, or else the sign itself."""
    start: int
    end: int
    number: Number | None = None
    unit: str = ""
    """The words that follow a number."""


@dataclass(frozen=True)
class Equation:
    text: str
    """All the text that it was found in."""
    left: Sequence[Token]
    right: Sequence[Token]
    approximate: bool
    whole: bool
    """False if it may be a part of something larger, such as a formula with a variable."""

    def written(self, side: Sequence[Token]) -> str:
        return self.text[side[0].start : side[-1].end]


def numbers_in(side: Sequence[Token]) -> list[Number]:
    return [token.number for token in side if token.number]


def _tokens(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(text):
        start, end = found.span()
        if found["number"]:
            number, unit = Number.of(found), found["unit"].strip()
            number = Number(found["number"], number.digits, number.scale, number.currency)
            yield Token("n" if number.readings else "?", start, found.end("number"), number, unit)
            if number.is_percent and unit in ("de", "of") and re.match(r" [$€£(]?\d", text[end : end + 3]):
                yield Token("*", end, end)
        elif found["power"]:
            exponent = str("²³⁴⁵".index(found[0]) + 2)
            yield from (Token("^", start, start), Token("n", start, end, Number(found[0], exponent)))
        elif found["equals"]:
            yield Token("=" if found[0] == "=" else "≈", start, end)
        else:
            yield Token("?" if found["other"] else _OPERATORS.get(found[0], found[0]), start, end)


def _is_expression(side: Sequence[Token]) -> bool:
    shape = "".join(token.kind for token in side)
    while (simpler := re.sub(r"\([-+]?n\)|n[-+*/^]-?n", "n", shape)) != shape:
        shape = simpler
    return shape in ("n", "-n", "+n")


def compute(side: Sequence[Token], values: Sequence[float]) -> float:
    """Computes an expression, given a value for each of its numbers. Not a number if it has no result."""
    kinds, pending = [token.kind for token in reversed(side)], list(reversed(values))

    def take(signs: str) -> str:
        return kinds.pop() if kinds and kinds[-1] in signs else ""

    def factor() -> float:
        if sign := take("+-"):
            return factor() if sign == "+" else -factor()
        if take("("):
            value, _ = total(), take(")")
        else:
            value, _ = pending.pop(), take("n")
        return math.pow(value, factor()) if take("^") else value

    def product() -> float:
        value = factor()
        while sign := take("*/"):
            value = value * factor() if sign == "*" else value / factor()
        return value

    def total() -> float:
        value = product()
        while sign := take("+-"):
            value += product() if sign == "+" else -product()
        return value

    try:
        return total()
    except (ArithmeticError, ValueError):
        return math.nan


def _side(tokens: Sequence[Token], backwards: bool) -> Sequence[Token]:
    """The longest expression that these tokens end with, or else begin with."""
    ordered = tokens[::-1] if backwards else tokens
    reach = next((place for place, token in enumerate(ordered) if token.kind in "?=≈"), len(ordered))
    candidates = (
        tokens[len(tokens) - size :] if backwards else tokens[:size] for size in range(reach, 0, -1)
    )
    return next(filter(_is_expression, candidates), [])


def _is_whole(text: str, tokens: Sequence[Token], first: int, last: int) -> bool:
    before, after = text[max(tokens[first].start - 30, 0) : tokens[first].start], text[tokens[last].end :][:6]
    signed = tokens[first].kind in "+-" and re.search(r"[\w)] ?\Z", before)
    goes_on = [token.kind for token in tokens[last + 1 : last + 2] if token.kind in "+*/^"]
    larger = r"(?i)(?:[-+*/^√\d)]|\w\(|(?:%|moitié|tiers|quarts?|half|third|quarter|double) (?:de|of)) ?\Z"
    cut_by_a_line = any(
        re.search(r"\d\n\d{3}\b", one[-2:] + other[:5])
        for one, other in pairwise([before, text[tokens[first].start : tokens[last].end], after])
    )
    joined = first and tokens[first - 1].kind in "+-*/^"
    return not (signed or goes_on or joined or cut_by_a_line or re.search(larger, before))


def equations(text: str) -> Iterator[Equation]:
    """Yields each pair of expressions around an equals sign. `text` has been through `numbers.plain`."""
    if not re.search("[=≈≃]", text):
        return
    text = re.sub(r"(?<==) ?(?:environ|env\.|about|approx\.|~) ?", "~", _LINE_BREAK_IN_A_SUM.sub(" ", text))
    tokens = list(_tokens(text := re.sub(r"=~|(?<=≈) ?~", "≈ ", re.sub(" +", " ", text))))
    for place, sign in enumerate(tokens):
        if sign.kind not in "=≈":
            continue
        left = _side(tokens[max(place - _MOST_TOKENS, 0) : place], backwards=True)
        right = _side(tokens[place + 1 : place + _MOST_TOKENS], backwards=False)
        if left and right:
            whole = _is_whole(text, tokens, place - len(left), place + len(right))
            yield Equation(text, left, right, sign.kind == "≈", whole)
