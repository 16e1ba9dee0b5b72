"""A project's memory as the API, the commands and a run open it."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from recif.app.options import Options, StrPath
from recif.app.project import Project, refuse_agents, working_folder
from recif.app.settings import resolve
from recif.core.errors import InputError, NoRepositoryError
from recif.core.system.git import Git
from recif.core.system.places import MEMORY
from recif.memory.records import Entry, Source, Ticket
from recif.memory.routing import read_routes
from recif.memory.store import Store
from recif.modules.memory.project import ProjectMemory, keeps_memory, teams_of

__all__ = ["Entry", "Memory", "Source", "Ticket", "learned_routes"]


P = ParamSpec("P")
T = TypeVar("T")


def _offered(method: Callable[Concatenate[ProjectMemory, P], T]) -> Callable[Concatenate[Memory, P], T]:
    """Makes a method of the library one of `Memory`, with the same signature and docstring."""

    @wraps(method)
    def call(memory: Memory, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return method(memory.library, *args, **kwargs)

    return call


class Memory:
    """What a project has learned. Opening and reading it create nothing."""

    # Anyone may read.
    search = _offered(ProjectMemory.search)
    entries = _offered(ProjectMemory.entries)
    live = _offered(ProjectMemory.live)
    unsettled = _offered(ProjectMemory.unsettled)
    entry = _offered(ProjectMemory.entry)
    near = _offered(ProjectMemory.near)
    tickets = _offered(ProjectMemory.tickets)
    ticket = _offered(ProjectMemory.ticket)
    queue = _offered(ProjectMemory.queue)
    unconfirmed = _offered(ProjectMemory.unconfirmed)
    similar_to = _offered(ProjectMemory.similar_to)
    replaced_by = _offered(ProjectMemory.replaced_by)
    clashes = _offered(ProjectMemory.clashes)
    citations = _offered(ProjectMemory.citations)
    why = _offered(ProjectMemory.why)
    soul = _offered(ProjectMemory.soul)
    briefing = _offered(ProjectMemory.briefing)
    damage = _offered(ProjectMemory.damage)
    code = _offered(ProjectMemory.code)

    # Anyone may file a ticket, which lets nothing in.
    propose = _offered(ProjectMemory.propose)
    capture = _offered(ProjectMemory.capture)
    file = _offered(ProjectMemory.file)

    # The curator's work.
    settle = _offered(ProjectMemory.settle)
    curate = _offered(ProjectMemory.curate)
    hear = _offered(ProjectMemory.hear)
    curating = _offered(ProjectMemory.curating)
    grounds_of = _offered(ProjectMemory.grounds_of)

    # A person's decisions, refused to an agent in a run.
    add = _offered(ProjectMemory.add)  # type: ignore[arg-type]  # mypy fears a field named "self".
    add_all = _offered(ProjectMemory.add_all)
    approve = _offered(ProjectMemory.approve)
    reject = _offered(ProjectMemory.reject)
    confirm = _offered(ProjectMemory.confirm)
    correct = _offered(ProjectMemory.correct)
    forget = _offered(ProjectMemory.forget)
    clear = _offered(ProjectMemory.clear)

    def __init__(self, project_dir: StrPath | None = None, options: Options | None = None) -> None:
        """Opens the memory. `options` are those of a run: `team`, `config` and `settings` matter here."""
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
        named = {team.name: team.folder} if team and team.folder and keeps_memory(team.folder) else {}
        others = {name: folder for name, folder in teams_of(root).items() if folder not in named.values()}
        self.root, self.git, self.settings, self.teams = root, git.maybe, config.memory, others | named
        self.library = ProjectMemory(root, self.git, self.settings, self.teams)
        self.store, self.notices = self.library.store, self.library.notices
        # The library asks these two of us, so that a subclass may answer differently.
        vars(self.library).update(require_person=self.require_person, grounds_of=self.grounds_of)

    def require_person(self) -> None:
        """Raises if the caller is an agent in a run."""
        try:
            refuse_agents()
        except InputError:
            fix = "Propose it under `## Memory Events` in your reply."
            raise InputError("An agent in a run may not write or approve memory.", fix) from None


def learned_routes(project_root: Path) -> dict[str, list[str]]:
    """The roles that have passed their checks in each domain, the best first."""
    return read_routes(Store(project_root))
