"""Keeps text from users and agents as text, in a terminal or in Markdown."""

import re
import unicodedata
from collections.abc import Sequence

_CONTROL = re.compile(
    r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def strip_controls(text: str) -> str:
    """Removes the characters that move a cursor, colour a terminal or reverse a line."""
    return _CONTROL.sub("", text)


def headline(text: str, width: int = 72) -> str:
    """The first line that says something."""
    line = next((line for line in text.splitlines() if line.strip(" #*`")), "")
    line = " ".join(strip_controls(line[: width * 8]).split()).strip(" #*")
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def slug(text: str) -> str:
    """The nearest legal name for a team, role or skill. Empty if there is no Latin letter or digit."""
    split = unicodedata.normalize("NFKD", text.lower().replace("œ", "oe"))
    letters = "".join(each for each in split if not unicodedata.combining(each))
    return "-".join(re.findall("[a-z0-9]+", letters))[:64].rstrip("-")


def plain_markdown(text: str) -> str:
    """Escapes text as one line that cannot become a link, a tag or a table cell."""
    return re.sub(
        r"[\\`*\[\]<|]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(strip_controls(text).split())
    )


def code_span(text: str) -> str:
    text = " ".join(strip_controls(text).split()).replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(names: Sequence[str], most: int = 5) -> str:
    """Joins the first few names, and counts the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s".replace(".0 ", " ")
    hours, minutes = divmod(int(seconds) // 60, 60)
    parts = (f"{hours} h", f"{minutes} min") if hours else (f"{minutes} min", f"{int(seconds) % 60} s")
    return " ".join(part for part in parts if not part.startswith("0 "))


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"
