"""A stand-in for the project, in which runs leave no branch, report or memory behind in the real one."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recif.app.options import Options
from recif.app.project import Project
from recif.app.settings import layered, resolve
from recif.core.system.files import remove_tree
from recif.core.system.places import OWN_FOLDER
from recif.core.system.processes import kill_marked
from recif.kernel.folder import RunFolder
from recif.workspace import copies, environments, submodules
from recif.workspace.checkout import Checkout
from recif.workspace.pool import Pool
from recif.workspace.repository import Repository

_NO_SIDE_EFFECTS = {
    "memory": {"save": False, "refresh": False, "trials": False},
    "modules": {"registry": "none"},
    "notify": "",
    "oversight": "autonomous",
}


class ScratchProject:
    """A throw-away copy of a project, with its objects and none of its refs: one commit is its history."""

    def __init__(self, project: Project, root: Path) -> None:
        self._project, self.root = project, root.resolve()

    def prepare(self, commit: str) -> None:
        """Makes the copy anew: reflogs and pooled worktrees would show one run the work of the one before."""
        self.remove()
        repository, real = Repository.create(self.root), self._project.repository
        objects = real.git_folder / "objects"
        (repository.git_folder / "objects" / "info" / "alternates").write_text(f"{objects}\n")
        if (real.git_folder / "shallow").exists():
            shutil.copy(real.git_folder / "shallow", repository.git_folder)
        # Git LFS finds its files through the alternates, once it is switched on.
        for setting in (real.git.maybe("config", "--get-regexp", r"^filter\.lfs\.") or "").splitlines():
            repository.git("config", *setting.split(" ", 1))
        repository.git("reset", "--quiet", "--hard", commit)
        submodules.fill(Checkout(repository, self.root, repository.git_folder / "index"), commit, real.root)
        shutil.rmtree(self.root / OWN_FOLDER, ignore_errors=True)
        if (own := self._project.root / OWN_FOLDER).is_dir():
            shutil.copytree(
                own, self.root / OWN_FOLDER, ignore=lambda at, _: ["runs"] if at == str(own) else []
            )

    def options(self, given: Options, **settings: Any) -> Options:
        """Rewrites options to mean the same here, where relative paths lead elsewhere."""
        real = self._project.root
        start = Path(given.get("project_dir") or real)
        config, team = resolve(real, start, given)
        for source in copies.find(self._project.repository, config.copy_in).values():
            target = self.root / source.relative_to(real)
            if not target.exists():
                copies.copy(source, target, self.root)
        commands = {name: {"command": each.command} for name, each in config.runtimes.items() if each.command}
        ours = layered(
            layered(given.get("settings", {}), settings), _NO_SIDE_EFFECTS | {"runtimes": commands}
        )
        here: Options = {**given, "project_dir": self.root, "settings": ours}
        if team:
            here["team"] = str(team.folder)
        if file := given.get("config"):
            here["config"] = start / Path(file).expanduser()
        return here

    @contextmanager
    def imported(self) -> Iterator[None]:
        """Points Python's imports from the checkout to this copy, which a run maps to its worktrees."""
        before = os.environ.get("PYTHONPATH")
        if roots := [str(self.root / root) for root in environments.import_roots(self._project.root)]:
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, before]))
        try:
            yield
        finally:
            if before is None:
                os.environ.pop("PYTHONPATH", None)
            else:
                os.environ["PYTHONPATH"] = before

    def remove(self) -> None:
        for folder in RunFolder.all(self.root):
            kill_marked(folder.run)  # Its agents may have outlived their coordinator.
            remove_tree(folder.private)
        remove_tree(Pool(Repository(self.root, self.root / ".git")).folder)
        remove_tree(self.root)
