"""A folder of entries, a project's or a team's, with an index that follows its files."""

from __future__ import annotations

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Literal, TypeVar, get_args

from recif.core.errors import InputError
from recif.core.system.locks import locked
from recif.core.system.places import state_home
from recif.memory.index import VERSION, Index
from recif.memory.pages import read_page, write_page
from recif.memory.records import KIND_OF_TYPE, TYPE_OF_KIND, TYPES, Entry, digest

T = TypeVar("T")
Retired = Literal["superseded", "forgotten"]
"""History is kept in folders of these names. A move merges cleanly where a changed line might not."""
_FOLDERS = (*TYPES, *get_args(Retired))
_FEW_FILES = 500
_REST = 100
"""A large store is swept for edits in place at most one part in so many of the time."""


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_size}"


class EntryStore:
    def __init__(self, folder: Path, cache_file: Path) -> None:
        self.folder, self._cache_file = folder, cache_file
        self._index: Index | None = None
        self._turn = threading.RLock()
        self._folder_stamps: list[str] = []
        self._next_sweep = 0.0

    @property
    def exists(self) -> bool:
        return any((self.folder / name).is_dir() for name in _FOLDERS)

    def ask(self, question: Callable[[Index], T]) -> T:
        with self._turn:
            try:
                return question(self._index or self._open())
            except sqlite3.DatabaseError:
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{self._cache_file}{suffix}").unlink(missing_ok=True)
                return question(self._open())

    @contextmanager
    def in_bulk(self) -> Iterator[None]:
        with self._turn, self.ask(lambda index: index).transaction():
            yield

    def _open(self) -> Index:
        try:
            self._cache_file.parent.mkdir(parents=True, exist_ok=True)
            with locked(self._cache_file.with_suffix(".lock")):
                self._index = Index(self._cache_file)
        except OSError:  # A sandbox may leave no place for a cache.
            self._index = Index(":memory:")
        self._sweep(self._index)
        return self._index

    def sync(self) -> None:
        """Takes in what people, git and other processes have done to the files."""
        if self._index and (time.monotonic() >= self._next_sweep or self._stamps() != self._folder_stamps):
            self.ask(self._sweep)

    def _stamps(self) -> list[str]:
        folders = (self.folder / name for name in _FOLDERS)
        return [_stamp(folder.stat()) if folder.is_dir() else "" for folder in folders]

    def _files(self) -> Iterator[tuple[str, str]]:
        for name in _FOLDERS:
            with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self.folder / name) as files:
                for file in files:
                    if file.name.lower().endswith(".md") and not file.name.startswith("."):
                        with suppress(FileNotFoundError):
                            yield f"{name}/{file.name}", _stamp(file.stat())

    def _sweep(self, index: Index) -> None:
        began, self._folder_stamps = time.monotonic(), self._stamps()
        known, files = dict(index.rows("select path, stamp from pages")), dict(self._files())
        rest = (time.monotonic() - began) * _REST if len(files) > _FEW_FILES else 0
        if known != files:
            changed = ((path, stamp) for path, stamp in files.items() if known.get(path) != stamp)
            index.replace(known.keys() - files.keys(), ((*each, self._read(each[0])) for each in changed))
        self._next_sweep = time.monotonic() + rest

    def _read(self, path: str) -> Entry | str:
        folder = path.partition("/")[0]
        try:
            entry = read_page(Entry, self.folder / path, kind=KIND_OF_TYPE.get(folder, "fact"))
        except InputError as error:
            return f"{error.problem} {error.fix}"
        if folder in TYPES:
            return entry.model_copy(update={"type": folder, "status": "active"})
        return entry.model_copy(update={"type": TYPE_OF_KIND.get(entry.kind, "semantic"), "status": folder})

    def damage(self) -> list[str]:
        rows = self.ask(lambda index: index.rows("select damage from pages where damage is not null"))
        return [damage for (damage,) in rows]

    def _make_folder(self, name: str) -> None:
        # Git takes a folder that one branch has emptied for a renamed one, and stops the merge.
        if not (placeholder := self.folder / name / ".gitkeep").exists():
            placeholder.parent.mkdir(parents=True, exist_ok=True)
            placeholder.touch()

    def put(self, entry: Entry) -> None:
        self._make_folder(entry.type)
        file = self.folder / (path := f"{entry.type}/{entry.id}.md")
        write_page(file, entry, {"kind", "scope", "trust", "source"})
        self.ask(lambda index: index.replace([], [(path, _stamp(file.stat()), entry)]))

    def retire(self, entry_id: str, how: Retired) -> None:
        for (path,) in self.ask(lambda index: index.rows("select path from pages where id = ?", entry_id)):
            self._move(path, how)

    def _move(self, path: str, folder: str) -> None:
        self._make_folder(folder)
        moved = f"{folder}/{path.partition('/')[2]}"
        stamp = _stamp((self.folder / path).replace(self.folder / moved).stat())
        self.ask(lambda index: index.replace([path], [(moved, stamp, self._read(moved))]))


@cache
def _shared(folder: Path, cache_file: Path, process: int) -> EntryStore:
    return EntryStore(folder, cache_file)


def entry_store_at(folder: Path) -> EntryStore:
    """Returns a folder's entry store. A process keeps one, so that opening memory again costs nothing."""
    return _shared(folder, state_home() / "memory" / f"{digest(folder, VERSION)}.sqlite", os.getpid())
