"""All the runs of a project. Each one's `metrics.json` stands in for its journal until that changes."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from recif.app.monitor.follow import RunFollower
from recif.core.errors import InputError
from recif.core.system.files import read_json, write_atomic
from recif.kernel.folder import RunFolder
from recif.reports.facts import FORMAT, RunFacts, facts_of
from recif.reports.metrics import Metrics, metrics_of
from recif.reports.overview import working_seconds
from recif.reports.state import RunState

FILE = "metrics.json"


def _stamp(folder: RunFolder) -> str:
    status = folder.journal.stat()
    return f"{status.st_size}-{status.st_mtime_ns}"


def save_facts(folder: RunFolder, state: RunState) -> None:
    """Caches a run's facts. Only for the holder of its lock, whose state is the whole journal."""
    write_atomic(folder.path / FILE, facts_of(state, journal=_stamp(folder)).model_dump_json() + "\n")


def _is_newer(file: Path) -> bool:
    match read_json(file):
        case {"version": int(version)}:
            return version > FORMAT
    return False


def facts(folder: RunFolder) -> RunFacts:
    file, stamp = folder.path / FILE, _stamp(folder)
    with suppress(OSError, ValueError):
        saved = RunFacts.model_validate_json(file.read_bytes())
        if (saved.version, saved.journal) == (FORMAT, stamp):
            return saved
    watch = RunFollower(folder)
    found = facts_of(watch.state, watch.live, stamp)
    if watch.live:
        return found.model_copy(update={"seconds": round(working_seconds(watch.state, True, time.time()), 3)})
    # A session may outlive its coordinator and go on spending, which the journal would not show.
    if all(session.ended for session in watch.state.sessions):
        with suppress(OSError):
            if not _is_newer(file):
                write_atomic(file, found.model_dump_json() + "\n")
    return found


@dataclass
class History:
    runs: list[RunFacts] = field(default_factory=list)
    """The newest first."""
    damaged: list[str] = field(default_factory=list)
    """What is wrong with each run that could not be read."""

    @classmethod
    def of(cls, project: Path) -> History:
        history = cls()
        for folder in reversed(RunFolder.all(project)):
            try:
                history.runs.append(facts(folder))
            except (InputError, OSError) as error:
                history.damaged.append(" ".join(str(error).splitlines()))
        return history

    @property
    def metrics(self) -> Metrics:
        return metrics_of(self.runs, self.damaged)

    def listing(self, limit: int | None = None) -> dict[str, Any]:
        runs = [run.model_dump(exclude={"version", "journal", "tasks"}) for run in self.runs[:limit]]
        return {"total": len(self.runs), "runs": runs, "damaged": self.damaged}
