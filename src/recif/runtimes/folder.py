"""A session's folder: the only channel between its supervisor and whoever watches it.

Files and locks, rather than a pipe, let a new watcher take over from a dead one.
"""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from recif.core.session import Allowance, SessionResult, Usage
from recif.core.system.files import read_json, write_atomic

_ROOM = 64_000


@dataclass(frozen=True)
class Progress:
    usage: Usage = field(default_factory=Usage)
    action: str = ""
    short_of: Allowance | None = None
    """The allowance that the session has used up. It is frozen until it gets another."""


class SessionFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.supervisor_lock = path / "supervisor.lock"
        self.watcher_lock = path / "watcher.lock"
        self.stop = path / "stop"
        self.collected = path / "collected"
        """Made once its worktree is known to have lasted to its end."""
        self._room = path / "result.room"

    def make_room(self) -> None:
        """Takes the result's space now, so that a full disk cannot lose a session that was paid for."""
        with suppress(OSError):
            self._room.write_bytes(b" " * _ROOM)

    def progress(self) -> Progress | None:
        """None until the program is about to start."""
        if not (data := read_json(self.path / "progress.json")):
            return None
        return Progress(
            Usage(**data["usage"]), data["action"], data["short_of"] and Allowance(**data["short_of"])
        )

    def allowance(self) -> Allowance:
        return Allowance(**read_json(self.path / "allowance.json"))

    def result(self) -> SessionResult | None:
        data = read_json(self.path / "result.json")
        return SessionResult.load(data) if data else None

    def save(self, record: Progress | Allowance | SessionResult) -> None:
        final = isinstance(record, SessionResult)
        name = "result" if final else type(record).__name__.lower()
        file, text = self.path / f"{name}.json", json.dumps(asdict(record))
        try:
            write_atomic(file, text, durable=final)
        except OSError:
            # Writing over a file takes no more of the disk. JSON does not mind the spaces.
            if not (spare := self._room if final else file).exists():
                raise
            with spare.open("r+b") as old:
                old.write(text.encode().ljust(spare.stat().st_size))
            spare.replace(file)
        if final:
            self._room.unlink(missing_ok=True)
