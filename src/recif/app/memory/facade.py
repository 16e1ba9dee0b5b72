"""A project's memory as the API, the commands and a run open it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from recif.app.options import Options, StrPath
from recif.app.project import Project, refuse_agents, working_folder
from recif.app.settings import resolve
from recif.core.brief import Charter
from recif.core.config.memory import MemorySettings
from recif.core.errors import InputError, NoRepositoryError
from recif.core.events import RunEnded
from recif.core.system.files import read_json, write_atomic
from recif.core.system.git import Git
from recif.core.system.places import MEMORY, state_home
from recif.kernel import journal
from recif.kernel.folder import RunFolder
from recif.kernel.hooks import Module
from recif.kernel.run import Run
from recif.memory.code import Git as GitFunction
from recif.memory.evidence import EvidenceContext
from recif.memory.records import Entry, Source, Ticket, digest
from recif.memory.routing import read_routes
from recif.memory.store import Store
from recif.memory.writer import MemoryWriter
from recif.modules.memory.capture import Capture
from recif.modules.memory.history import RunHistory
from recif.modules.memory.recall import Recall
from recif.modules.memory.skills import LearnedSkills
from recif.modules.memory.upkeep import Upkeep
from recif.teams import catalogue

__all__ = ["Entry", "Memory", "Source", "Ticket", "learned_routes", "modules_for"]


def _keeps_memory(folder: Path) -> bool:
    """A built-in team is part of the installed package, so what it learns stays with the project."""
    return folder.is_dir() and not folder.is_relative_to(catalogue.BUILT_IN)


def _used_teams_file(root: Path) -> Path:
    """Where teams that were given by path are. Such paths belong to this machine, not in the project."""
    return state_home() / "memory" / f"{digest(root)}.teams.json"


def _teams(root: Path) -> dict[str, Path]:
    own = {entry.name: entry.folder for entry in catalogue.entries(root) if entry.scope == "project"}
    used = {name: Path(folder) for name, folder in (read_json(_used_teams_file(root)) or {}).items()}
    own = {name: folder for name, folder in own.items() if folder not in used.values()}
    return {name: folder for name, folder in (own | used).items() if _keeps_memory(folder)}


def _remember_team(root: Path, name: str, folder: Path) -> None:
    file = _used_teams_file(root)
    if (used := read_json(file) or {}).get(name) != str(folder):
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(file, json.dumps(used | {name: str(folder)}))


class _ProjectMemory(MemoryWriter):
    """Checks a ticket from a run against that run's journal and accepted commit."""

    def __init__(
        self, root: Path, git: GitFunction, settings: MemorySettings, teams: Mapping[str, Path]
    ) -> None:
        super().__init__(root, git, settings, teams)
        self.histories: dict[str, RunHistory | None] = {}

    def _history(self, run: str) -> RunHistory | None:
        folder = RunFolder(self.root, run)
        events = journal.read(folder.journal)
        last = events[-1]
        over = isinstance(last, RunEnded) and (last.final or last.status == "cancelled")
        return RunHistory(events, self.code()) if over else None

    def grounds_of(self, ticket: Ticket) -> EvidenceContext | None:
        run = ticket.source.run
        if not self.histories.get(run):
            if not run or not RunFolder(self.root, run).journal.exists():
                return EvidenceContext(self.code())
            try:
                self.histories[run] = self._history(run)
            except InputError:  # Its journal is damaged, which must not hold up other tickets.
                return None
        history = self.histories[run]
        return history.grounds(ticket) if history else None


class Memory(_ProjectMemory):
    """What a project has learned. Opening and reading it create nothing.

    Anyone may read: `search`, `entries`, `entry`, `tickets`, `ticket`, `queue`, `why`, `soul`, `briefing`,
    `damage`. Anyone may file a ticket, which lets nothing in: `propose`, `capture`, `file`. `settle` has the
    curator's rules decide on open tickets. The rest is a person's, and refused to an agent in a run: `add`,
    `add_all`, `approve`, `reject`, `confirm`, `forget`, `clear`.
    """

    def __init__(self, project_dir: StrPath | None = None, options: Options | None = None) -> None:
        """`options` are those of a run: `team`, `config` and `settings` matter here."""
        start = working_folder(project_dir)
        try:
            project = Project.find(start)
            root, git = project.root, project.repository.git
        except NoRepositoryError:
            root = next((each for each in (start, *start.parents) if (each / MEMORY).is_dir()), start)
            git = Git(root)
        self.options: Options = {**(options or {}), "project_dir": start}
        config, team = resolve(root, start, self.options)
        self.team = team.name if team else ""
        named = {team.name: team.folder} if team and team.folder and _keeps_memory(team.folder) else {}
        others = {name: folder for name, folder in _teams(root).items() if folder not in named.values()}
        super().__init__(root, git.maybe, config.memory, others | named)

    def require_person(self) -> None:
        try:
            refuse_agents()
        except InputError:
            fix = "Propose it under `## Memory Events` in your reply."
            raise InputError("An agent in a run may not write or approve memory.", fix) from None


def _open(run: Run) -> _ProjectMemory:
    root, team = run.folder.project, run.charter.team
    teams = (
        {team.name: Path(team.folder)} if team and team.folder and _keeps_memory(Path(team.folder)) else {}
    )
    return _ProjectMemory(root, run.repository.git.maybe, run.config.memory, teams)


def _open_to_adjourn(run: Run) -> _ProjectMemory:
    memory = _open(run)
    memory.histories[run.charter.run] = RunHistory(run.journal.events, memory.code())
    for name, folder in memory.teams.items():
        _remember_team(memory.root, name, folder)
    return memory


async def _refresh(run: Run) -> str:
    from recif.app.memory.upkeep import refresh_loop  # It starts runs, which are wired from here.

    return await refresh_loop(_open_to_adjourn(run), run)


async def _try_a_candidate(run: Run) -> str:
    from recif.app.memory.upkeep import trial_loop

    return await trial_loop(_open_to_adjourn(run), run)


def modules_for(charter: Charter) -> list[Module]:
    settings, modules = charter.config.memory, list[Module]([LearnedSkills(_open)])
    modules += [Recall(_open)] if settings.recall else []
    modules += [Capture(_open_to_adjourn)] if settings.save else []
    modules += [Upkeep("refresh", _refresh)] if settings.refresh else []
    modules += [Upkeep("trial", _try_a_candidate)] if settings.trials else []
    return modules


def learned_routes(project_root: Path) -> dict[str, list[str]]:
    """The roles that have passed their checks in each domain, the best first."""
    return read_routes(Store(project_root))
