"""A project's memory as the API, the commands and a run open it."""

from __future__ import annotations

from pathlib import Path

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


class Memory(ProjectMemory):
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
        named = {team.name: team.folder} if team and team.folder and keeps_memory(team.folder) else {}
        others = {name: folder for name, folder in teams_of(root).items() if folder not in named.values()}
        super().__init__(root, git.maybe, config.memory, others | named)

    def require_person(self) -> None:
        try:
            refuse_agents()
        except InputError:
            fix = "Propose it under `## Memory Events` in your reply."
            raise InputError("An agent in a run may not write or approve memory.", fix) from None


def learned_routes(project_root: Path) -> dict[str, list[str]]:
    """The roles that have passed their checks in each domain, the best first."""
    return read_routes(Store(project_root))
