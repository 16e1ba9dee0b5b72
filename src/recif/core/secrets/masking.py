"""Récif's own rules for secrets, and the masking of whatever it writes down: logs, the journal and reports.

Every supervisor imports this and every journal record goes through it. So it uses the standard library
alone, and each pattern either has a bound or consumes what it scans, which keeps the time linear.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from recif.core.secrets.passwords import IS, OF, OPEN, find_passwords, is_placeholder

MASK = "[masked]"


class SecretSpan(NamedTuple):
    start: int
    end: int
    rule: str


def _is_random(value: str) -> bool:
    """Whether some stretch of it is no word: `hf_hub_download_with_retry` has a token's prefix too."""
    for stretch in re.findall(r"[A-Za-z0-9]{7,}", value):
        if not re.fullmatch(r"[A-Z]?[a-z]{1,20}+(?:[A-Z][a-z]{2,}+)*+\d{0,2}|[A-Z]{,15}|\d+", stretch):
            return not is_placeholder(value)
    return False


# The start of a word, also right after a line end that JSON has escaped.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))"
_PREFIXES = (
    r"sk-|[sr]k_(?:live|test)_|whsec_|gh[opsur]_|github_pat_|gl(?:pat|rt|dt|ptt)-|xox[abeprs]-|xapp-|hf_|gsk_"
    r"|xai-|pplx-|r8_|nvapi-|tvly-|npm_|pypi-|AIza|ya29\.|GOCSPX-|do[opr]_v1_|shp(?:at|ss|ca|pa)_|lin_api_"
    r"|dckr_pat_|hv[sb]\.|ntn_|sbp_|ocm_|glsa_|dp\.(?:pt|st)\.|AGE-SECRET-KEY-|PMAK-|sq0(?:atp|csp)-|ATATT3"
)
_KEY_IS = (
    r"(?i:(?:(?:api|access|secret|private|account|auth|signing|license|encryption)[ _-]?key|secret|token"
    rf"|jeton|cl(?:é|ef)(?: (?:d['\u2019])?(?:api|accès|secrète))?){OF}{IS}"
    r"|\bbearer {1,8}|authorization: basic {1,8})"
)
_RULES: dict[str, tuple[str, Callable[[str], bool]]] = {
    "private-key": (
        r"(-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:(?:Proc-Type|DEK-Info|Version): [\w,. -]{1,80}|[A-Za-z0-9+/=]{16,}|\s|\\{1,2}[nr])*+"
        r"(?:[A-Za-z0-9+/=]{0,16}(?:\s|\\{1,2}[nr]){0,9}"
        r"-----END [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----)?)",
        bool,
    ),
    "token": (
        rf"{_START}((?:{_PREFIXES})[\w-]{{20,}}|(?:AKIA|ASIA)[A-Z0-9]{{16}}\b|SG\.[\w-]{{20,24}}\.[\w-]{{40,}}"
        r"|(?:bot)?\d{8,10}:AA[\w-]{33,}|dapi[0-9a-f]{32}|key-[0-9a-f]{32}\b|[0-9a-f]{32}-us\d\d?\b"
        r"|[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,})",
        _is_random,
    ),
    "jwt": (r"(?<![\w-])(eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10,})", _is_random),
    "webhook": (
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{24,})",
        _is_random,
    ),
    "url-password": (
        r"://[^\s/:@\"]{0,64}:(?!\d+[?#]\w+=)([^\s/\"]{3,128})(?=@)",
        lambda value: not is_placeholder(value),
    ),
    "url-token": (r"://([0-9a-f]{40})(?=@)", _is_random),
    "labelled-secret": (
        rf"{_KEY_IS}(?:{OPEN})?([A-Za-z0-9+/][\w+/-]{{19,}}={{0,2}})",
        lambda value: _is_random(value) and not re.match(r"(?:/[a-z.]+){2}", value),
    ),
}
_CUES = {
    "private-key": "-----BEGIN",
    "jwt": "eyJ",
    "webhook": "hooks",
    "url-password": "://",
    "url-token": "://",
}
"""What a text must hold for a rule to be worth trying. The other rules need a word of twenty characters."""
_SHAPES = re.sub(rb"[^x]", b" ", re.sub(rb"[\w+/?-]", b"x", bytes(range(256))))
_SHORTEST = 10
_compiled = cache(re.compile)


def _lines_with_a_long_word(text: str) -> list[tuple[int, int]]:
    lines: list[tuple[int, int]] = []
    # One byte a character keeps the offsets, and is searched much faster than by a pattern.
    shapes, end = text.encode("ascii", errors="replace").translate(_SHAPES), 0
    while (at := shapes.find(b"x" * 20, end)) >= 0:
        end = found if (found := text.find("\n", at)) >= 0 else len(text)
        lines.append((text.rfind("\n", 0, at) + 1, end))
    return lines


def find_secrets(text: str) -> Iterator[SecretSpan]:
    """Finds what is a secret beyond reasonable doubt. Spans come rule by rule, and may overlap."""
    if len(text) < _SHORTEST:
        return
    lines = _lines_with_a_long_word(text)
    for name, (pattern, is_real) in _RULES.items():
        for place in lines if name not in _CUES else [(0, len(text))] if _CUES[name] in text else []:
            matches = _compiled(pattern).finditer(text, *place)
            yield from (SecretSpan(*found.span(1), name) for found in matches if is_real(found[1]))
    yield from (SecretSpan(*place, "password") for place in find_passwords(text))


def merged(spans: Iterable[SecretSpan]) -> list[SecretSpan]:
    """Sorts spans, and joins those that overlap under the rule of the first."""
    joined: list[SecretSpan] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(span.end, joined[-1].end))
        else:
            joined.append(span)
    return joined


def masked(text: str, spans: Iterable[SecretSpan]) -> str:
    kept, position = [], 0
    for span in merged(spans):
        kept.append(text[position : span.start])
        position = span.end
    return MASK.join([*kept, text[position:]])


def _looks_secret(name: str, value: str) -> bool:
    # Masking a path, a number or an ordinary word would garble far more than it protects.
    ordinary = value.startswith("/") or value.isdigit() or (value.isalpha() and len(value) < 16)
    named = re.search(r"(?i)KEY|TOKEN|SECRET|PASSW|CREDENTIAL|_PAT$|_HEADERS$", name)
    return len(value) >= 8 and not ordinary and bool(named)


def _assignments(files: Iterable[str | Path]) -> list[tuple[str, str]]:
    found = []
    for file in files:
        with suppress(OSError), open(file, errors="replace") as source:
            found += re.findall(
                r"(?m)^[ \t]*(?:export )?([\w.-]+)\s*[=:]\s*[\"']?([^\s\"']+)", source.read(65536)
            )
    return found


class Masker:
    """Knows the rules above, and the values of secret-looking variables here and in `files`."""

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        pairs = [*os.environ.items(), *_assignments(files)]
        self._values = {value for name, value in pairs if _looks_secret(name, value)}

    def variables_in(self, text: str) -> list[SecretSpan]:
        return [
            SecretSpan(*found.span(), "variable")
            for value in self._values
            if value in text
            for found in re.finditer(re.escape(value), text)
        ]

    def text(self, text: str) -> str:
        return masked(text, [*self.variables_in(text), *find_secrets(text)])

    def data(self, value: Any) -> Any:
        """Masks every string inside JSON-like data."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {key: self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value
