"""Tells a provider's failures apart by what a CLI says of them, since exit codes do not."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal

Failure = Literal["usage_limit", "login", "model", "overloaded"]

_STATUS = re.compile(r"(?<![\w.,-])(?<!\d:)[45]\d\d\b(?![.,:]\d)")
_STATUSES: dict[Failure, str] = {"login": "40[13]", "model": "404", "overloaded": r"408|429|5\d\d"}
_SIGNS: dict[Failure, str] = {
    "usage_limit": r"usage.limit|hit your .{0,30}limit|daily quota|exhausted your capacity|insufficient_quota"
    r"|TerminalQuota|quota exceeded\. check|credit balance|billing_error|out of credits|spending cap",
    "model": r"model_?not_?found|model.{0,80}(not found|not exist|not supported)|invalid model",
    "login": r"unauthori[sz]ed|unauthenticated|authenticat|api.key|not logged in|auth method"
    r"|log ?in again|sign in again|missing environment variable",
    "overloaded": r"overloaded|rate.limit|high demand|at capacity|timed out|connection"
    r"|disconnected|fetch failed|unable to connect|ECONN|ENOTFOUND",
}
_DELAY = re.compile(r"(?:reset|retry|again) (?:after|in) ((?:[\d.]+ ?[dhms][a-z]*[ ,]*)+)", re.IGNORECASE)
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
_MOMENT = re.compile(r"again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)")


def classify(message: str) -> Failure | None:
    words = re.sub(r"https?://\S+", "", message)  # A port or a request id may hold any digits.
    said = next((kind for kind, sign in _SIGNS.items() if re.search(sign, words, re.IGNORECASE)), None)
    # A quota is also a 429. Otherwise the status knows better: a rate limit may mention the API key.
    if said in ("usage_limit", "model") or not (status := _STATUS.search(words)):
        return said
    return next((kind for kind, codes in _STATUSES.items() if re.fullmatch(codes, status[0])), said)


def reset_time(message: str) -> float | None:
    """When a limit lifts, from "reset after 2h5m" or "try again at 3:40 PM" in local time."""
    with suppress(ValueError):
        if delay := _DELAY.search(message):
            parts = re.findall(r"([\d.]+) ?(ms|[dhms])", delay[1].lower())
            return time.time() + sum(float(count) * _SECONDS[unit] for count, unit in parts)
        if moment := _MOMENT.search(message):
            day, year, clock = moment.groups()
            date = f"{day} {year}" if day else datetime.now().strftime("%b %d %Y")
            stated = datetime.strptime(f"{date} {clock}", "%b %d %Y %I:%M %p")
            return (stated + timedelta(minutes=1)).timestamp()  # Its seconds were cut off.
    return None
