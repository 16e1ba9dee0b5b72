"""The append-only record of a run. Resuming is running again with the journal's answers."""

from __future__ import annotations

import json
import os
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import TypeVar, cast

from pydantic import TypeAdapter, ValidationError

from recif.core.brief import flat
from recif.core.errors import InputError
from recif.core.events import FORMAT, Event, Journaled, RunEnded, RunResumed, RunStarted, seconds_worked
from recif.core.formats.documents import refuse_newer
from recif.core.secrets.masking import Masker
from recif.core.system.files import write_atomic
from recif.kernel.clock import Clock

E = TypeVar("E", bound=Event)
Listener = Callable[[Event], None]


@cache
def _records() -> TypeAdapter[Event]:
    return TypeAdapter(Journaled)


def parse(line: bytes, source: object) -> Event:
    try:
        # A new run reads only its first record, and need not build a reader for every other kind.
        first = b'"type": "run_started"' in line[:100]
        event = RunStarted.model_validate_json(line) if first else _records().validate_json(line)
    except ValidationError:
        with suppress(ValueError, KeyError, TypeError):
            refuse_newer(json.loads(line)["v"], FORMAT, source)
        raise InputError(
            f"{source}: this record is damaged.", "Restore the file. The run's refs still hold its work."
        ) from None
    refuse_newer(event.v, FORMAT, source)
    return event


class JournalReader:
    """Reads each record once, so that looking again costs only what is new."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = self.lines = 0
        """Of what has been read."""
        self._started = False

    def new_events(self) -> Iterator[Event]:
        with self.path.open("rb") as file:
            file.seek(self.size)
            for line in file:
                # The last line may be half written, or a loss of power may have left a hole in it.
                if not line.endswith(b"\n") or (b"\0" in line and not file.readline().endswith(b"\n")):
                    break
                if line.strip():
                    event = parse(line, f"{self.path}, line {self.lines + 1}")
                    if not (self._started or isinstance(event, RunStarted)):
                        break
                    self._started = True
                    yield event
                self.size, self.lines = self.size + len(line), self.lines + 1
        if not self._started:
            fix = "Restore the file, or remove its folder. The run's refs still hold its work."
            raise InputError(f"{self.path}: the record that starts the run is missing.", fix)


def read(path: Path) -> list[Event]:
    return list(JournalReader(path).new_events())


def _original(event: Event, private: Path) -> Path | None:
    return private / f"{flat(event.key or event.type)}.json" if event.needed_unmasked else None


def unmasked(event: E, private: Path) -> E:
    """Returns a record with its secrets, if it is one of the few that are kept so."""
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
    """Appends to a run's journal, and finds its records. Only the holder of the run's lock may open one."""

    def __init__(self, path: Path, masker: Masker, private: Path) -> None:
        """`private` keeps, outside the project, the few records that a resumed run needs unmasked."""
        reader = JournalReader(path)
        self.stored = list(reader.new_events()) if path.exists() else []
        """As they were in the file when it was opened, masked."""
        self.events: list[Event] = []
        self.listeners: list[Listener] = []
        self._path, self.masker, self._private = path, masker, private
        self._by_key: dict[str, Event] = {}
        self._by_type: dict[object, list[Event]] = defaultdict(list)
        self._size = reader.size
        worked = last_at = 0.0
        for event in self.stored:
            self._index(unmasked(event, private))
            worked, last_at = seconds_worked(worked, last_at, event), event.at
        self.clock = Clock(worked, path.with_name("clock.json"))

    def _index(self, event: Event) -> None:
        self.events.append(event)
        for place in product((Event, type(event)), (None, event.agent)):
            self._by_type[place].append(event)
        if event.key:
            self._by_key[event.key] = event

    def all(self, kind: type[E], agent: str | None = None) -> list[E]:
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
        if isinstance(event, RunStarted | RunResumed):
            self.clock.start()
        elif isinstance(event, RunEnded):
            self.clock.stop()
        times = {"at": round(time.time(), 3), "clock": round(self.clock.seconds, 3)}
        event = event.model_copy(update=times | {"key": key or event.key})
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
