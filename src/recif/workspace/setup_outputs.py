"""Records what a set-up made in a worktree, so that what a check then does to it can be undone."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from recif.core.formats.manifests import LOCK_FILES
from recif.core.system.files import remove_tree

FOLDER = "folder"
_DEPENDENCIES = re.compile(
    r"(^|/)(node_modules(/?$|/(?!\.(?!bin\b|pnpm\b|store\b)))"
    r"|(\.?venv|vendor|deps|\.yarn|\.bundle|Pods|[^/]*\.egg-info)(/|$)"
    rf"|(\.pnp\.[\w.]+|{'|'.join(map(re.escape, LOCK_FILES))})$)"
)
"""Where package managers install. Generators write to the hidden folders of node_modules."""
_SELF_CHECKING = re.compile(
    r"/site-packages/(.*/)?__pycache__$|venv/\.lock$"
    r"|node_modules/\.(package-lock\.json|yarn-integrity|yarn-state\.yml|modules\.yaml|pnpm-workspace-state.*)$"
    r"|(^|/)target/(\.rustc_info\.json|CACHEDIR\.TAG"
    r"|([^/]+/)?(debug|release)/(deps|build|incremental|\.fingerprint|\.cargo-lock))$"
)
"""Caches that their own tool checks against the source, and that would be slow to make again."""


def _walk(root: Path, path: str) -> Iterator[tuple[str, str]]:
    if _SELF_CHECKING.search(path):
        return
    place = f"{root}/{path}"
    try:
        status = os.lstat(place)
        names = os.listdir(place) if status.st_mode & 0o170000 == 0o040000 else None
    except OSError:
        return
    yield path, FOLDER if names is not None else f"{status.st_size} {status.st_mtime_ns} {status.st_mode}"
    for name in names or ():
        yield from _walk(root, f"{path}/{name}")


def snapshot(root: Path, kept: Sequence[str]) -> dict[str, str]:
    """The size, date and mode of everything at or under these paths."""
    return dict(entry for path in kept for entry in _walk(root, path.rstrip("/")))


def built(made: Mapping[str, str]) -> list[str]:
    """What was made from the project's own files, as opposed to the dependencies that were installed."""
    environments = tuple(path.removesuffix("pyvenv.cfg") for path in made if path.endswith("/pyvenv.cfg"))
    return [path for path in made if not (_DEPENDENCIES.search(path) or f"{path}/".startswith(environments))]


def remove(root: Path, paths: Sequence[str], made: Mapping[str, str]) -> None:
    """Removes these files, and those of these folders that it leaves empty."""
    for path in sorted(paths, reverse=True):
        if made[path] != FOLDER or ((root / path).is_dir() and not any((root / path).iterdir())):
            remove_tree(root / path)


def undo_additions(root: Path, kept: Sequence[str], made: Mapping[str, str]) -> list[str]:
    """Removes what was added since the snapshot `made`, and gives the paths that were changed or deleted."""
    now = snapshot(root, kept)
    remove(root, [path for path in now if path not in made], now)
    return [path for path, stamp in made.items() if now.get(path) != stamp]
