"""Writes a commit's files to a folder, and reads back what has changed there.

Git runs under the user's repository, with an index that is kept outside the folder. So the user's filters
and remotes work, new objects go straight to their store, and nothing in the folder's `.git` has a say.
"""

from __future__ import annotations

import filecmp
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.core.system.files import remove_tree
from recif.core.system.git import Git
from recif.workspace.private_repository import PrivateRepository
from recif.workspace.repository import Repository

SUBMODULE = "160000"
_ABSENT = "000000"
_FEW_CHANGES = 200
_SETTINGS = (
    "core.sparseCheckout=false",
    "core.ignoreStat=false",
    "core.untrackedCache=false",
    "index.sparse=false",
    "submodule.recurse=false",
)
# What running tests leaves behind in a project whose .gitignore does not say so.
_LITTER = """__pycache__/ *.py[co] .pytest_cache/ .mypy_cache/ .ruff_cache/ .hypothesis/ .coverage .tox/
*.egg-info/ .venv/ node_modules/ .DS_Store""".split()  # noqa: SIM905


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)


class Checkout:
    def __init__(self, repository: Repository, folder: Path, index: Path) -> None:
        self.repository, self.folder, self.index = repository, folder, index
        self.private = PrivateRepository(repository, folder / ".git")
        options = [f"--git-dir={repository.checkout_git_folder}", f"--work-tree={folder}"]
        options += [part for setting in _SETTINGS for part in ("-c", setting)]
        self.git = Git(folder, options, {"GIT_INDEX_FILE": str(index)})

    def _clear_lock(self) -> None:
        """The caller holds the folder's lease, so a lock was left by a process that is dead."""
        self.index.with_name(f"{self.index.name}.lock").unlink(missing_ok=True)

    def reset(self, commit: str, keep: Sequence[str] = (), suspects: Sequence[str] | None = None) -> None:
        """Leaves exactly this commit and the paths in `keep`, with a new private repository.

        A caller that has just listed the `suspects` spares git a second look at every file.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        self._clear_lock()
        entries = self._entries_to_change(commit) if self.index.exists() else None
        if entries is None or any(path.endswith(".gitattributes") for path in [*entries, *(suspects or ())]):
            self.index.unlink(missing_ok=True)  # Files that stay the same may have to be written another way.
            self.git("read-tree", "--reset", "-u", commit)
        elif suspects is None or len(entries) > _FEW_CHANGES:
            self.git("read-tree", "--reset", "-u", commit)
        else:
            self._update(entries, suspects)
        self.git("clean", "-ffdxq", *(f"--exclude={_pattern(path)}" for path in keep))
        self.private.create(commit, self.index)

    def _entries_to_change(self, commit: str) -> dict[str, str] | None:
        """The mode and object that each path needs for the index to match a commit. None if it is damaged."""
        listed = self.git.maybe("diff-index", "--cached", "--raw", "-z", "--ignore-submodules=none", commit)
        if listed is None:
            return None
        fields = listed.split("\0")[:-1]
        pairs = zip((details[1:].split() for details in fields[::2]), fields[1::2], strict=True)
        return {path: f"{mode} {name}" for (mode, _, name, *_), path in pairs}

    def _update(self, entries: Mapping[str, str], suspects: Sequence[str]) -> None:
        gone = {path for path, entry in entries.items() if entry.startswith(_ABSENT)}
        for path in filter(self.is_file, gone):
            (self.folder / path).unlink()
        if entries:
            lines = sorted(f"{entry}\t{path}" for path, entry in entries.items())  # Removals first.
            self.git.feed(lines, "update-index", "--replace", "--index-info")
        if wanted := sorted({*entries, *suspects} - gone):
            self.git.feed(wanted, "checkout-index", "--force", "--index", "--stdin")

    def compare_with(self, commit: str) -> None:
        """Makes a new index, for a folder whose own is missing or cannot be trusted. No file is touched."""
        self._clear_lock()
        self.index.unlink(missing_ok=True)
        self.git("read-tree", commit)
        self.git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")

    def suspects(self) -> list[str]:
        """Tracked files that are gone or may have changed, judged by their dates and sizes."""
        fields = self.git.paths("diff-files", "--raw", "--ignore-submodules=dirty")
        pairs = zip(fields[::2], fields[1::2], strict=True)
        return [path for details, path in pairs if details.split()[1] != SUBMODULE]

    def edited(self, paths: Sequence[str]) -> list[str]:
        """Those of these tracked files that differ from a fresh checkout.

        Git itself would also count an untouched file whose line ends or filter disagree with its blob.
        """
        if not any(map(self.is_file, paths)):
            return list(paths)
        with TemporaryDirectory(dir=self.index.parent, prefix=".compare") as fresh:
            present = "".join(f"{path}\0" for path in paths if self.is_file(path))
            self.git.attempt("checkout-index", "-z", f"--prefix={fresh}/", "--stdin", stdin=present)
            return [path for path in paths if not _same_file(self.folder / path, Path(fresh, path))]

    def is_file(self, path: str) -> bool:
        """Whether a file or a link is there, and not merely reachable through a linked folder."""
        file = self.folder / path
        return (file.is_symlink() or file.is_file()) and file.parent.resolve() == file.parent

    def _excludes(self, private: Sequence[str], more: str = "") -> Path:
        file = self.index.with_name(f"{self.index.name}.exclude")
        file.write_text("\n".join([more, *_LITTER, *map(_pattern, private)]), errors="surrogateescape")
        return file

    def untracked(self, private: Sequence[str] = ()) -> list[str]:
        """New files, ignored or not, less litter and `private`. A nested repository ends with a slash."""
        return self.git.paths("ls-files", "--others", f"--exclude-from={self._excludes(private)}")

    def unignored(self, private: Sequence[str] = ()) -> list[str]:
        """New files that `git add --all` would take, less litter and `private`."""
        git = self.git.using(
            "-c", f"core.excludesFile={self._excludes(private, self.repository.global_ignores)}"
        )
        found = git.paths("ls-files", "--others", "--exclude-standard")
        folders = tuple(f"{path.rstrip('/')}/" for path in private)
        return [path for path in found if not f"{path}/".startswith(folders)]

    def unnest(self, private: Sequence[str] = ()) -> list[str]:
        """Like `unignored`, once the repositories that generators make with `git init` are plain folders."""
        found = self.unignored(private)
        nested = [self.folder / path / ".git" for path in found if path.endswith("/")]
        for git_folder in nested:
            remove_tree(git_folder)
        return self.unnest(private) if nested else found

    def tree_with(self, paths: Sequence[str]) -> str:
        """The tree that was checked out, with these paths as they are now. The index stays as it is."""
        draft = self.index.with_name(f"{self.index.name}.draft")
        draft.with_name(f"{draft.name}.lock").unlink(missing_ok=True)
        shutil.copy2(self.index, draft)
        git, present = self.git.using(GIT_INDEX_FILE=str(draft)), set(filter(self.is_file, paths))
        if gone := [path for path in paths if path not in present]:
            git.feed(gone, "update-index", "--force-remove", "--stdin")
        if present:
            git.feed(sorted(present), "update-index", "--add", "--replace", "--stdin")
        tree = git("write-tree")
        draft.unlink()
        return tree

    def add_untracked(self, commit: str) -> None:
        """Writes the files that this commit adds to its parent, where nothing is in their way."""
        added = [change.path for change in self.repository.changes(f"{commit}^", commit)]
        places = {path: self.folder / path for path in added}
        free = [path for path, file in places.items() if not file.exists() and file.resolve() == file]
        self.repository.export(commit, free, self.folder)


def _same_file(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    if not (one.is_file() and other.is_file()) or (one.stat().st_mode ^ other.stat().st_mode) & 0o100:
        return False
    return filecmp.cmp(one, other, shallow=False)
