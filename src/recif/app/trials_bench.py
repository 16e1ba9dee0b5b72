"""A stand-in for the project, in which runs leave no branch, report or memory behind in the real one."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

from recif.app.options import Options
from recif.app.project import Project
from recif.app.settings import layered, resolve
from recif.core.places import state_home
from recif.workspace.pool import Pool
from recif.workspace.repository import OWN_FOLDER, Repository

_INERT = {
    "memory": {"save": False, "refresh": False, "trials": False},
    "modules": {"registry": "none"},
    "notify": "",
}


class Bench:
    """It borrows the project's objects and none of its refs, so no agent can look up an earlier solution."""

    def __init__(self, project: Project, folder: Path) -> None:
        self._project, self.folder = project, folder
        self.root = folder / "project"

    def prepare(self, commit: str) -> Project:
        ready = self.folder / "ready"
        if not ready.exists():
            shutil.rmtree(self.root, ignore_errors=True)
            repository, real = Repository.create(self.root), self._project.repository.git_folder
            (repository.git_folder / "objects" / "info" / "alternates").write_text(f"{real / 'objects'}\n")
            if (real / "shallow").exists():
                shutil.copy(real / "shallow", repository.git_folder)
            repository.git("reset", "--quiet", "--hard", commit)
            shutil.rmtree(self.root / OWN_FOLDER, ignore_errors=True)
            if (own := self._project.root / OWN_FOLDER).is_dir():
                shutil.copytree(
                    own, self.root / OWN_FOLDER, ignore=lambda at, _: ["runs"] if at == str(own) else []
                )
            ready.touch()
        return Project.find(self.root)

    def options(self, given: Options, **settings: Any) -> Options:
        """The same options with the same meaning here, where relative paths lead elsewhere."""
        real = self._project.root
        start = Path(given.get("project_dir") or real)
        config, team = resolve(real, start, given)
        for source in (path for pattern in config.copy_in for path in real.glob(pattern)):
            target = self.root / source.relative_to(real)
            target.parent.mkdir(parents=True, exist_ok=True)
            if not target.exists():
                (shutil.copytree if source.is_dir() else shutil.copy)(source, target)
        commands = {name: {"command": each.command} for name, each in config.runtimes.items() if each.command}
        ours = layered(layered(given.get("settings", {}), settings), _INERT | {"runtimes": commands})
        here: Options = {**given, "project_dir": self.root, "yes": True, "settings": ours}
        if team:
            here["team"] = str(team.folder)
        if file := given.get("config"):
            here["config"] = start / Path(file).expanduser()
        return here

    def forget_refs(self) -> None:
        repository = Repository.find(self.root)
        repository.delete_refs([*repository.refs("refs/recif"), *repository.refs("refs/heads/recif")])

    def remove(self) -> None:
        if (self.root / ".git").exists():
            Pool(Repository.find(self.root), state_home()).remove_idle()
        shutil.rmtree(self.folder, ignore_errors=True)
