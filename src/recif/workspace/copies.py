"""Finds the untracked files that every worktree needs, such as `.env`, and copies them in."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from recif.core.errors import PreflightError
from recif.core.system.files import read_text
from recif.core.system.places import OWN_FOLDER
from recif.workspace.repository import Repository

INCLUDE_FILE = ".worktreeinclude"


def _included(repository: Repository) -> list[str]:
    """The files that match a pattern of `.worktreeinclude` and that git ignores."""
    if not (file := repository.root / INCLUDE_FILE).is_file():
        return []
    patterns = [f"--exclude={line.rstrip()}" for line in read_text(file).splitlines() if line[:1] not in "#"]
    git = repository.git
    matching = git.paths("ls-files", "--others", "--ignored", *patterns) if patterns else []
    ignored = git.attempt("check-ignore", "-z", "--stdin", stdin="".join(f"{path}\0" for path in matching))
    return [path for path in ignored.stdout.split("\0")[:-1] if not path.startswith(f"{OWN_FOLDER}/")]


def find(repository: Repository, patterns: Sequence[str]) -> dict[str, Path]:
    """The source of each path that `copy` or `.worktreeinclude` names and that git does not track."""
    root = repository.root
    found = [str(path.relative_to(root)) for pattern in patterns for path in root.glob(pattern)]
    tracked = repository.git.paths("ls-files", "--", *found) if found else []
    return {path: root / path for path in (*found, *_included(repository)) if path not in tracked}


def unmatched(root: Path, patterns: Sequence[str]) -> list[str]:
    return [pattern for pattern in patterns if not any(root.glob(pattern))]


def copy(source: Path, target: Path, top: Path) -> None:
    """Copies a file or a folder to somewhere under `top`. Links are followed, and a dead one stays a link."""
    if not target.parent.resolve().is_relative_to(top) or target.is_symlink():
        return  # A committed link must not carry a private file out of the worktree.
    target.parent.mkdir(parents=True, exist_ok=True)
    loops = source.is_dir() and source.parent.resolve().is_relative_to(source.resolve())
    if source.is_dir() and not loops:
        target.mkdir(exist_ok=True)
        for inner in source.iterdir():
            copy(inner, target / inner.name, top)
    elif source.is_file() or source.is_symlink():
        try:
            shutil.copy2(source, target, follow_symlinks=source.is_file())
        except OSError as error:
            fix = f"Fix that, or take it out of `copy` or {INCLUDE_FILE}."
            raise PreflightError(
                f"{source} cannot be copied into a worktree: {error.strerror}.", fix
            ) from None
