"""Where a backlog is kept: its tickets, its limits, and which run each ticket has."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from recif.app.backlog.tickets import Ticket
from recif.app.project import state_of
from recif.core.config.schema import Limits
from recif.core.errors import InputError
from recif.core.formats.documents import load
from recif.core.formats.text import digest
from recif.core.model import Record
from recif.core.secrets.masking import Masker
from recif.core.system.files import write_atomic
from recif.core.system.places import RUNS
from recif.kernel.clock import Clock
from recif.kernel.folder import RunFolder

PREFIX = "backlog-"
_FILE = "backlog.json"


class Backlog(Record):
    version: int = 1
    id: str
    source: str
    """The path of a file or a folder, or `label NAME`."""
    options: dict[str, Any]
    """Those that each ticket's run is started with."""
    limits: Limits
    base: str
    onto: str
    snapshot: bool = False
    tickets: list[Ticket]
    notices: list[str] = []
    approved: bool = False
    limit: str = ""
    """The name of the limit that stopped it."""
    errors: dict[str, str] = {}
    """By ticket: why its run could not start."""
    pr_errors: dict[str, str] = {}


class BacklogFolder(RunFolder):
    """It lies among the runs, and is locked and cancelled as they are. It has no journal."""

    @classmethod
    def every(cls, project: Path) -> list[BacklogFolder]:
        """Lists a project's backlogs, oldest first."""
        return [
            cls(project, file.parent.name) for file in sorted((project / RUNS).glob(f"{PREFIX}*/{_FILE}"))
        ]

    @classmethod
    def named(cls, project: Path, name: str | None) -> BacklogFolder | None:
        """Finds the backlog that a person means. With no name, that is the latest, if no run came after."""
        if not (is_latest := name in (None, "", "latest")) and not str(name).startswith("backlog"):
            return None
        every = cls.every(project)
        if not is_latest:
            found = [each for each in every if each.run.startswith(str(name))]
            if len(found) == 1 or (found and name == "backlog"):
                return found[-1]
            known = ", ".join(each.run for each in (found or every)[-5:])
            fix = f"Choose from: {known}" if known else "Start one: recif backlog FILE"
            raise InputError(f"No single backlog starts with '{name}'.", fix)
        if not every or not (runs := RunFolder.all(project)):
            return every[-1] if every else None
        is_newer = every[-1].run.removeprefix(PREFIX) > runs[-1].run
        while not is_newer and (charter := state_of(runs[-1]).charter).is_round:
            runs.append(RunFolder(project, charter.follows))
        return every[-1] if is_newer or charter.backlog == every[-1].run else None

    def read(self, secrets: bool = False) -> Backlog:
        """Reads it masked. With `secrets`, it is for running and never for showing."""
        private = self.private / _FILE
        return load(Backlog, private if secrets and private.exists() else self.path / _FILE)

    def save(self, backlog: Backlog) -> None:
        data = backlog.model_dump(mode="json")
        if (masked := Masker().data(data)) != data or self.private.exists():
            self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomic(self.private / _FILE, backlog.model_dump_json(), durable=True)
        write_atomic(self.path / _FILE, Backlog(**masked).model_dump_json(indent=2), durable=True)

    def update(self, **changes: Any) -> Backlog:
        self.save(backlog := self.read(secrets=True).model_copy(update=changes))
        return backlog

    @property
    def clock(self) -> Clock:
        return Clock(0, self.path / "clock.json")

    def assign(self, ticket: Ticket, run: str) -> None:
        """Writes down a ticket's run before it starts, so that a crash cannot give it two."""
        self.rounds.mkdir(exist_ok=True)
        write_atomic(self.rounds / run, f"{digest(ticket.key)} {digest(ticket.goal)}", durable=True)

    @property
    def runs(self) -> list[RunFolder]:
        """Lists the runs that it has started, oldest first, even those of tickets that are gone."""
        found = [RunFolder(self.project, file.name) for file in sorted(self.rounds.glob("[!.]*"))]
        return [each for each in found if each.journal.exists()]

    def runs_of(self, tickets: list[Ticket]) -> dict[str, RunFolder]:
        """Finds each ticket's run. One that has failed no longer counts once the ticket is edited."""
        marks = [(run, (self.rounds / run.run).read_text().split()) for run in self.runs]
        latest, found = {key: (run, goal) for run, (key, goal) in marks}, {}
        for ticket in tickets:
            if (key := digest(ticket.key)) in latest:
                run, goal = latest[key]
                if goal == digest(ticket.goal) or not has_failed(run):
                    found[ticket.key] = run
            elif ticket.earlier and (run := RunFolder(self.project, ticket.earlier)).journal.exists():
                found[ticket.key] = run
        repairs = self._repairs(min((run.run for run in found.values()), default="~"))
        return {
            key: repairs[run.run] if run.run in repairs and has_failed(run) else run
            for key, run in found.items()
        }

    def _repairs(self, since: str) -> dict[str, RunFolder]:
        """Finds, for each run that a person went on from with `--from`, the run that then delivered."""
        found: dict[str, RunFolder] = {}
        for run in reversed(RunFolder.all(self.project)):
            if run.run > since and not (self.rounds / run.run).exists():
                charter = (state := state_of(run)).charter
                best = run if state.status(live=False) == "delivered" else found.get(run.run)
                if best and charter.follows and not (charter.is_round or charter.backlog):
                    found.setdefault(charter.follows, best)
        return found


def has_failed(run: RunFolder) -> bool:
    ended = state_of(run).ended
    return bool(ended and ended.final and ended.status != "delivered")
