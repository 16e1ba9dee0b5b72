"""A project's instructions for agents: AGENTS.md, CLAUDE.md or GEMINI.md, whichever runtime reads them."""

from __future__ import annotations

import re
from collections.abc import Collection
from pathlib import Path

from recif.core.system.files import decode

_COMMON = "AGENTS.md"
_VENDORS = {
    "claude": ("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md"),
    "codex": ("AGENTS.override.md",),
    "gemini": ("GEMINI.md",),
}
_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")
_FILE_LIMIT = 64_000


def _matching(root: Path, *patterns: str) -> list[Path]:
    return [path for pattern in patterns for path in sorted(root.glob(pattern))]


def project_notes(worktree: Path, vendor: str, loaded: Collection[str] = ()) -> dict[str, str]:
    """AGENTS.md and this vendor's files, or else the other vendors', with the files that they `@import`.

    Those in `loaded` are left out. Nothing outside the worktree is read, through an import or a link.
    """
    root = worktree.resolve()
    others = [pattern for patterns in _VENDORS.values() for pattern in patterns]
    pending = _matching(root, _COMMON, *_VENDORS.get(vendor, ())) or _matching(root, *others)
    notes: dict[str, str] = {}
    while pending:
        try:
            path = pending.pop(0).resolve()
            name = path.relative_to(root).as_posix()
            text = decode(path.read_bytes()) if path.is_file() and name not in loaded else None
        except (OSError, ValueError, RuntimeError):
            continue
        if (text := (text or "").strip()[:_FILE_LIMIT]) and text not in notes.values():
            notes[name] = text
            pending += [path.parent / imported for imported in _IMPORT.findall(text)]
    return notes
