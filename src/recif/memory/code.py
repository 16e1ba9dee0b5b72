"""The project's files, at a commit or as they are on disk."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path, PurePosixPath

from recif.core.formats.text import digest
from recif.core.system.files import decode
from recif.core.system.places import OWN_FOLDER
from recif.memory.tokens import Tokens

RunGit = Callable[..., str | None]
"""Runs git in the project and gives its output, or None if it failed."""
_LARGEST_FILE = 5_000_000
_MOST_FILES = 50
_LIST_FILES = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")


def fingerprint(lines: list[str]) -> str:
    """Hashes lines without their indentation, since lines that move often change it."""
    return digest(*(" ".join(line.split()) for line in lines))


class Code:
    def __init__(self, root: Path, git: RunGit, commit: str = "") -> None:
        self.root, self.git, self.commit = root, git, commit
        self._files: dict[str, list[str] | None] = {}
        self._tokens: dict[str, Tokens] = {}
        self._others: dict[str, Code] = {}
        self.ask = cache(git)
        """For questions about history, which many entries and sessions ask alike."""

    def at(self, commit: str) -> Code:
        if commit not in self._others:
            self._others[commit] = Code(self.root, self.git, commit)
        return self._others[commit]

    def lines(self, path: str) -> list[str] | None:
        if path not in self._files:
            text = decode(data) if (data := self.content(path)) is not None else None
            self._files[path] = None if text is None else text.removesuffix("\n").split("\n")
        return self._files[path]

    def tokens(self, path: str) -> Tokens:
        if path not in self._tokens:
            self._tokens[path] = Tokens(self.lines(path) or [])
        return self._tokens[path]

    def paths(self) -> list[str]:
        listing = ("ls-tree", "-rz", "--name-only", self.commit) if self.commit else _LIST_FILES
        found = (self.ask(*listing) or "").split("\0")[:-1]
        return [path for path in found if not path.startswith(f"{OWN_FOLDER}/")]

    def content(self, path: str) -> bytes | None:
        parts = PurePosixPath(path).parts
        if not parts or parts[0] in ("/", ".git", OWN_FOLDER) or ".." in parts or "\0" in path:
            return None
        if self.commit:
            blob = self.git("cat-file", "blob", f"{self.commit}:{path}")
            return None if blob is None else os.fsencode(blob)
        try:
            file = (self.root / path).resolve()
            usable = file.is_relative_to(self.root) and file.is_file() and file.stat().st_size < _LARGEST_FILE
            return file.read_bytes() if usable else None
        except (OSError, RuntimeError):
            return None

    def starts(self, path: str, length: int, wanted: str) -> list[int]:
        """The lines, from 1, at which a stretch with this fingerprint begins."""
        lines = self.lines(path) or []
        return [
            at + 1 for at in range(len(lines) - length + 1) if fingerprint(lines[at : at + length]) == wanted
        ]

    def files_with(self, *texts: str) -> list[str]:
        """Lists the files that hold every one of these texts."""
        where = [self.commit] if self.commit else ["--untracked"]
        wanted = [part for text in texts for part in ("-e", text)]
        search = ("grep", "-lzIF", "--all-match", *wanted, *where, "--", ".", f":!{OWN_FOLDER}")
        found = (self.ask(*search) or "").split("\0")[:-1] if texts and all(texts) else []
        return [path.removeprefix(f"{self.commit}:") for path in found[:_MOST_FILES]]

    def has_commit(self, commit: str) -> bool:
        return is_hash(commit) and self.ask("cat-file", "-e", f"{commit}^{{commit}}") is not None


def is_hash(text: str) -> bool:
    return 7 <= len(text) <= 64 and all(character in "0123456789abcdef" for character in text)
