"""One pooled worktree: resets it to a commit, and commits what was left in it."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path

from recif.core.system.files import read_json, write_atomic
from recif.core.system.git import Git
from recif.core.system.locks import locked
from recif.workspace.repository import Repository

# What running tests leaves behind in a project whose .gitignore does not say so.
_LITTER = """__pycache__/ *.py[co] .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .coverage .tox/
*.egg-info/ .venv/ node_modules/ .DS_Store""".split()  # noqa: SIM905
_FEW_FILES = 100


@dataclass
class _State:
    git_folder: str = ""
    setup: str = ""
    """A fingerprint of the set-up that was last completed here."""
    kept: list[str] = field(default_factory=list)
    """What that set-up made."""
    copied: list[str] = field(default_factory=list)


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)


def remove_tree(path: Path) -> None:
    """Also removes the read-only folders that some package managers make."""
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for folder, inner, _ in os.walk(path):
            for place in (Path(folder), *(Path(folder, name) for name in inner)):
                if not place.is_symlink():
                    place.chmod(0o700)
        shutil.rmtree(path)


class Worktree:
    def __init__(self, repository: Repository, path: Path) -> None:
        self.repository, self.path = repository, path
        self._state_file = path.with_suffix(".json")
        self.state = _State(**read_json(self._state_file) or {})

    @property
    def git(self) -> Git:
        # Named outright, since whoever worked here may have removed or replaced `.git`.
        places = [f"--git-dir={self.state.git_folder}", f"--work-tree={self.path}"]
        return Git(self.path, [*places, "-c", "core.sparseCheckout=false", "-c", "submodule.recurse=false"])

    @property
    def registered(self) -> bool:
        link = Path(self.state.git_folder, "gitdir")
        return (
            link.is_absolute()
            and link.is_file()
            and (link.parent / link.read_text().strip()).resolve().parent == self.path
        )

    def _create(self, commit: str) -> None:
        self.remove()
        with locked(self.path.parent / "admin.lock"):
            self.repository.git(
                "worktree", "add", "-f", "-f", "--detach", "--no-checkout", str(self.path), commit
            )
        link = (self.path / ".git").read_text().removeprefix("gitdir:").strip()
        self.state = _State(str((self.path / link).resolve()))
        self.save()

    def remove(self) -> None:
        if self.registered:
            with locked(self.path.parent / "admin.lock"):
                shutil.rmtree(self.state.git_folder)
        self._state_file.unlink(missing_ok=True)
        remove_tree(self.path)

    def save(self) -> None:
        write_atomic(self._state_file, json.dumps(asdict(self.state)))

    def _clear_locks(self) -> None:
        """We hold the lease, so any git lock in here was left by a process that is dead."""
        for name in ("index.lock", "HEAD.lock"):
            Path(self.state.git_folder, name).unlink(missing_ok=True)

    def reset(self, commit: str) -> None:
        """Leaves exactly this commit, plus what the set-up made."""
        if not (self.registered and (self.path / ".git").is_file()):
            self._create(commit)
        self._clear_locks()
        git = self.git
        clean = ["clean", "-ffdxq", *(f"--exclude={_pattern(path)}" for path in self.state.kept)]
        checkout = ["checkout", "--quiet", "--force", "--detach", commit]
        if git.maybe(*checkout) is None or git.maybe(*clean) is None:  # Its last user left it beyond repair.
            self._create(commit)
            self.git(*checkout)

    def untracked(self) -> list[str]:
        """All that git does not track. A small folder is listed file by file, as agents may add to it."""
        entries = []
        for entry in self.git.paths("ls-files", "--others", "--directory"):
            inside = list(islice((self.path / entry).rglob("*"), _FEW_FILES))
            if 0 < len(inside) < _FEW_FILES and self.git.maybe("check-ignore", "--quiet", entry) is None:
                files = (item for item in inside if item.is_symlink() or not item.is_dir())
                entries += [str(file.relative_to(self.path)) for file in files]
            else:
                entries.append(entry)
        return entries

    def excludes(self) -> Path:
        """Writes the patterns of what is never committed, whatever .gitignore says."""
        file, private = self.path.with_suffix(".exclude"), [*self.state.kept, *self.state.copied]
        file.write_text("\n".join([self.repository.global_ignores, *_LITTER, *map(_pattern, private)]))
        return file

    def commit(self, parent: str, message: str) -> str:
        """The files as they stand, as one commit on `parent`; or `parent` itself if they are the same."""
        self._clear_locks()
        git, private = self.git, [*self.state.kept, *self.state.copied]
        options = ["-c", f"core.excludesFile={self.excludes()}", "-c", "core.safecrlf=false"]
        added = git.attempt(*options, "add", "--all")
        if added.returncode or "embedded git repository" in added.stderr:
            # Generators run `git init`, and git would then record a pointer instead of the files.
            git("read-tree", parent)
            for path in git(*options, "ls-files", "-z", "--others", "--exclude-standard").split("\0"):
                if path.endswith("/"):
                    remove_tree(self.path / path / ".git")
            git(*options, "add", "--all")
        if private and (forced := self._added_among(parent, private)):
            git.feed(forced, "update-index", "--force-remove", "--stdin")
        return self._commit_index(parent, message)

    def commit_only(self, parent: str, paths: Sequence[str], message: str) -> str:
        self.git.feed(paths, "update-index", "--add", "--remove", "--stdin")
        return self._commit_index(parent, message)

    def _commit_index(self, parent: str, message: str) -> str:
        tree = self.git("write-tree")
        unchanged = tree == self.repository.tree(parent)
        return parent if unchanged else self.repository.commit(tree, [parent], message)

    def _added_among(self, commit: str, paths: Sequence[str]) -> list[str]:
        added = self.git.paths("diff-index", "--cached", "--name-only", "--diff-filter=A", commit)
        folders = tuple(f"{path.rstrip('/')}/" for path in paths)
        return [path for path in added if f"{path}/".startswith(folders)]
