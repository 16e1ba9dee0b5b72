"""Calls a forge's HTTP API: the token, pages, conditional requests, rate limits and errors."""

from __future__ import annotations

import time
from contextlib import suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

import recif
from recif.core.formats.text import headline
from recif.core.secrets.masking import MASK
from recif.forges.errors import ForgeError, RateLimited, Unavailable
from recif.forges.tokens import Token

_TIMEOUT = 30
_TRIES = 3
_LONGEST_WAIT = 60
"""A rate limit that lifts within this many seconds is waited for."""
_LONGEST_LOG = 2_000_000
_PAGE = 100


def _limit_lifts_in(reply: httpx2.Response) -> float | None:
    """Gives the seconds until a rate limit lifts, or None if the reply is not about one."""
    headers = reply.headers
    if reply.status_code not in (403, 429):
        return None
    if headers.get("retry-after", "").isdigit():
        return float(headers["retry-after"])
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(1, float(headers["x-ratelimit-reset"]) - time.time() + 1)
    return _LONGEST_WAIT + 1 if reply.status_code == 429 or "rate limit" in reply.text.lower() else None


def _said(reply: httpx2.Response) -> str:
    with suppress(ValueError, AttributeError, TypeError):
        data = reply.json()
        more = (each.get("message") if isinstance(each, dict) else each for each in data.get("errors") or [])
        return "; ".join(filter(None, [data.get("message"), *more])) or reply.reason_phrase
    return reply.reason_phrase


class Client:
    def __init__(self, url: str, token: Token | None = None) -> None:
        self.url, self._token = url, token
        headers = {"Accept": "application/json", "User-Agent": f"recif/{recif.__version__}"}
        headers |= {"Authorization": f"token {token.value}"} if token else {}
        # It leaves the token out of a redirect to another host, which is where logs are kept.
        self._http = httpx2.Client(headers=headers, timeout=_TIMEOUT, follow_redirects=True)
        self._cache: dict[str, dict[str, Any]] = {}
        """The latest reply that had an ETag, by address."""
        self.headers = httpx2.Headers()
        """Those of the latest reply."""

    def close(self) -> None:
        self._http.close()

    @property
    def token_source(self) -> str:
        return self._token.source if self._token else "no token"

    @property
    def clock(self) -> datetime | None:
        """The forge's time at its latest reply."""
        with suppress(ValueError):
            return parsedate_to_datetime(self.headers.get("date", ""))
        return None

    def get(self, path: str, **query: str | int) -> Any:
        return self._read(path, query)["data"]

    def pages(self, path: str, inside: str = "", **query: str | int) -> list[Any]:
        """Reads a whole list. `inside` is its key, where each page is an object."""
        found: list[Any] = []
        while True:
            page = self._read(path, query)
            items = (page["data"].get(inside) if inside else page["data"]) or []
            found += items
            if (
                len(items) >= _PAGE and not page["next"]
            ):  # Unchanged, a full page could still gain a next one.
                self._cache.pop(page["address"], None)
            if items and page["next"]:
                query = page["next"]
            elif items and len(found) < page["total"]:
                query = query | {"page": int(query.get("page", 1)) + 1}
            else:
                return found

    def send(self, method: str, path: str, **body: Any) -> Any:
        """Writes. After a failure it does not try again, since the first try may have taken effect."""
        return self._decoded(self._call(method, path if "://" in path else self.url + path, json=body))

    def tail(self, path: str) -> str:
        """Reads the end of a text of any size. Empty if it cannot be had."""
        kept = b""
        with suppress(httpx2.HTTPError), self._http.stream("GET", self.url + path) as reply:
            for chunk in reply.iter_bytes(_LONGEST_LOG) if reply.is_success else ():
                kept = (kept + chunk)[-_LONGEST_LOG:]
        return kept.decode("utf-8-sig", errors="replace")

    def _read(self, path: str, query: dict[str, str | int]) -> dict[str, Any]:
        address = str(httpx2.URL(self.url + path, params=query or None))
        known = self._cache.get(address)
        reply = self._call("GET", address, headers={"If-None-Match": known["etag"]} if known else {})
        if known and reply.status_code == 304:
            return known
        # Only the query of the next page is taken, so that no reply can send the token elsewhere.
        following = httpx2.URL(reply.links.get("next", {}).get("url", "")).params
        page = {"address": address, "data": self._decoded(reply), "next": dict(following)}
        page |= {"total": int(reply.headers.get("x-total-count") or 0), "etag": reply.headers.get("etag")}
        if page["etag"]:
            self._cache[address] = page
        return page

    def _decoded(self, reply: httpx2.Response) -> Any:
        try:
            return reply.json()
        except ValueError:
            fix = "Set `kind` and `url` under [forge] in .recif/config.toml."
            raise ForgeError(f"{self.url} does not answer as a forge's API does.", fix) from None

    def _call(self, method: str, address: str, **options: Any) -> httpx2.Response:
        for tries_left in reversed(range(_TRIES)):
            try:
                reply = self._http.request(method, address, **options)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                problem = f"{self.url} could not be reached: {self._masked(str(error) or repr(error))}"
                raise Unavailable(problem, "Check the network, and `url` under [forge].") from None
            self.headers, wait = reply.headers, _limit_lifts_in(reply)
            if wait is None and reply.is_server_error and method == "GET":
                wait = 1
            if wait is None or wait > _LONGEST_WAIT or not tries_left:
                break
            time.sleep(wait)
        if reply.is_error:
            raise self._error(method, httpx2.URL(address).path, reply)
        return reply

    def _masked(self, text: str) -> str:
        return headline(text.replace(self._token.value, MASK) if self._token else text, 400)

    def _error(self, method: str, path: str, reply: httpx2.Response) -> ForgeError | RateLimited:
        status, token = reply.status_code, f"the token from {self.token_source}"
        if (wait := _limit_lifts_in(reply)) is not None:
            reset = datetime.fromtimestamp(time.time() + wait).astimezone()
            fix = f"Try again after {reset:%H:%M %Z}, when it lifts."
            return RateLimited(f"The rate limit of {self.url} is used up.", fix, reset.timestamp())
        problem = f"The forge answered {status} to {method} {path}: {self._masked(_said(reply))}"
        if reply.is_server_error:
            return Unavailable(problem, "Try again later.", status)
        fixes = {
            401: f"Replace {token}: it is wrong, expired or revoked.",
            403: f"Give {token} the right to read and write this repository's issues and pull requests.",
            404: f"Check that this exists, and that {token} may see it.",
        }
        return ForgeError(problem, fixes.get(status, "Put that right on the forge, and try again."), status)
