"""Finds out which tracked files a set-up reads, from their access times."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.workspace.repository import Change


def _forget_access(path: Path) -> None:
    with suppress(OSError):
        os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def _was_accessed(path: Path) -> bool:
    try:
        return path.lstat().st_atime_ns > 0
    except OSError:
        return True


def _records_access(place: Path) -> bool:
    """False on a file system that is mounted with `noatime` or `nodiratime`."""
    with TemporaryDirectory(dir=place, prefix=".probe") as name:
        folder, file = Path(name), Path(name, "file")
        file.write_text("-")
        _forget_access(file)
        _forget_access(folder)
        file.read_bytes()
        list(folder.iterdir())
        return _was_accessed(file) and _was_accessed(folder)


def _folders(path: str) -> Iterable[str]:
    """From the nearest up to the top, which is the empty string."""
    while path:
        yield (path := posixpath.dirname(path))


class ReadTracker:
    """Starts watching when it is made. Where reads leave no trace, everything counts as read."""

    def __init__(self, root: Path, files: Sequence[str]) -> None:
        self._root = root
        self._paths = [*files, *{folder for file in files for folder in _folders(file)}]
        self._works = _records_access(root.parent)
        for path in self._paths if self._works else ():
            _forget_access(root / path)

    def reads(self) -> dict[str, bool]:
        """For each tracked file and folder, whether it was read or listed."""
        return {path: not self._works or _was_accessed(self._root / path) for path in self._paths}


def affected(changes: Iterable[Change], read: Collection[str], folders: Collection[str]) -> list[Change]:
    """The changes that the set-up would notice: to a file that it read, or to a folder that it listed."""

    def is_noticed(change: Change) -> bool:
        nearest = next((folder for folder in _folders(change.path) if folder in folders), "")
        return change.path in read or (change.status in "AD" and nearest in read)

    return list(filter(is_noticed, changes))
