"""Finds a forge's token, and keeps it from the commands that run what agents wrote."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from recif.core.secrets.masking import MASK
from recif.forges.errors import ForgeError

GITHUB = ("GH_TOKEN", "GITHUB_TOKEN")
ENTERPRISE = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
GITEA = ("GITEA_TOKEN", "FORGEJO_TOKEN")
_SHORTEST = 8


@dataclass(frozen=True)
class Token:
    value: str = field(repr=False)
    source: str


def _from_gh(host: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        argv = ["gh", "auth", "token", "--hostname", host]
        return subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=30, check=True
        ).stdout
    return ""


def find_token(variables: Sequence[str], gh_host: str = "") -> Token:
    """Takes the first variable that is set, or else the login that `gh` has for a host."""
    source = next((name for name in variables if os.environ.get(name, "").strip()), "")
    value = (os.environ[source] if source else _from_gh(gh_host) if gh_host else "").strip()
    if not value:
        login = f", or log in: gh auth login --hostname {gh_host}" if gh_host else "."
        raise ForgeError("There is no token for the forge.", f"Put one in {' or '.join(variables)}{login}")
    source = source or "`gh auth token`"
    if not re.fullmatch(r"[!-~]+", value):
        raise ForgeError(f"The token from {source} holds a space or an odd character.", "Copy it again.")
    return Token(value, source)


def without_tokens(variables: Mapping[str, str], also: str = "") -> dict[str, str]:
    """Drops each forge's token, and masks it where another variable repeats it, as git's settings may."""
    names = {*GITHUB, *ENTERPRISE, *GITEA, also}
    kept = {name: value for name, value in variables.items() if name not in names}
    for token in (variables.get(name, "").strip() for name in names):
        if len(token) >= _SHORTEST:
            kept = {name: value.replace(token, MASK) for name, value in kept.items()}
    return kept
