"""Finds what must not leave a machine: secrets, and paths that name a person's home.

It joins the rules that mask logs, a few that are too eager for logs, and Kingfisher's scanner. Nothing
here uses the network: Kingfisher can also validate and revoke a token, and is never asked to.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

from recif.core.formats.text import strip_controls
from recif.core.secrets.masking import MASK, SecretSpan, find_secrets, masked, merged
from recif.core.secrets.passwords import find_spoken_passwords, is_placeholder

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

MACHINE_PATH = "machine-path"
_CONTEXT = 40

_SLASH = r"(?:\\{0,2}/|\\{1,4})"
_NAME = r"(?P<name>\w[\w.-]{0,63})"
_HOMES = (
    rf"(?:(?<![\w.~}}>)\]*-])|(?<=\\[nt])|(?<=-[IL]))(?:/var|/export|/mnt/[a-z])?\\{{0,2}}/(?:home|Users|Volumes)"
    rf"\\{{0,2}}/{_NAME}",
    rf"(?i)[a-z]:{_SLASH}(?:Users|Documents and Settings){_SLASH}{_NAME}",
    r"(?<![\w.~}>)\]*/-])\\{0,2}/(?P<name>root)\\{0,2}/[\w.]",
    r"/var/folders/\w\w/(?P<name>\w{20,})",
)
_NOBODY = (
    r"(?i)user(?:_?name)?|you(?:r.*)?|me|name|example|x+|shared|public|default|linuxbrew|runner|node|app|vscode"
    r"|(?:\d+|index|about|feed|dashboard)(?:\.\w*)?"
)
_ROUTE = re.compile(r"\b(?:GET|POST|PUT|PATCH|DELETE) $")
_SERVICE_ACCOUNT = r"\\?[\"']type\\?[\"']\s{0,9}:\s{0,9}\\?[\"'](service_account)\\?[\"']"
_TOKEN_LIKE = r"(?<![\w+/=-])(?=[\w+/=-]{12})(?=[A-Za-z_+/=-]*?(?:\d|[A-Za-z]{20}))[\w+/=-]++"
_WORDS = r"(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,12})(?:[A-Z][a-z]{2,15}){,6}\d{,4}|\d{,16}"
_COMMIT = r"(?i:\b(?:commit|revision|révision|at|in|since|dans|depuis) `?|/commit/)[0-9a-f]{7,40}\b"
_CREDENTIAL = r"(?i:key|token|secret|passw|pwd|credential|auth)\w{,20}\W{,4}[=:>]|://[^\s/]{1,200}@"


@dataclass(frozen=True)
class Leak:
    rule: str
    line: int
    """From 1."""
    excerpt: str
    """The text around it, with every leak masked."""
    kind: Literal["secret", "path"]


@cache
def _scanner() -> Scanner:
    from kingfisher_sdk import Scanner

    return Scanner()


def _may_hold_a_token(text: str) -> bool:
    """Whether to start Kingfisher, which takes seconds in a new HOME. Paths, dates and commits do not."""
    if not (stretches := re.findall(_TOKEN_LIKE, re.sub(_COMMIT, " ", text))):
        return False
    for stretch in stretches:
        odd = [part for part in re.split("[_+/=-]", stretch) if not re.fullmatch(_WORDS, part)]
        if len("".join(odd)) > 7 or sum(map(str.isdigit, stretch)) > 18:
            return True
    return bool(re.search(_CREDENTIAL, text))


def _kingfisher(text: str, thorough: bool) -> Iterator[SecretSpan]:
    if not (re.search(_TOKEN_LIKE, text) if thorough else _may_hold_a_token(text)):
        return
    # One byte a character, so that its offsets are ours.
    for finding in _scanner().scan(text.replace("\0", " ").encode("ascii", errors="replace")):
        if finding.visible and not is_placeholder(finding.secret):
            place = finding.location
            yield SecretSpan(
                place["start_offset"], place["end_offset"], re.split("[./]", finding.rule_id)[-1]
            )


def _paths(text: str) -> Iterator[SecretSpan]:
    if not re.search(r"[/\\](?i:home|users|volumes|root|folders|documents and)", text):
        return
    own = os.path.basename(os.path.expanduser("~"))
    for pattern in _HOMES:
        for found in re.finditer(pattern, text):
            route = _ROUTE.search(text[max(0, found.start() - 8) : found.start()])
            if found["name"] == own or not (route or re.fullmatch(_NOBODY, found["name"])):
                yield SecretSpan(*found.span("name"), MACHINE_PATH)


def _suspects(text: str) -> Iterator[SecretSpan]:
    if "private_key" in text or "client_email" in text:
        yield from (
            SecretSpan(*found.span(1), "service-account") for found in re.finditer(_SERVICE_ACCOUNT, text)
        )
    yield from (SecretSpan(*place, "password") for place in find_spoken_passwords(text))


def _spans(text: str, thorough: bool) -> list[SecretSpan]:
    return merged([*find_secrets(text), *_suspects(text), *_kingfisher(text, thorough), *_paths(text)])


def find_leaks(text: str, *, thorough: bool = False) -> list[Leak]:
    """Every leak in the text, in order. `thorough` also looks for a token that reads like words."""
    if not (spans := _spans(text, thorough)):
        return []
    line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
    safe, removed, leaks = masked(text, spans), 0, []
    for start, end, rule in spans:
        at = start - removed
        before = safe[max(0, at - _CONTEXT) : at].rpartition("\n")[2]
        after = safe[at : at + len(MASK) + _CONTEXT].partition("\n")[0]
        kind: Literal["secret", "path"] = "path" if rule == MACHINE_PATH else "secret"
        leaks.append(
            Leak(rule, bisect_right(line_starts, start), strip_controls(before + after).strip(), kind)
        )
        removed += end - start - len(MASK)
    return leaks


def without_leaks(text: str, *, thorough: bool = False) -> str:
    return masked(text, _spans(text, thorough))
