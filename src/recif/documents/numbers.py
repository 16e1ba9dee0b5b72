"""Reads numbers in French and English notation. One such as 1,200 has two readings, and keeps both."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

_SPACES = "\u00a0\u202f\u2009\u2007\u200a\u2002"
_PLAIN = str.maketrans(_SPACES + "\u2212\u2019", " " * len(_SPACES) + "-'")
_SCALES = {
    1e3: r"[kK]|(?i:mille|milliers?|thousands?)",
    1e6: r"M|Mio|mn|m(?=[€$£])|(?i:millions?)",
    1e9: r"Mr?ds?|MM|bn|[BG]|(?i:milliards?|billions?)",
    1e12: r"tn|(?i:trillions?)",
}
_CURRENCIES = {
    "€": r"€|EUR|(?i:euros?)",
    "$": r"\$|USD|CAD|(?i:dollars?)",
    "£": r"£|GBP",
    "CHF": "CHF",
    "CFA": "F ?CFA|XOF|XAF|XPF",
}
_SCALE, _CURRENCY = "|".join(_SCALES.values()), "|".join(_CURRENCIES.values())
_DIGITS = r"[1-9]\d{0,2}(?:[ ']\d{3}(?!\d)){1,6}(?:[.,]\d{1,18})?|\d{1,18}(?:[.,]\d{1,18}){0,7}"
NUMBER = (
    rf"(?:(?P<before>[$€£]|\b(?:EUR|USD|CAD|GBP|CHF)) ?|(?<![\w.,]))(?P<digits>{_DIGITS})(?![.,]?\d)"
    rf"(?: ?(?P<percent>%|(?i:pour ?cent|per ?cent)\b)"
    rf"|(?: ?(?P<scale>{_SCALE}|(?(before)m|(?!)))(?![^\W\d]))?"
    rf"(?: ?(?:d'|de )?(?P<currency>{_CURRENCY})(?![^\W\d]))?)"
)
"""To be matched on text that `plain` has been through."""
NUMBERS = re.compile(NUMBER)
_ENGLISH = re.compile(r"(\d+|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?")
_FRENCH = re.compile(r"(\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?")


@dataclass(frozen=True)
class Reading:
    value: float
    step: float
    """The worth of its last digit."""


@dataclass(frozen=True)
class Number:
    text: str
    digits: str
    scale: float = 1
    """A million for "M", a hundredth for "%"."""
    currency: str = ""

    @classmethod
    def of(cls, found: re.Match[str]) -> Number:
        scale = next(
            (size for size, words in _SCALES.items() if re.fullmatch(words, found["scale"] or "")), 1
        )
        scale = 0.01 if found["percent"] else 1e6 if found["scale"] == "m" else scale
        sign = found["before"] or found["currency"]
        currency = sign and next(name for name, words in _CURRENCIES.items() if re.fullmatch(words, sign))
        return cls(found[0].strip(), found["digits"], scale, currency or "")

    @property
    def is_percent(self) -> bool:
        return self.scale < 1

    @property
    def is_bare(self) -> bool:
        return self.scale == 1 and not self.currency

    @property
    def is_year(self) -> bool:
        return self.is_bare and bool(re.fullmatch(r"(19|20)\d\d", self.digits))

    @property
    def readings(self) -> tuple[Reading, ...]:
        """The English reading then the French one, or the only one. A date or a version has none."""
        return readings(self.digits)


def plain(text: str) -> str:
    """Makes every kind of space, minus sign and apostrophe the plain one."""
    return text.translate(_PLAIN)


@lru_cache(4096)
def readings(digits: str) -> tuple[Reading, ...]:
    digits = digits.replace(" ", "").replace("'", "")
    found = [match.groups("") for form in (_ENGLISH, _FRENCH) if (match := form.fullmatch(digits))]
    values = (
        Reading(float(f"{re.sub('[.,]', '', whole)}.{decimals}"), 10.0 ** -len(decimals))
        for whole, decimals in found
    )
    return tuple(dict.fromkeys(values))


def rounds_to(true: float, stated: float, step: float) -> bool:
    return abs(true - stated) <= step / 2 + 1e-12 * abs(stated) + 1e-6 * step


def coarse_step(reading: Reading) -> float:
    """The worth of its last digit that is not a trailing zero. It keeps two digits: 2,000 is not 2,400."""
    whole = f"{reading.value:.0f}"
    zeros = min(len(whole) - len(whole.rstrip("0")), max(len(whole) - 2, 0))
    return 10.0**zeros if reading.step == 1 else reading.step
