"""Reads a provider's error message: what kind of failure it is, and when a limit lifts."""

from __future__ import annotations

import re
import time
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from recif.core.formats.text import seconds_in
from recif.core.session import Ending, Failure

ADD_CREDIT = "Add credit to the account, or name a `fallback` runtime in the configuration."
NAME_A_MODEL = "Name a model that your account can use, with --model or `model` in the configuration."
REFUSED_TASK = "The model refused the task. Reword the goal, or use another model."
ENDINGS: dict[Failure, Ending] = {
    "login": "refused",
    "model": "refused",
    "credit": "refused",
    "usage_limit": "usage_limit",
    "overloaded": "overloaded",
    "refusal": "crashed",  # It concerns one task, so it costs an attempt and does not stop the run.
}

_STATUS = re.compile(r"(?<![\w.,-])(?<!\d:)[45]\d\d\b(?![.,:]\d)")
_STATUSES: dict[Failure, str] = {
    "login": "40[13]",
    "credit": "402",
    "model": "404",
    "overloaded": r"408|429|5\d\d",
}
_DELAY = re.compile(r"(?:reset|retry|again) (?:after|in) ((?:[\d.]+ ?[dhms][a-z]*[ ,]*)+)", re.IGNORECASE)
_LOCAL_TIME = re.compile(r"again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)")
_UTC_TIME = re.compile(r"(\d{4}-\d\d-\d\d) (?:at )?(\d\d:\d\d)(?::\d\d)? UTC")


@dataclass(frozen=True)
class Wording:
    """A row of `wordings.toml`."""

    failure: Failure
    pattern: str
    example: str
    source: str
    weak: bool = False


@cache
def wordings() -> list[Wording]:
    table = tomllib.loads(Path(__file__).with_name("wordings.toml").read_text("utf-8"))
    return [Wording(**row) for row in table["wording"]]


def classify(message: str) -> Failure | None:
    """The kind of failure, by the provider's words and the HTTP status among them. Exit codes do not tell."""
    words = re.sub(r"https?://\S+", "", message)  # A port or a request id may hold any digits.
    row = next((row for row in wordings() if re.search(row.pattern, words, re.IGNORECASE)), None)
    said = row.failure if row else None
    # A quota is also a 429, so a telling wording wins. A rate limit that mentions the API key does not.
    if (row and not row.weak) or not (status := _STATUS.search(words)):
        return said
    return next((kind for kind, codes in _STATUSES.items() if re.fullmatch(codes, status[0])), said)


def reset_time(message: str) -> float | None:
    """When a limit lifts, from "reset after 2h5m", "again at 3:40 PM" or "on 2027-01-01 at 00:00 UTC"."""
    with suppress(ValueError):
        if delay := _DELAY.search(message):
            return time.time() + seconds_in(delay[1])
        if moment := _UTC_TIME.search(message):
            return datetime.fromisoformat("T".join(moment.groups())).replace(tzinfo=UTC).timestamp()
        if moment := _LOCAL_TIME.search(message):
            day, year, clock = moment.groups()
            date = f"{day} {year}" if day else datetime.now().strftime("%b %d %Y")
            stated = datetime.strptime(f"{date} {clock}", "%b %d %Y %I:%M %p")
            return (stated + timedelta(minutes=1)).timestamp()  # Its seconds were cut off.
    return None
