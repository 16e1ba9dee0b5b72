"""Where a run keeps its files, and how other processes reach it."""

from __future__ import annotations

import os
import time
from datetime import UTC, datetime
from pathlib import Path

from recif.core.brief import flat
from recif.core.errors import BusyError, InputError
from recif.core.events import Event
from recif.core.system.files import write_atomic
from recif.core.system.locks import is_locked, try_lock
from recif.core.system.places import RUNS, state_home
from recif.core.translation import stored


def new_run_id() -> str:
    """Sorts by time."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond * 256 // 1_000_000:02x}{os.urandom(1).hex()}"


class RunFolder:
    def __init__(self, project: Path, run: str) -> None:
        self.project, self.run = project, run
        self.path = project / RUNS / run
        self.journal = self.path / "journal.jsonl"
        self.report = self.path / "final.md"
        self.summary = self.path / "state.json"
        self.inbox = self.path / "inbox"
        """Records from other processes, which only the coordinator may put in the journal."""
        self.cancel = self.path / "cancel"
        self.context = self.path / "context"
        self.outputs = self.path / "outputs"
        self.notes = self.path / "notes"
        """The working notes of a document, which are not among the outputs."""
        self.tests = self.path / "tests"
        """Each check's results by test."""
        self.rounds = self.path / "rounds"
        """Has a file named after each run that added to this one's branch."""
        self.pull = self.path / "pull.json"
        """The state of its branch's pull request, if this run began the branch."""
        self.private = state_home() / "private" / run
        self._lock = self.path / "coordinator.lock"

    @classmethod
    def all(cls, project: Path) -> list[RunFolder]:
        """Oldest first."""
        journals = sorted((project / RUNS).glob("*/journal.jsonl"))
        return [cls(project, journal.parent.name) for journal in journals]

    @classmethod
    def find(cls, project: Path, prefix: str | None = None) -> RunFolder:
        runs = cls.all(project)
        if not runs:
            raise InputError(
                stored("There is no run in {folder} yet.", folder=project),
                stored('Start one: recif run "your goal"'),
            )
        if prefix in (None, "", "latest"):
            return runs[-1]
        found = [run for run in runs if run.run.startswith(str(prefix).removeprefix("recif/"))]
        if len(found) == 1:
            return found[0]
        names = ", ".join(run.run for run in (found or runs)[-5:])
        raise InputError(
            f"{'Several runs start' if found else 'No run starts'} with '{prefix}'.", f"Choose from: {names}"
        )

    def create(self) -> None:
        self.inbox.mkdir(parents=True)
        write_atomic(self.path.parent / ".gitignore", "*\n")

    def session(self, agent: str, name: str) -> Path:
        return self.path / "logs" / flat(agent) / name

    @property
    def live(self) -> bool:
        return is_locked(self._lock)

    def lock(self) -> int:
        if (lock := try_lock(self._lock, timeout=0.3)) is None:
            raise BusyError(
                stored("Run {run} is already running.", run=self.run),
                stored("Wait for it, or stop it: recif cancel {run}", run=self.run),
            )
        return lock

    def post(self, event: Event) -> None:
        self.inbox.mkdir(exist_ok=True)  # Git and some archives drop an empty folder.
        write_atomic(self.inbox / f"{time.time_ns()}.json", event.model_dump_json(), durable=True)
