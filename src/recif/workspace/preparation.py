"""Makes a worktree ready for use: its commit, the copied files, the set-up and the environment."""

from __future__ import annotations

import hashlib
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from recif.core.formats.manifests import LOCK_FILES, declares_dependencies
from recif.core.system.commands import Finished, execute
from recif.core.system.places import CONTEXT, OWN_FOLDER
from recif.core.system.processes import shell
from recif.workspace import environments, submodules
from recif.workspace.commands import named_files
from recif.workspace.listing import Listing
from recif.workspace.pool import Lease
from recif.workspace.repository import Repository
from recif.workspace.scripts import MAKEFILES
from recif.workspace.toolchains import infer
from recif.workspace.worktree import Worktree

# An inferred set-up must install into the worktree, never into the user's own environment.
_USER_ENVIRONMENT = ("VIRTUAL_ENV", "CONDA_PREFIX", "UV_PROJECT_ENVIRONMENT")


@dataclass
class Preparation:
    repository: Repository
    env: Mapping[str, str]
    """What commands get, before the worktree's own additions."""
    stopping: Callable[[], bool]
    setup: str | None = None
    """Runs at the top of the worktree. None infers one from each commit, to run in `folder`."""
    timeout: float = 1800
    copy: Sequence[str] = ()
    folder: str = ""
    context: Path | None = None
    """Source material, which every worktree gets under `CONTEXT`."""
    _inferred: dict[str, str] = field(default_factory=dict)

    @cached_property
    def copied(self) -> dict[str, Path]:
        """The source of each path to copy in: the context, and the untracked files that `copy` names."""
        root = self.repository.root
        found = [str(path.relative_to(root)) for pattern in self.copy for path in root.glob(pattern)]
        tracked = self.repository.git.paths("ls-files", "--", *found) if found else []
        context = {CONTEXT: self.context} if self.context and self.context.is_dir() else {}
        return {path: root / path for path in found if path not in tracked} | context

    @cached_property
    def _import_roots(self) -> list[Path]:
        return environments.import_roots(self.repository.root)

    def prepare(self, lease: Lease, commit: str, again: bool = False) -> Finished | None:
        """Gives the result of the set-up if it failed. `again` runs it even if nothing has changed."""
        worktree = lease.worktree
        self.fill(worktree, commit)
        command = self._setup_for(commit)
        fingerprint = self._fingerprint(worktree, command)
        intact = all(os.path.lexists(worktree.path / path) for path in worktree.state.kept)
        if fingerprint == worktree.state.setup and intact and not again:
            return None
        # What another command made could mislead a check, and a lock file that this one made is out of date.
        same_command = fingerprint.split()[:1] == worktree.state.setup.split()[:1]
        useful = [path for path in worktree.state.kept if same_command and Path(path).name not in LOCK_FILES]
        if useful != worktree.state.kept:
            worktree.state.kept = useful
            self.fill(worktree, commit)
        worktree.state.setup = ""
        worktree.save()
        return self._run_setup(lease, commit, command, fingerprint) if command else None

    def fill(self, worktree: Worktree, commit: str) -> None:
        worktree.reset(commit)
        submodules.fill(worktree.git, commit, self.repository.root)
        if worktree.state.copied != list(self.copied):
            worktree.state.copied = list(self.copied)
            worktree.save()
        for path, source in self.copied.items():
            target = worktree.path / path
            if not target.parent.resolve().is_relative_to(worktree.path) or target.is_symlink():
                continue  # A committed link must not carry a private file out of the worktree.
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, dirs_exist_ok=True)
            else:
                shutil.copy2(source, target)

    def _setup_for(self, commit: str) -> str:
        if self.setup is not None:
            return self.setup
        if commit not in self._inferred:
            self._inferred[commit] = infer(Listing(self.repository, commit, self.folder)).setup
        return self._inferred[commit]

    def _fingerprint(self, worktree: Worktree, command: str) -> str:
        """Two digests: of the command, and of the manifests, lock files and scripts that it reads."""
        if not command:
            return ""
        scripts = named_files(command) | set(MAKEFILES if "make" in command.split() else ())
        entries = (entry.partition("\t") for entry in worktree.git.paths("ls-files", "--stage"))
        inputs = [blob + path for blob, _, path in entries if declares_dependencies(path) or path in scripts]
        parts = (f"{self.folder}\0{command}", "\0".join(inputs))
        return " ".join(hashlib.sha256(os.fsencode(part)).hexdigest()[:16] for part in parts)

    def _run_setup(self, lease: Lease, commit: str, command: str, fingerprint: str) -> Finished | None:
        worktree, env, folder = lease.worktree, dict(self.env), lease.worktree.path
        if self.setup is None:
            env = {name: value for name, value in env.items() if name not in _USER_ENVIRONMENT}
            folder /= self.folder
        done = execute(shell(command), folder, env, self.timeout, self.stopping, [lease.lock])
        if done.exit_code != 0:
            return Finished(done.exit_code, f"The set-up failed: {command}\n{done.output}", done.seconds)
        copied = tuple(f"{path}/" for path in (*self.copied, OWN_FOLDER))
        made = [path for path in worktree.untracked() if not f"{path}/".startswith(copied)]
        # Byte code is told stale by size and second alone, which two commits can share.
        worktree.state.kept = [path for path in made if "__pycache__/" not in path]
        worktree.state.setup = fingerprint
        worktree.save()
        self.fill(worktree, commit)  # Undoes its changes to tracked files.
        return None

    def additions(self, worktree: Path) -> dict[str, str]:
        """Variables that make tools and imports resolve inside the worktree."""
        places = [worktree / place for place in (Path(self.folder), *Path(self.folder).parents)]
        tools = [place / name for place in places for name in (".venv/bin", "node_modules/.bin")]
        tools = [folder for folder in tools if folder.is_dir()]
        added = {"PATH": _search_path(tools, self.env.get("PATH", os.defpath))}
        roots = [worktree / root for root in self._import_roots]
        if own := next((folder.parent for folder in tools if folder.parent.name == ".venv"), None):
            added["VIRTUAL_ENV"] = str(own)
        roots += [place / "src" for place in places if _has_src_layout(place)]
        if roots:
            added["PYTHONPATH"] = _search_path(roots, self.env.get("PYTHONPATH", ""))
        return added


def _search_path(folders: Sequence[Path], rest: str) -> str:
    return os.pathsep.join(filter(None, dict.fromkeys([*map(str, folders), rest])))


def _has_src_layout(place: Path) -> bool:
    packaged = (place / "pyproject.toml").exists() or (place / "setup.py").exists()
    return packaged and (place / "src").is_dir() and not (place / "src" / "__init__.py").exists()
