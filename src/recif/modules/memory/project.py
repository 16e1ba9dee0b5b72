"""Opens a project's memory with its teams', and with its runs' journals as evidence."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from recif.core.brief import Charter
from recif.core.config.memory import MemorySettings
from recif.core.errors import InputError
from recif.core.events import Event, RunEnded, RunStarted
from recif.core.formats.text import digest, headline
from recif.core.system.files import read_json, write_atomic
from recif.core.system.places import state_home
from recif.kernel import journal
from recif.kernel.folder import RunFolder
from recif.kernel.run import Run
from recif.memory.code import RunGit as GitFunction
from recif.memory.evidence import EvidenceContext
from recif.memory.records import PERSON, Ticket
from recif.memory.writer import MemoryWriter
from recif.modules.memory.history import RunHistory
from recif.teams import catalogue

_GOALS = 5


def keeps_memory(folder: Path) -> bool:
    """Tells whether a team has memory of its own. What a built-in one learns stays with the project."""
    return folder.is_dir() and not folder.is_relative_to(catalogue.BUILT_IN)


def _used_teams_file(root: Path) -> Path:
    """Where teams that were given by path are. Such paths belong to this machine, not in the project."""
    return state_home() / "memory" / f"{digest(root)}.teams.json"


def teams_of(root: Path) -> dict[str, Path]:
    own = {entry.name: entry.folder for entry in catalogue.entries(root) if entry.scope == "project"}
    used = {name: Path(folder) for name, folder in (read_json(_used_teams_file(root)) or {}).items()}
    own = {name: folder for name, folder in own.items() if folder not in used.values()}
    return {name: folder for name, folder in (own | used).items() if keeps_memory(folder)}


def _remember_team(root: Path, name: str, folder: Path) -> None:
    file = _used_teams_file(root)
    if (used := read_json(file) or {}).get(name) != str(folder):
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(file, json.dumps(used | {name: str(folder)}))


class ProjectMemory(MemoryWriter):
    """Checks a ticket from a run against that run's journal and accepted commit."""

    def __init__(
        self, root: Path, git: GitFunction, settings: MemorySettings, teams: Mapping[str, Path]
    ) -> None:
        super().__init__(root, git, settings, teams)
        self.histories: dict[str, RunHistory] = {}
        self.planning = ""
        """The run that is being planned, whose own goal is no news to it."""

    def _history(self, run: str, even_unfinished: bool) -> RunHistory | None:
        folder = RunFolder(self.root, run)
        events = journal.read(folder.journal)
        last = events[-1]
        if isinstance(last, RunEnded) and last.is_closed:
            self.histories[run] = RunHistory(events, self.code(), folder.context)
        return RunHistory(events, self.code(), folder.context) if even_unfinished else self.histories.get(run)

    def grounds_of(self, ticket: Ticket) -> EvidenceContext | None:
        run = ticket.source.run
        if not (history := self.histories.get(run)):
            if not run or not RunFolder(self.root, run).journal.exists():
                return EvidenceContext(self.code())
            try:
                # What a person said stands, whatever becomes of the work.
                history = self._history(run, even_unfinished=ticket.source.agent == PERSON)
            except InputError:  # Its journal is damaged, which must not hold up other tickets.
                return None
        return history.grounds(ticket) if history else None

    def asked(self) -> list[str]:
        goals = []
        for folder in RunFolder.all(self.root)[: -4 * _GOALS : -1]:
            with suppress(InputError, OSError):
                started = next(journal.JournalReader(folder.journal).new_events())
                if isinstance(started, RunStarted) and folder.run != self.planning:
                    goals.append(headline(started.charter.title or started.charter.brief.goal, 160))
        return list(dict.fromkeys(goals))[:_GOALS]


def open_memory(root: Path, git: GitFunction, charter: Charter) -> ProjectMemory:
    team = charter.team
    own = team and team.folder and keeps_memory(Path(team.folder))
    return ProjectMemory(
        root, git, charter.config.memory, {team.name: Path(team.folder)} if team and own else {}
    )


def memory_of(run: Run) -> ProjectMemory:
    return open_memory(run.project, run.repository.git.maybe, run.charter)


def memory_at_end(run: Run) -> ProjectMemory:
    """Opens memory for a run that is ending, whose journal does not say so yet."""
    memory, own = memory_of(run), RunFolder(run.project, run.charter.run)
    memory.store.run = own.run
    memory.histories[own.run] = RunHistory(run.events(Event), memory.code(), own.context)
    for name, folder in memory.teams.items():
        _remember_team(memory.root, name, folder)
    return memory
