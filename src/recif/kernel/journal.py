"""The append-only record of a run. Resuming is running again with the journal's answers."""

from __future__ import annotations

import json
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from recif.core.brief import flat
from recif.core.errors import InputError
from recif.core.events import FORMAT, AgentEnded, Concluded, Event, Journaled, Merged, Planned, RunStarted
from recif.core.formats.documents import refuse_newer
from recif.core.secrets.masking import Masker
from recif.core.system.files import write_atomic

E = TypeVar("E", bound=Event)
Listener = Callable[[Event], None]


@cache
def _records() -> TypeAdapter[Event]:
    return TypeAdapter(Journaled)


def parse(line: bytes, source: object) -> Event:
    try:
        event = _records().validate_json(line)
    except ValidationError:
        with suppress(ValueError, KeyError, TypeError):
            refuse_newer(json.loads(line)["v"], FORMAT, source)
        raise InputError(
            f"{source}: this record is damaged.", "Restore the file. The run's refs still hold its work."
        ) from None
    refuse_newer(event.v, FORMAT, source)
    return event


def _whole(data: bytes) -> bytes:
    """Less a last line that never counted: a crash cut it short, or a loss of power left a hole in it."""
    end = data.rfind(b"\n") + 1
    last = data.rfind(b"\n", 0, max(0, end - 1)) + 1
    return data[: last if last and b"\0" in data[last:end] else end]


def _parse_all(data: bytes, path: Path) -> list[Event]:
    lines = enumerate(data.split(b"\n"), 1)
    return [parse(line, f"{path}, line {number}") for number, line in lines if line.strip()]


def read(path: Path) -> list[Event]:
    events = _parse_all(_whole(path.read_bytes()), path)
    if not events or not isinstance(events[0], RunStarted):
        fix = "Restore the file, or remove its folder. The run's refs still hold its work."
        raise InputError(f"{path}: the record that starts the run is missing.", fix)
    return events


def _original(event: Event, private: Path) -> Path | None:
    """Those that hold a goal or a check."""
    needed = isinstance(event, RunStarted | Planned | Merged | Concluded)
    needed |= isinstance(event, AgentEnded) and event.succession is not None
    return private / f"{flat(event.key or event.type)}.json" if needed else None


def unmasked(event: E, private: Path) -> E:
    """A record with its secrets, if it is one of the few that are kept so."""
    original = _original(event, private)
    return cast(E, parse(original.read_bytes(), original)) if original and original.exists() else event


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    with suppress(OSError):  # Not every file system can.
        os.fsync(descriptor)
    os.close(descriptor)


def inbox(folder: Path) -> Iterator[Event]:
    return (parse(file.read_bytes(), file) for file in sorted(folder.glob("[0-9]*.json")))


class Journal:
    """Only the holder of the run's lock may open one."""

    def __init__(self, path: Path, masker: Masker, private: Path, so_far: Sequence[Event] = ()) -> None:
        """`private` keeps, outside the project, the few records that a resumed run needs unmasked.

        `so_far` spares parsing the file again, if the caller has just `read` it under the lock.
        """
        self.events: list[Event] = []
        self.listeners: list[Listener] = []
        self._path, self.masker, self._private = path, masker, private
        self._by_key: dict[str, Event] = {}
        self._by_type: dict[tuple[type[Event], str | None], list[Event]] = defaultdict(list)
        data = _whole(path.read_bytes()) if path.exists() else b""
        self._size = len(data)
        for event in so_far or _parse_all(data, path):
            self._index(unmasked(event, private))

    def _index(self, event: Event) -> None:
        self.events.append(event)
        for agent in (None, event.agent):
            self._by_type[type(event), agent].append(event)
        if event.key:
            self._by_key[event.key] = event

    def all(self, kind: type[E]) -> list[E]:
        return cast(list[E], self._by_type[kind, None])

    def of(self, agent: str, kind: type[E]) -> list[E]:
        return cast(list[E], self._by_type[kind, agent])

    def has(self, key: str) -> bool:
        return key in self._by_key

    def find(self, key: str, kind: type[E]) -> E | None:
        event = self._by_key.get(key)
        if event is not None and not isinstance(event, kind):
            raise self.mismatch(key)
        return event

    def mismatch(self, key: str) -> InputError:
        problem = f"{self._path}: step '{key}' was recorded for other input, so this run cannot go on."
        return InputError(problem, "Start a new run. The refs of this one still hold its work.")

    def _write(self, line: bytes) -> None:
        if not self._size:  # A journal exists only once it has its first record.
            write_atomic(self._path, line.decode(), durable=True)
            _sync_folder(self._path.parent)
        else:
            with self._path.open("r+b") as file:
                # A crash or a full disk left a line half written.
                if file.seek(0, os.SEEK_END) != self._size:
                    file.truncate(file.seek(self._size))
                file.write(line)
                file.flush()
                os.fsync(file.fileno())
        self._size += len(line)

    def append(self, event: E, key: str = "") -> E:
        event = event.model_copy(update={"at": round(time.time(), 3), "key": key or event.key})
        data = event.model_dump(mode="json")
        masked = self.masker.data(data) | {"key": event.key}
        if masked != data and (original := _original(event, self._private)):
            self._private.mkdir(0o700, parents=True, exist_ok=True)
            write_atomic(original, json.dumps(data), durable=True)
        self._write(json.dumps(masked, ensure_ascii=False).encode(errors="replace") + b"\n")
        self._index(event)
        self.announce(event if masked == data else type(event).model_validate(masked))
        return event

    def announce(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)

    def once(self, key: str, event: E) -> E:
        """Records the event unless this step already has a record, and gives whichever stands."""
        return self.find(key, type(event)) or self.append(event, key)

    async def step(self, key: str, kind: type[E], effect: Callable[[], Awaitable[E]]) -> E:
        """Has the effect unless this step already has a record."""
        return self.find(key, kind) or self.append(await effect(), key)

    def collect(self, folder: Path) -> None:
        """Takes in what other processes have posted."""
        for file in sorted(folder.glob("[0-9]*.json")):
            event = parse(file.read_bytes(), file)
            self.once(event.key or f"inbox:{file.stem}", event)
            file.unlink()
