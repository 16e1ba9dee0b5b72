"""The team that an import is putting together, and the account of what it did."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Any, Literal

from recif.core.config.roles import Role
from recif.core.formats.text import slug, strip_controls
from recif.core.secrets.leaks import find_leaks, without_leaks
from recif.core.secrets.masking import MASK
from recif.teams import headers
from recif.teams.tree import Files

_MASKED_HOME = re.compile(rf"(?:/home|/Users|[A-Z]:\\+Users)[/\\]+{re.escape(MASK)}")
ImportAction = Literal["imported", "repaired", "renamed", "left out", "changed"]
"""`changed` is for what an agent may do, and for when a rule or a skill applies."""


@dataclass(frozen=True)
class Note:
    path: str
    """In the source."""
    action: ImportAction
    detail: str


@dataclass
class Draft:
    settings: dict[str, Any] = field(default_factory=dict)
    instructions: list[str] = field(default_factory=list)
    roles: dict[str, Role] = field(default_factory=dict)
    skills: dict[str, str] = field(default_factory=dict)
    """Their descriptions, by name."""
    files: Files = field(default_factory=dict)
    """The skills' folders, and whatever else is carried over as it is."""
    tickets: list[str] = field(default_factory=list)
    """Ledgers in the source, for memory to read."""
    notes: list[Note] = field(default_factory=list)
    _originals: dict[object, str] = field(default_factory=dict)

    def note(self, path: str, action: ImportAction, *details: str) -> None:
        longest = 4000 if action == "changed" else 400
        self.notes += [
            Note(strip_controls(path), action, " ".join(strip_controls(detail).split())[:longest])
            for detail in details
        ]

    def left_out(self, path: str, why: str) -> None:
        self.note(path, "left out", why)

    def cleaned(self, path: str, text: str) -> str:
        """Removes secrets and machine paths from a text."""
        leaks = find_leaks(text, thorough=True)
        self.note(
            path,
            "left out",
            *(f"line {leak.line}: a {leak.kind} was removed ({leak.rule})" for leak in leaks),
        )
        return _MASKED_HOME.sub("~", without_leaks(text, thorough=True)) if leaks else text

    def is_copy(self, path: str, content: object) -> bool:
        original = self._originals.setdefault(content, path)
        if original != path:
            self.left_out(path, f"the same as {original}")
        return original != path

    def name_for(self, path: str, given: str, own: str, taken: Container[str], fallback: str) -> str:
        """A legal name that nothing else has: from the header if it gives one, or else from the file."""
        wanted = slug(given) or slug(own) or fallback
        name = headers.unused(wanted, taken)
        if name != wanted:
            self.note(path, "renamed", f"'{wanted}' was taken, so it is '{name}'")
        elif former := next((each for each in (given, own) if each and each != name), ""):
            self.note(path, "renamed", f"'{former}' is now '{name}'")
        return name
