"""Saves what a person left in an idle worktree: edited, new, staged, committed or stashed."""

from __future__ import annotations

from collections.abc import Sequence

from recif.core.errors import GitError
from recif.core.system.files import changed_since
from recif.workspace.checkout import Checkout
from recif.workspace.selection import SizeLimits, look_like_source, tool_folders

SALVAGED = "refs/recif/salvaged"
_MESSAGE = "Work saved from a worktree"


def _files_to_save(
    checkout: Checkout, suspects: Sequence[str], private: Sequence[str], since: int
) -> list[str]:
    """Every changed path, if any file was written since then; else none."""
    root, untracked = checkout.folder, checkout.untracked(private)
    recent = [path for path in (*suspects, *untracked) if changed_since(root / path, since)]
    if not recent:
        return []
    edited, new = checkout.edited(suspects), checkout.unignored(private)
    if nested := [path for path in new if path.endswith("/") and path in recent]:
        problem = f"{root / nested[0]} is a git repository of its own, which cannot be saved to a ref."
        raise GitError(problem, "Move it or delete it.")
    ignored = sorted(set(recent).intersection(untracked).difference(new))
    size = sum((root / path).lstat().st_size for path in ignored)
    if not since or len(ignored) > SizeLimits.files or size > SizeLimits.megabytes * 1e6:
        ignored = look_like_source(root, ignored)
    generated = tool_folders(root, [*new, *ignored])
    paths = [*edited, *(path for path in (*new, *ignored) if path not in generated and path[-1] != "/")]
    return paths if set(paths).intersection(recent) else []


def salvage(
    checkout: Checkout, base: str, suspects: Sequence[str], private: Sequence[str], since: int
) -> str | None:
    """Saves what has changed in a checkout of `base` after `since`, and gives the ref, if anything has.

    The ref's tree is the files as they stand. Its further parents are the commits, stashes and staged files.
    """
    repository, own = checkout.repository, checkout.private
    paths, staged = _files_to_save(checkout, suspects, private, since), own.staged_tree(since)
    commits = own.unsaved(own.commits_since(since), base)
    if not (paths or staged or commits):
        return None
    known = {repository.tree(base)}
    if not since:  # With no date to go by, what Récif's own commits hold is taken as saved.
        runs = ("--glob=refs/recif", "--branches=recif/*")
        known.update(repository.git("log", "--format=%T", "--max-count=5000", *runs).split())
    tree = checkout.tree_with(paths)
    if staged in (*known, tree):
        staged = None
    if tree in known and not (staged or commits):
        return None
    if staged or commits:
        own.export([*commits, *filter(None, [staged])], base)
    if staged:
        commits.append(repository.commit(staged, [base], "What was staged in a worktree"))
    ref = f"{SALVAGED}/{(commits or [tree])[-1][:6]}{tree[-6:]}"
    repository.commit(tree, [base, *commits], _MESSAGE, ref)
    return ref
