"""Masks secrets in whatever Récif writes down: logs, the journal and reports."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

MASK = "[masked]"

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|_PAT$|_HEADERS$", re.IGNORECASE)
_SHAPES = (
    r"\b(?:sk-|sk_live_|rk_live_|gh[opsur]_|github_pat_|glpat-|xox[abeprs]-|hf_|gsk_|npm_|pypi-|AIza|ya29\.)"
    r"(?=[\w-]*[A-Z0-9])[\w-]{20,}",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\w+/=\s]|\\n)*(?:-----END [A-Z ]*PRIVATE KEY-----)?",
)
_URL_PASSWORD = r"(?P<user>://[^\s/:@\"]{0,64}:)[^\s/@\"]{3,128}(?=@)"


def _looks_secret(name: str, value: str) -> bool:
    # Masking a path, a number or an ordinary word would garble far more than it protects.
    ordinary = value.startswith("/") or value.isdigit() or (value.isalpha() and len(value) < 16)
    return len(value) >= 8 and not ordinary and bool(_SECRET_NAME.search(name))


def _assignments(files: Iterable[str | Path]) -> list[tuple[str, str]]:
    found = []
    for file in files:
        with suppress(OSError), open(file, errors="replace") as source:
            found += re.findall(
                r"(?m)^\s*(?:export )?([\w.-]+)\s*[=:]\s*[\"']?([^\s\"']+)", source.read(65536)
            )
    return found


class Masker:
    """Knows the usual token shapes, and the values of secret-looking variables here and in `files`."""

    def __init__(self, files: Iterable[str | Path] = ()) -> None:
        pairs = [*os.environ.items(), *_assignments(files)]
        values = sorted({value for name, value in pairs if _looks_secret(name, value)}, key=len, reverse=True)
        self._pattern = re.compile("|".join([*map(re.escape, values), *_SHAPES, _URL_PASSWORD]))

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: (found["user"] or "") + MASK, text)

    def data(self, value: Any) -> Any:
        """Masks every string inside JSON-like data."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {key: self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value
