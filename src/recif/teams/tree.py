"""Files as values, and a walk that never leaves the folder it was given."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recif.core.system.files import decode

FileKind = Literal["plain", "executable", "link"]


@dataclass(frozen=True)
class File:
    data: bytes
    """For a link, where it points."""
    kind: FileKind = "plain"

    @classmethod
    def of(cls, text: str, kind: FileKind = "plain") -> File:
        return cls(text.encode(errors="replace"), kind)

    @classmethod
    def at(cls, path: Path) -> File | None:
        """Reads what is at a path, without following a link. None for a folder, or for nothing."""
        if path.is_symlink():
            return cls(os.fsencode(path.readlink()), "link")
        if not path.is_file():
            return None
        return cls(path.read_bytes(), "executable" if path.stat().st_mode & stat.S_IXUSR else "plain")

    @property
    def text(self) -> str | None:
        return decode(self.data)

    @property
    def digest(self) -> str:
        """A hash of the content, which is the same whatever git or an editor did to the line ends."""
        text = self.text
        return hashlib.sha256(self.data if text is None else text.encode()).hexdigest()[:32]

    def write(self, path: Path) -> None:
        """Writes the file whole or not at all. A file that was there keeps its permissions."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f".{os.urandom(6).hex()}")
        try:
            if self.kind == "link":
                draft.symlink_to(os.fsdecode(self.data))
            else:
                draft.write_bytes(self.data)
                mode = (path if path.is_file() else draft).stat().st_mode
                draft.chmod(mode | 0o111 if self.kind == "executable" else mode)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


Files = dict[str, File]
"""By their path from some folder."""


def write_all(files: Files, folder: Path) -> None:
    for path, file in files.items():
        file.write(folder / path)


def walk(root: Path, left_out: Callable[[str, str], None], unwanted: Callable[[str], str]) -> Iterator[str]:
    """The paths of the files under `root`, in order. Every other entry goes to `left_out`, with a reason.

    `unwanted` gives a reason to pass over a path, or nothing. A link to a file under `root` is that file.
    """
    root = root.resolve()

    def refusal(entry: os.DirEntry[str]) -> str:
        if entry.is_symlink():
            target = Path(os.path.realpath(entry))
            if not target.is_relative_to(root):
                return "a link that leaves the folder"
            if not target.is_file():
                return (
                    "a link to a folder that is read in its own place" if target.is_dir() else "a dead link"
                )
            if why := next(filter(None, map(unwanted, _lineage(target.relative_to(root)))), ""):
                return f"a link to {why}"
        if not (entry.is_file() or entry.is_dir()):
            return "not a regular file"
        return "" if os.access(entry, os.R_OK) else "it cannot be read"

    pending = [""]
    while pending:
        folder, below = pending.pop(), []
        with os.scandir(root / folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                path = folder + entry.name
                if why := unwanted(path) or refusal(entry):
                    left_out(path, why)
                elif entry.is_dir():
                    below.append(f"{path}/")
                else:
                    yield path
        pending += reversed(below)


def _lineage(path: Path) -> list[str]:
    return [each.as_posix() for each in (path, *path.parents[:-1])]
