"""Reads a git remote's URL for the forge and the repository that it names."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import unquote

_URL = re.compile(r"(?P<scheme>[\w+]+)://(?:[^/]*@)?(?P<host>\[[^\]]+\]|[^/:]*)(?P<port>:\d*)?(?P<path>/.*)")
_SCP = re.compile(r"(?:[^/@]+@)?(?P<host>[^/:]+):(?P<path>.*)")


@dataclass(frozen=True)
class Address:
    url: str
    """Where a browser would find the forge. Empty for a remote on disk. It never holds a password."""
    name: str
    """As `owner/name`. Empty if the path is too short to have both."""


def address_of(remote: str) -> Address:
    found = _URL.fullmatch(remote) or _SCP.fullmatch(remote)
    parts: dict[str, str] = found.groupdict("") if found else {"host": "", "path": remote}
    folders = unquote(parts["path"]).rstrip("/").removesuffix(".git").strip("/").split("/")
    name = "/".join(folders[-2:]) if len(folders) > 1 else ""
    host = re.sub(r"^(?:ssh|www)\.(?=github\.com$)", "", parts["host"].lower())
    if parts.get("scheme") in ("http", "https"):
        return Address("/".join([f"{parts['scheme']}://{host}{parts['port']}", *folders[:-2]]), name)
    return Address(f"https://{host}" if host else "", name)
