"""One pooled worktree: resets it to a commit, and saves what was left in it."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path

from recif.core.errors import GitError
from recif.core.system.files import read_json, remove_tree, write_atomic
from recif.workspace import submodules
from recif.workspace.checkout import Checkout
from recif.workspace.private_repository import PrivateRepository
from recif.workspace.repository import Repository
from recif.workspace.salvage import salvage
from recif.workspace.selection import SizeLimits, select

_FEW_FILES = 100


@dataclass
class WorktreeState:
    project: str = ""
    commit: str = ""
    """What was last checked out."""
    setup: str = ""
    """A fingerprint of the set-up that was last completed here."""
    kept: list[str] = field(default_factory=list)
    """What that set-up made."""
    copied: list[str] = field(default_factory=list)
    git_folder: str = ""
    """Set if an earlier version made it, as a linked worktree of the user's repository."""


@dataclass(frozen=True)
class SavedWork:
    commit: str
    left_out: dict[str, str] = field(default_factory=dict)
    left_out_commit: str = ""
    set_aside_ref: str = ""
    """Holds the stashes and other branches that were left in the private repository."""


class Worktree:
    def __init__(self, repository: Repository, path: Path) -> None:
        self.repository, self.path = repository, path
        self.checkout = Checkout(repository, path, path.with_suffix(".index"))
        self._state_file, self._saved_stamp = path.with_suffix(".json"), path.with_suffix(".saved")
        self.state = WorktreeState(**read_json(self._state_file) or {})
        self._suspects: list[str] | None = None
        """The tracked files that may have changed, from `salvage` until the next `reset`."""
        if self.state.git_folder:
            self.checkout.private = PrivateRepository(repository, self._registration)

    @property
    def _registration(self) -> Path:
        """The user's repository's record of a linked worktree, wherever that repository is now."""
        return self.repository.git_folder / "worktrees" / Path(self.state.git_folder).name

    @property
    def is_linked(self) -> bool:
        link = self._registration / "gitdir"
        if not (self.state.git_folder and link.is_file()):
            return False
        return (link.parent / link.read_text().strip()).resolve().parent == self.path

    @property
    def private_paths(self) -> list[str]:
        return [*self.state.kept, *self.state.copied]

    def save_state(self) -> None:
        write_atomic(self._state_file, json.dumps(asdict(self.state)))

    def mark_saved(self) -> None:
        """Records that nothing here needs saving. Whatever is written later is taken for a person's edit."""
        with suppress(OSError):  # Without the stamp, more is saved than need be.
            self._saved_stamp.touch()

    @contextmanager
    def scratch(self) -> Iterator[None]:
        """For running a set-up or a check: whatever is written meanwhile need not be saved."""
        try:
            yield
        finally:
            self.mark_saved()

    def remove(self) -> None:
        if self.is_linked:
            remove_tree(self._registration)
        remove_tree(self.path)
        for file in self.path.parent.glob(f"{self.path.name}.*"):
            if file.name != f"{self.path.name}.lock":
                remove_tree(file)
        self.state = WorktreeState()
        self.checkout = Checkout(self.repository, self.path, self.checkout.index)

    def reset(self, commit: str) -> None:
        """Leaves exactly this commit, plus what the set-up made."""
        if self.state.git_folder or not self.state.commit:
            self.remove()
        if self.state.commit != commit:
            self.state.project, self.state.commit = str(self.repository.root), commit
            self.save_state()
        suspects, self._suspects = self._suspects, None
        try:
            self.checkout.reset(commit, self.state.kept, suspects)
        except (GitError, OSError):  # Its last user may have left it beyond repair.
            self.remove()
            self.state = WorktreeState(str(self.repository.root), commit)
            self.save_state()
            self.checkout.reset(commit)
        submodules.fill(self.checkout, commit)

    def untracked(self) -> list[str]:
        """All that git does not track. A small folder is listed file by file, as agents may add to it."""
        git, entries = self.checkout.git, []
        for entry in git.paths("ls-files", "--others", "--directory"):
            inside = list(islice((self.path / entry).rglob("*"), _FEW_FILES))
            if 0 < len(inside) < _FEW_FILES and git.maybe("check-ignore", "--quiet", entry) is None:
                files = (item for item in inside if item.is_symlink() or not item.is_dir())
                entries += [str(file.relative_to(self.path)) for file in files]
            else:
                entries.append(entry)
        return entries

    def save_work(self, parent: str, ref: str, message: str, limits: SizeLimits) -> SavedWork:
        """Puts what an agent changed on `ref`, as one commit on `parent`; or `parent` itself if nothing."""
        checkout, repository = self.checkout, self.repository
        if not checkout.index.exists():
            checkout.compare_with(parent)
        chosen, left_out_commit, set_aside_ref = select(checkout, parent, self.private_paths, limits), "", ""
        commit = self.commit_only(parent, chosen.work, message, ref)
        if commit == parent:
            repository.set_ref(ref, parent)
        if chosen.maybe_source:
            tree = checkout.tree_with([*chosen.work, *chosen.maybe_source])
            left_out_commit = repository.commit(tree, [commit], "Files that were left out", f"{ref}-left-out")
        if aside := checkout.private.unsaved(checkout.private.set_aside(), parent):
            checkout.private.export(aside, parent)
            set_aside_ref = f"{ref}-stash"
            repository.commit(repository.tree(aside[0]), aside, "Stashes and branches", set_aside_ref)
        return SavedWork(commit, chosen.left_out, left_out_commit, set_aside_ref)

    def commit_only(self, parent: str, paths: Sequence[str], message: str, ref: str = "") -> str:
        """A commit on `parent` with these paths as they are now; or `parent` itself if they are the same."""
        if not paths or (tree := self.checkout.tree_with(paths)) == self.repository.tree(parent):
            return parent
        return self.repository.commit(tree, [parent], message, ref)

    def salvage(self) -> list[str]:
        """Saves what was done here since `mark_saved`, and says where each part went."""
        if not self.path.is_dir():
            return []
        since = self._saved_stamp.stat().st_ctime_ns if self._saved_stamp.exists() else 0
        base = self.state.commit
        if base and self.checkout.index.exists():
            with suppress(GitError):  # Its commit may be gone from the repository.
                return self._salvage(base, since)
        base = self.repository.resolve(base or "HEAD") or self.repository.resolve("HEAD") or ""
        self.checkout.compare_with(base := base or self.repository.empty_commit())
        return self._salvage(base, since)

    def _salvage(self, base: str, since: int) -> list[str]:
        self._suspects = self.checkout.suspects()
        ref = salvage(self.checkout, base, self._suspects, self.private_paths, since)
        places = [ref] if ref else []
        for child, pinned in submodules.walk(self.checkout, base):
            if ref := salvage(child, pinned, child.suspects(), (), since):
                places.append(f"{ref} in the submodule {child.folder.relative_to(self.path)}")
        return places
