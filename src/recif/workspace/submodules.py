"""Fills a worktree's submodules from the user's own copies, with no network."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from recif.core.errors import GitError
from recif.workspace.checkout import SUBMODULE, Checkout
from recif.workspace.repository import Repository


def _children(parent: Checkout, commit: str, source: Path) -> Iterator[tuple[Checkout, str]]:
    """Each submodule that is initialised in `source`, with its commit. The others stay empty."""
    if not (parent.folder / ".gitmodules").exists():
        return
    for entry in parent.git.paths("ls-tree", "-r", commit):
        details, _, path = entry.partition("\t")
        folder = parent.folder / path
        if details.startswith(SUBMODULE) and (source / path / ".git").exists() and folder.resolve() == folder:
            digest = hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
            index = parent.index.with_name(f"{parent.index.name}.{digest}")
            yield Checkout(Repository.find(source / path), folder, index), details.split()[2]


def fill(parent: Checkout, commit: str, source: Path | None = None) -> None:
    """Checks out each submodule. They come from the checkout at `source`: by default, the parent's own."""
    for child, pinned in _children(parent, commit, source or parent.repository.root):
        if not child.repository.resolve(pinned):
            path = child.folder.relative_to(parent.folder)
            problem = f"The submodule {path} is at commit {pinned[:12]}, which your copy of it does not have."
            raise GitError(problem, "Run: git submodule update --init --recursive")
        child.reset(pinned)
        fill(child, pinned)


def walk(parent: Checkout, commit: str) -> Iterator[tuple[Checkout, str]]:
    """Each submodule that has files here, at any depth, with its commit."""
    for child, pinned in _children(parent, commit, parent.repository.root):
        if child.folder.is_dir() and any(child.folder.iterdir()):
            if not child.index.exists():
                child.compare_with(pinned)
            yield child, pinned
            yield from walk(child, pinned)


def patches(parent: Checkout, commit: str) -> dict[str, str]:
    """What was changed inside each submodule, as a patch, by path."""
    found = {}
    for child, pinned in walk(parent, commit):
        if changed := [*child.edited(child.suspects()), *child.unnest()]:
            patch = child.git("diff-tree", "-r", "--binary", pinned, child.tree_with(changed))
            found[str(child.folder.relative_to(parent.folder))] = f"{patch}\n"
    return {path: patch for path, patch in found.items() if patch.strip()}
