"""Where an agent may write."""

from __future__ import annotations

import os
from fnmatch import fnmatchcase
from pathlib import Path

from recif.core.session import ALLOW_WRITES, Denial, Permissions

ALLOW_BUILD_FILES = '[runtimes.gemini] build_files = "shell"'


def resolved(path: str, folder: str) -> Path:
    """The place that a path really names, past `..` and symbolic links."""
    return Path(os.path.realpath(os.path.join(folder, path)))


def is_inside(path: str, worktree: str) -> bool:
    return resolved(path, worktree).is_relative_to(os.path.realpath(worktree))


def write_refusal(path: str, permissions: Permissions, worktree: str) -> Denial | None:
    """Why this file, absolute or relative to the worktree, may not be written."""
    action = f"write {path}"
    if not permissions.writes:
        return Denial(action, "This role is read-only.", ALLOW_WRITES)
    if not is_inside(path, worktree):
        return Denial(action, f"{path} is outside the worktree. Use a path inside it.")
    parts = resolved(path, worktree).relative_to(os.path.realpath(worktree)).parts
    if parts and parts[0].lower() == ".git":
        return Denial(action, "Git's own files are off limits. Récif commits the work for you.")
    if parts and any(fnmatchcase(parts[-1], pattern) for pattern in permissions.locked_files):
        return Denial(action, "Build files may not be changed in this run.", ALLOW_BUILD_FILES)
    return None
