"""Reads providers' error messages."""

import re
import time
from datetime import UTC, datetime

import pytest

from recif.runtimes.failures import classify, reset_time, wordings


@pytest.mark.parametrize("row", wordings(), ids=lambda row: row.pattern)
def test_each_wording_is_what_decides_its_own_example(row):
    first = next(each for each in wordings() if re.search(each.pattern, row.example, re.IGNORECASE))

    assert (first, classify(row.example)) == (row, row.failure)
    assert row.source


@pytest.mark.parametrize(
    ("message", "failure"),
    [
        ("Credit balance is too low", "credit"),
        ("API Error: Server error mid-response. The response above may be incomplete.", "overloaded"),
        ("429 Quota exceeded for metric: requests, limit: 15. Please retry in 27s.", "overloaded"),
        ("429 Quota exceeded for metric: requests, limit: 0.5", "overloaded"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "overloaded"),
        ("unexpected status 503, url: http://localhost:401/v1", "overloaded"),
        ("429 Rate limit reached for your API key. Limit 500, used 401.", "overloaded"),
        ("401 Too many wrong keys: 500 in an hour.", "login"),
        ("status 429 Too fast. Request a quota increase, or switch to another /auth method", "overloaded"),
        ("402 Top up.", "credit"),
        ("TypeError at main (cli.js:401:503)", None),
        ("Prompt is too long: 200,500 tokens", None),
    ],
)
def test_failures_are_told_apart(message, failure):
    assert classify(message) == failure


def test_reset_times_are_read_from_prose():
    new_year = datetime(2027, 1, 1, tzinfo=UTC).timestamp()
    assert reset_time("You will regain access on 2027-01-01 at 00:00 UTC.") == new_year
    assert reset_time("Your quota will reset after 1h2m3s.") == pytest.approx(time.time() + 3723, abs=60)
    assert reset_time("Try again in 2 days 3 hours.") == pytest.approx(time.time() + 51 * 3600, abs=60)
    assert reset_time("Try again at Jan 2nd, 2031 3:04 PM.") == datetime(2031, 1, 2, 15, 5).timestamp()
    assert reset_time("Try again at 77:99 PM.") is None
    assert reset_time("Try again later.") is None
