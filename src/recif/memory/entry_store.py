"""A folder of entries, a project's or a team's, with an index that follows its files.

Where git tracks the folder, runs write to a local one beside it, and the two are read as one.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Literal, TypeVar, get_args

from recif.core.errors import InputError
from recif.core.formats.text import digest
from recif.core.system.locks import locked
from recif.core.system.places import state_home
from recif.memory.index import VERSION, Index
from recif.memory.ledger import Ledger
from recif.memory.pages import read_page, write_page
from recif.memory.records import KIND_OF_TYPE, TYPE_OF_KIND, TYPES, Decision, Entry

T = TypeVar("T")
Retired = Literal["superseded", "forgotten"]
"""History is kept in folders of these names. A move merges cleanly where a changed line might not."""
FOLDERS = (*TYPES, *get_args(Retired))
DECISIONS = "curator-decisions.jsonl"
_LOCAL = "local/"
_PLACES = (*FOLDERS, *(_LOCAL + name for name in FOLDERS))
_FEW_FILES = 500
_REST = 100
"""A large store is swept for edits in place at most one part in so many of the time."""


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_mtime_ns} {status.st_size}"


class EntryStore:
    def __init__(self, folder: Path, local: Path, cache_file: Path) -> None:
        self.folder, self.local, self._cache_file = folder, local, cache_file
        self._decisions = Ledger(folder / DECISIONS, Decision.model_validate)
        self._judged: tuple[object, set[str]] = None, set()
        self._index: Index | None = None
        self._turn = threading.RLock()
        self._folder_stamps: list[str] = []
        self._next_sweep = 0.0

    @property
    def exists(self) -> bool:
        return any(self._file(name).is_dir() for name in _PLACES)

    def _file(self, path: str) -> Path:
        return self.local / path.removeprefix(_LOCAL) if path.startswith(_LOCAL) else self.folder / path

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
        folders = map(self._file, _PLACES)
        return [_stamp(folder.stat()) if folder.is_dir() else "" for folder in folders]

    def _listed(self, place: str) -> dict[str, str]:
        found = {}
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(self._file(place)) as files:
            for file in files:
                if file.name.lower().endswith(".md") and not file.name.startswith("."):
                    with suppress(FileNotFoundError):
                        found[file.name] = _stamp(file.stat())
        return found

    def _files(self) -> Iterator[tuple[str, str]]:
        """Lists the files with their stamps. Of an entry in both folders, the one that is further along."""
        listed = {place: self._listed(place) for place in _PLACES}
        for place in FOLDERS:
            for name in list(listed[_LOCAL + place]):
                shared = next((each for each in FOLDERS if name in listed[each]), None)
                if shared:
                    del listed[shared if shared in TYPES and place not in TYPES else _LOCAL + place][name]
        return (
            (f"{place}/{name}", stamp) for place, files in listed.items() for name, stamp in files.items()
        )

    def _sweep(self, index: Index) -> None:
        began, self._folder_stamps = time.monotonic(), self._stamps()
        known, files = dict(index.rows("select path, stamp from pages")), dict(self._files())
        rest = (time.monotonic() - began) * _REST if len(files) > _FEW_FILES else 0
        if known != files:
            changed = ((path, stamp) for path, stamp in files.items() if known.get(path) != stamp)
            index.replace(known.keys() - files.keys(), ((*each, self._read(each[0])) for each in changed))
        self._next_sweep = time.monotonic() + rest

    def _read(self, path: str) -> Entry | str:
        folder = path.split("/")[-2]
        try:
            entry = read_page(Entry, self._file(path), kind=KIND_OF_TYPE.get(folder, "fact"))
        except InputError as error:
            return f"{error.problem} {error.fix}"
        if entry.trust == "verified" and not entry.judged:
            entry = entry.model_copy(
                update={"judged": True} if self._was_judged(entry) else {"trust": "cited"}
            )
        if folder in TYPES:
            return entry.model_copy(update={"type": folder, "status": "active"})
        return entry.model_copy(update={"type": TYPE_OF_KIND.get(entry.kind, "semantic"), "status": folder})

    def _was_judged(self, entry: Entry) -> bool:
        """The first release did not say so in an entry, and called it `verified` either way."""
        if (decisions := self._decisions.records()) is not self._judged[0]:
            self._judged = decisions, {each.entry for each in decisions if each.trust == "verified"}
        return entry.id in self._judged[1]

    def damage(self) -> list[str]:
        rows = self.ask(lambda index: index.rows("select damage from pages where damage is not null"))
        return [damage for (damage,) in rows]

    def _make_folder(self, place: str) -> None:
        # Git takes a folder that one branch has emptied for a renamed one, and stops the merge.
        if not (placeholder := self._file(place) / ".gitkeep").exists():
            placeholder.parent.mkdir(parents=True, exist_ok=True)
            placeholder.touch()

    def _paths(self, entry_id: str) -> list[str]:
        rows = self.ask(lambda index: index.rows("select path from pages where id = ?", entry_id))
        return [path for (path,) in rows]

    def put(self, entry: Entry, local: bool = False) -> None:
        self._make_folder(place := _LOCAL * local + entry.type)
        file = self._file(path := f"{place}/{entry.id}.md")
        write_page(file, entry, {"kind", "scope", "trust", "source"})
        self.ask(lambda index: index.replace(self._paths(entry.id), [(path, _stamp(file.stat()), entry)]))

    def retire(self, entry_id: str, how: Retired, local: bool = False) -> None:
        """Moves an entry to the history. With `local`, a shared file stays, and a copy there hides it."""
        for path in self._paths(entry_id):
            is_local = path.startswith(_LOCAL)
            self._make_folder(place := _LOCAL * (local or is_local) + how)
            moved = f"{place}/{path.rpartition('/')[2]}"
            (shutil.copy if local and not is_local else os.replace)(self._file(path), self._file(moved))
            page = moved, _stamp(self._file(moved).stat()), self._read(moved)
            self.ask(partial(Index.replace, gone=[path], pages=[page]))

    def local_files(self, ids: Iterable[str]) -> list[Path]:
        files = (self.local / folder / f"{each}.md" for each in ids for folder in FOLDERS if "/" not in each)
        return [file for file in files if file.is_file()]


@cache
def _shared(folder: Path, local: Path, cache_file: Path, process: int) -> EntryStore:
    return EntryStore(folder, local, cache_file)


def entry_store_at(folder: Path, local: Path) -> EntryStore:
    """Returns a folder's entry store. A process keeps one, so that opening memory again costs nothing."""
    cache_file = state_home() / "memory" / f"{digest(folder, local, VERSION)}.sqlite"
    return _shared(folder, local, cache_file, os.getpid())
