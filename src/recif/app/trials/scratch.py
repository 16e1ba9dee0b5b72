"""A stand-in for the project, in which runs leave no branch, report or memory behind in the real one."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from recif.app.options import Options
from recif.app.project import Project, refuse_agents
from recif.app.settings import layered, resolve
from recif.core.errors import BusyError
from recif.core.system.files import remove_tree
from recif.core.system.git import Git
from recif.core.system.locks import try_lock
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


@contextmanager
def held(folder: Path, if_busy: str) -> Iterator[None]:
    """Keeps other processes out of the folder that holds a stand-in."""
    refuse_agents()
    folder.mkdir(parents=True, exist_ok=True)
    if (lock := try_lock(folder / "lock")) is None:
        raise BusyError(if_busy, "Wait for it.")
    try:
        yield
    finally:
        os.close(lock)


class ScratchProject:
    """A throw-away copy of one commit and its history. No object, ref or link in it leads to later ones."""

    def __init__(self, project: Project, root: Path) -> None:
        self._project, self.root = project, root.resolve()

    def prepare(self, commit: str) -> None:
        """Makes the copy anew: reflogs and pooled worktrees would show one run the work of the one before."""
        self.remove()
        repository, real = Repository.create(self.root), self._project.repository
        objects = json.dumps(str(real.git_folder / "objects"), ensure_ascii=False)
        borrowing = Git(self.root, env={"GIT_ALTERNATE_OBJECT_DIRECTORIES": objects})
        if (real.git_folder / "shallow").exists():
            shutil.copy(real.git_folder / "shallow", repository.git_folder)
        # A partial clone lacks old files.
        borrowing(
            "pack-objects", "--revs", "--missing=allow-any", ".git/objects/pack/pack", stdin=f"{commit}\n"
        )
        # Git LFS copies its files from the alternates, once it is switched on.
        for setting in (real.git.maybe("config", "--get-regexp", r"^filter\.lfs\.") or "").splitlines():
            repository.git("config", *setting.split(" ", 1))
        borrowing("reset", "--quiet", "--hard", commit)
        submodules.fill(Checkout(repository, self.root, repository.git_folder / "index"), commit, real.root)
        shutil.rmtree(self.root / OWN_FOLDER, ignore_errors=True)
        if (own := self._project.root / OWN_FOLDER).is_dir():
            shutil.copytree(
                own, self.root / OWN_FOLDER, ignore=lambda at, _: ["runs"] if at == str(own) else []
            )

    def reveal_history(self) -> None:
        """Makes every object of the project readable here. No agent may work here afterwards."""
        objects = self._project.repository.git_folder / "objects"
        (self.root / ".git" / "objects" / "info" / "alternates").write_text(f"{objects}\n")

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
