"""The user's project: where runs are kept, and the repository that they work in."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from recif.app.options import StrPath
from recif.core.brief import Charter
from recif.core.errors import InputError, NoRepositoryError
from recif.core.system.places import DRAFTS
from recif.kernel import journal
from recif.kernel.folder import RunFolder
from recif.reports.state import RunState
from recif.runtimes.environment import IN_SESSION
from recif.runtimes.launcher import SUPERVISOR
from recif.workspace.branch import RunBranch
from recif.workspace.repository import Repository

"""A repository of Récif's own, for documents written in a folder that has none."""


@dataclass(frozen=True)
class Project:
    root: Path
    repository: Repository

    @classmethod
    def find(cls, folder: StrPath | None = None) -> Project:
        start = working_folder(folder)
        try:
            repository = Repository.find(start)
        except NoRepositoryError:
            for root in (start, *start.parents):
                if (root / DRAFTS).is_dir():
                    return cls(root, Repository.find(root / DRAFTS))
            raise
        return cls(repository.root, repository)

    @property
    def has_checkout(self) -> bool:
        return self.root == self.repository.root

    def branch(self, charter: Charter) -> RunBranch:
        return RunBranch(self.repository, charter.branch, charter.refs)

    def run(self, prefix: str | None = None) -> RunFolder:
        return RunFolder.find(self.root, prefix)


def working_folder(folder: StrPath | None) -> Path:
    path = Path(folder or ".").expanduser().resolve()
    if not path.is_dir():
        raise InputError(f"{path} is not a folder.", "Give the folder of your project.")
    return path


def project_root(start: Path) -> Path:
    """Finds the project's top folder, for commands that need no repository."""
    with suppress(NoRepositoryError):
        return Project.find(start).root
    return start


def state_with_secrets(folder: RunFolder) -> RunState:
    """Reads a run's state with its secrets unmasked: for running its checks again, never for showing."""
    return RunState(journal.unmasked(event, folder.private) for event in journal.read(folder.journal))


def state_of(folder: RunFolder) -> RunState:
    """Reads a run's state, with the answers that no coordinator has taken in yet."""
    posted = list(journal.inbox(folder.inbox))
    return RunState([*journal.read(folder.journal), *posted])


def refuse_agents() -> None:
    """Raises if an agent is calling: its only way to start agents is to return a plan."""
    import psutil

    inside = IN_SESSION in os.environ
    ancestors = []
    with suppress(psutil.Error):  # In some sandboxes /proc is that of another process namespace.
        ancestors = psutil.Process().parents()
    for ancestor in ancestors:
        with suppress(psutil.Error):
            inside |= ancestor.cmdline()[2:4] == ["-m", SUPERVISOR]
    if inside:
        raise InputError(
            "An agent in a run may not start, approve or change a run.", "Say what you need in your reply."
        )
