"""Keeps text from users and agents as text, in a terminal or in Markdown."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence

from recif.core.translation import stored, stored_count

_CONTROL = re.compile(
    r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def strip_controls(text: str) -> str:
    """Removes the characters that move a cursor, colour a terminal or reverse a line."""
    return _CONTROL.sub("", text)


def one_line(text: str) -> str:
    """Joins lines, and squeezes white space. A no-break space, as in `20,00 $`, is kept."""
    return re.sub(r"[^\S\xa0\u202f]+", " ", strip_controls(text)).strip()


def headline(text: str, width: int = 72) -> str:
    """The first line that says something."""
    line = next((line for line in text.splitlines() if line.strip(" #*`")), "")
    line = one_line(line[: width * 8]).strip(" #*")
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def digest(*parts: object, length: int = 12) -> str:
    """Makes a short name that stands for some values."""
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()[:length]


def composed(text: str) -> str:
    """Writes each accented letter as one character, so that a name is the same however it was typed."""
    return unicodedata.normalize("NFC", text)


def unaccented(text: str) -> str:
    """Puts text in lower case, without its accents."""
    split = unicodedata.normalize("NFKD", text.lower().replace("œ", "oe"))
    return "".join(each for each in split if not unicodedata.combining(each))


def slug(text: str) -> str:
    """The nearest legal name for a team, role or skill. Empty if there is no Latin letter or digit."""
    return "-".join(re.findall("[a-z0-9]+", unaccented(text)))[:64].rstrip("-")


def plain_markdown(text: str) -> str:
    """Escapes text as one line that cannot become a link, a tag or a table cell."""
    return re.sub(r"[\\`*\[\]<|]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def code_span(text: str) -> str:
    text = " ".join(strip_controls(text).split()).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], most: int = 5) -> str:
    """Joins the first few names, and counts the rest."""
    first, rest = ", ".join(names[:most]), len(names) - most
    return stored("{names} and {rest:,} more", names=first, rest=rest) if rest > 0 else first


def duration(seconds: float) -> str:
    if seconds < 60:
        return stored("{seconds:g} s", seconds=round(seconds, 1))
    hours, minutes = divmod(int(seconds) // 60, 60)
    parts = (f"{hours} h", f"{minutes} min") if hours else (f"{minutes} min", f"{int(seconds) % 60} s")
    return " ".join(part for part in parts if not part.startswith("0 "))


def seconds_in(text: str) -> float:
    """Reads a duration, such as `2h5m` or `30 seconds`."""
    units = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
    return sum(
        float(count) * units[unit] for count, unit in re.findall(r"([\d.]+) ?(ms|[dhms])", text.lower())
    )


def dollars(amount: float) -> str:
    if 0 < amount < 0.01:
        return stored("${amount:.4f}", amount=amount)
    return stored("${amount:,.2f}", amount=amount)


def tokens(count: int) -> str:
    return stored_count("{n} token", "{n} tokens", count)
