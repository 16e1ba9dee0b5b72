"""An append-only JSON Lines file that people may edit, and that git merges by union."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from recif.core.errors import InputError
from recif.core.formats.documents import refuse_newer
from recif.core.system.files import decode, write_atomic
from recif.memory.records import FORMAT

ARRIVED = "ledgers"
"""The folder of the records that came with runs' work. No two branches write one file, so none conflicts."""

R = TypeVar("R", bound=BaseModel)


def text_lines(data: bytes) -> list[str]:
    """Decodes each line by itself, so that a line cut in mid-character spoils no other."""
    if b"\0" in data and (text := decode(data)):
        return text.split("\n")
    return [decode(line) or line.decode(errors="replace") for line in data.splitlines()]


def line_of(record: BaseModel) -> str:
    fields = record.model_dump(mode="json")
    first = {key: fields[key] for key in ("v", "id", "time") if key in fields}
    return json.dumps(first | fields, ensure_ascii=False) + "\n"


class Ledger(Generic[R]):
    def __init__(self, path: Path, read: Callable[[dict[str, Any]], R]) -> None:
        self.path, self._read = path, read
        self._records: list[R] = []
        self._damage: list[str] = []
        self._stamp: tuple[int, int] | None = None

    def _current_stamp(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_size, status.st_mtime_ns

    def records(self) -> list[R]:
        if (stamp := self._current_stamp()) != self._stamp:
            self._records, self._damage, self._stamp = [], [], stamp
            for number, line in enumerate(text_lines(self.path.read_bytes()) if stamp else (), 1):
                if line.strip():
                    self._take(line, f"{self.path}, line {number}")
        return self._records

    def damage(self) -> list[str]:
        """Names each line that was skipped. It stays in the file."""
        self.records()
        return self._damage

    def _take(self, line: str, place: str) -> None:
        try:
            data = json.loads(line)
            refuse_newer(data.get("v"), FORMAT, place)
            self._records.append(self._read(data))
        except InputError as error:
            self._damage.append(f"{error.problem} {error.fix}")
        except (ValueError, AttributeError, RecursionError):
            self._damage.append(f"{place}: this line is damaged and was skipped. Fix or delete it.")

    def append(self, records: Sequence[R]) -> None:
        """Adds records, which are on disk when it returns. Call it holding the store's lock."""
        if not records:
            return
        self._make_appendable()
        data = "".join(map(line_of, records)).encode(errors="replace")
        known = self._stamp == self._current_stamp()
        with self.path.open("a+b") as file:
            size = file.tell()
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":  # A crash or an editor left it open.
                data = b"\n" + data
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if known and (stamp := self._current_stamp()) and stamp[0] == (self._stamp or (0,))[0] + len(data):
            self._records, self._stamp = [*self._records, *records], stamp

    def _make_appendable(self) -> None:
        if self.path.exists():
            with self.path.open("rb") as file:
                wide = b"\0" in file.read(4)
            if wide and (text := decode(self.path.read_bytes())):
                write_atomic(self.path, text, durable=True)


class Ledgers(Generic[R]):
    """Reads as one a ledger, the records that came with runs' work, and those that have yet to."""

    def __init__(self, path: Path, local_folder: Path, read: Callable[[dict[str, Any]], R]) -> None:
        self.path, self._read = path, read
        self.local = Ledger(local_folder / path.name, read)
        self._own, self._arrived = Ledger(path, read), dict[Path, Ledger[R]]()

    def _shared(self) -> list[Ledger[R]]:
        paths = sorted(self.path.with_name(ARRIVED).glob(f"*.{self.path.name}"))
        return [self._own, *(self._arrived.setdefault(path, Ledger(path, self._read)) for path in paths)]

    def files(self) -> list[Path]:
        return [each.path for each in (*self._shared(), self.local) if each.path.exists()]

    def records(self) -> list[R]:
        own, *others = (each.records() for each in (*self._shared(), self.local))
        # Two branches may each have brought the same record.
        return [*own, *{line_of(record): record for records in others for record in records}.values()]

    def damage(self) -> list[str]:
        return [problem for each in (*self._shared(), self.local) for problem in each.damage()]

    def append(self, records: Sequence[R], local: bool = False) -> None:
        (self.local if local else self._own).append(records)

    def drop_arrived(self) -> list[R]:
        """Removes the local records that the project's own files now hold, and gives them."""
        if not (waiting := self.local.records()) or self.local.damage():
            return []
        shared = {line_of(record) for each in self._shared()[1:] for record in each.records()}
        if arrived := [record for record in waiting if line_of(record) in shared]:
            left = (line for line in map(line_of, waiting) if line not in shared)
            write_atomic(self.local.path, "".join(left), durable=True)
        return arrived
