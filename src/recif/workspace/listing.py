"""Reads one folder of one commit, for inferring things without a checkout."""

from __future__ import annotations

import json
import posixpath
import tomllib
from contextlib import suppress
from functools import cached_property
from typing import Any

from recif.workspace.repository import Repository


class Listing:
    def __init__(self, repository: Repository, commit: str, folder: str = "") -> None:
        self.repository, self.commit, self.folder = repository, commit, folder

    @cached_property
    def names(self) -> set[str]:
        return set(self.repository.names(self.commit, self.folder))

    @cached_property
    def files(self) -> list[str]:
        """All that is in this folder or under it, relative to it."""
        return self.repository.files(f"{self.commit}:{self.folder}") if self.names else []

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def inside(self, name: str) -> Listing:
        return Listing(self.repository, self.commit, posixpath.join(self.folder, name).rstrip("/"))

    def upwards(self) -> list[Listing]:
        """This folder, then each above it."""
        above = Listing(self.repository, self.commit, posixpath.dirname(self.folder))
        return [self, *above.upwards()] if self.folder else [self]

    def path_to(self, other: Listing) -> str:
        return posixpath.relpath(f"/{other.folder}", f"/{self.folder}")

    def text(self, name: str) -> str:
        if name.partition("/")[0] not in self:
            return ""
        return (self.repository.read(self.commit, posixpath.join(self.folder, name)) or "").lstrip("\ufeff")

    def _parsed(self, name: str) -> dict[str, Any] | None:
        with suppress(ValueError):
            data = (json.loads if name.endswith(".json") else tomllib.loads)(self.text(name))
            return data if isinstance(data, dict) else None
        return None

    def table(self, name: str) -> dict[str, Any]:
        """A manifest's content. One that is broken counts as empty: its own tool will say what is wrong."""
        return self._parsed(name) or {}

    def is_broken(self, name: str) -> bool:
        return self._parsed(name) is None


def section(table: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}
