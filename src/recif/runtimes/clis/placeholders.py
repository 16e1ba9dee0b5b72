"""Removes the empty files that a CLI's sandbox leaves in the worktree, which would be committed."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path


class Placeholders:
    def __init__(self, worktree: Path, patterns: tuple[str, ...]) -> None:
        self._worktree, self._patterns = worktree, patterns
        self._before = self._matching()

    def _matching(self) -> set[Path]:
        return {path for pattern in self._patterns for path in self._worktree.glob(pattern)}

    def remove(self) -> None:
        for path in sorted(
            self._matching() - self._before, reverse=True
        ):  # A folder comes after what it holds.
            with suppress(OSError):
                if path.parent.is_symlink():
                    continue
                if path.is_dir():
                    path.rmdir()
                elif path.stat().st_size == 0:
                    path.unlink()
