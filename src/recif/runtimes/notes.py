"""Collects the instruction files that an agent is given: AGENTS.md, CLAUDE.md, GEMINI.md and their kin."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from recif.core.formats import globs
from recif.core.session import SessionSpec
from recif.core.system.files import decode
from recif.core.system.git import Git

_COMMON, _OVERRIDE = "AGENTS.md", "AGENTS.override.md"
_VENDORS = {
    "claude": ("CLAUDE.md", ".claude/CLAUDE.md", ".claude/rules/**/*.md", "CLAUDE.local.md"),
    "codex": (_OVERRIDE,),
    "gemini": ("GEMINI.md",),
}
_IMPORT = re.compile(r"(?<!\S)@(~?[\w./-]*\w)")
_FILE_LIMIT = 64_000


@dataclass(frozen=True)
class Notes:
    """Texts by the name of their file, the most general first."""

    shared: dict[str, str]
    """The same for every agent of a run, so they can go in the cached system prompt."""
    task: dict[str, str]
    """Those of the folders where this agent owns paths."""


def collect_notes(
    spec: SessionSpec,
    vendor: str,
    *,
    global_files: Iterable[Path] = (),
    more_names: Sequence[str] = (),
    loaded: Iterable[str] = (),
) -> Notes:
    """The user's global files, then each folder's from the top down to the run's folder and the owned paths.

    `more_names` are file names that the user's CLI is set to read. `loaded` are the patterns of those that
    it sends by itself, which are left out.
    """
    reader = _Reader(spec, vendor, more_names)
    reader.read(path for pattern in loaded for path in reader.worktree.glob(pattern))
    started = _lineage([Path(spec.folder)])
    shared = reader.read(global_files) | reader.read_folders(started)
    task = reader.read_folders(_lineage(_owned_folders(spec)))
    size = 0
    for name, text in task.items():
        if (size := size + len(text)) > _FILE_LIMIT:  # A task may own hundreds of folders.
            task[name] = "Read this file before you work in its folder."
    return Notes(shared, task)


def _tracked(root: Path, *paths: str) -> list[str]:
    return (Git(root, ["--literal-pathspecs"]).maybe("ls-files", "-z", "--", *paths) or "").split("\0")[:-1]


def _owned_folders(spec: SessionSpec) -> set[Path]:
    if not spec.owns:
        return set()
    # The fixed start of a pattern also leads to where files that do not exist yet will be.
    fixed = [
        re.split(r"[^/]*[*?]", globs.anchored(pattern))[0] for pattern in spec.owns if pattern[:1] != "!"
    ]
    owned = globs.all_owned(spec.owns, _tracked(Path(spec.worktree)))
    return {Path(start.strip("/")) for start in fixed} | {Path(path).parent for path in owned}


def _lineage(folders: Iterable[Path]) -> list[Path]:
    """These folders and all above them, each after its parents."""
    return sorted(
        {above for folder in folders if ".." not in folder.parts for above in (folder, *folder.parents)}
    )


class _Reader:
    """Reads each text once, with its `@imports`.

    A file of the repository cannot reach outside it, by an import or a link. One of the user's own can.
    """

    def __init__(self, spec: SessionSpec, vendor: str, more_names: Sequence[str]) -> None:
        self.worktree = Path(spec.worktree).resolve()
        self._checkout = Path(spec.checkout or spec.worktree).resolve()
        self._own = list(dict.fromkeys([_COMMON, *_VENDORS.get(vendor, ()), *more_names]))
        self._seen: set[str] = set()

    def read_folders(self, folders: list[Path]) -> dict[str, str]:
        """In each, this vendor's files or, where it has none, the other vendors'."""
        others = [pattern for patterns in _VENDORS.values() for pattern in patterns]
        files = []
        for folder in folders:
            found = self._find(folder, self._own) or self._find(folder, others)
            overridden = any(path.name == _OVERRIDE for path in found)
            files += [path for path in found if not (overridden and path.name == _COMMON)]
        return self.read(files)

    def _find(self, folder: Path, patterns: list[str]) -> list[Path]:
        """The files in the worktree, and those that the user keeps out of git."""
        found = []
        for pattern in patterns:
            here, theirs = (
                {str(path.relative_to(root)) for path in (root / folder).glob(pattern)}
                for root in (self.worktree, self._checkout)
            )
            local = theirs - here
            local -= set(_tracked(self._checkout, *local) if local else ())
            found += [
                (self._checkout if name in local else self.worktree) / name for name in sorted(here | local)
            ]
        return found

    def read(self, files: Iterable[Path]) -> dict[str, str]:
        notes = {}
        pending = [(path, not path.is_relative_to(self.worktree)) for path in files]
        while pending:
            path, is_users = pending.pop(0)
            try:
                real = path.resolve()
                readable = real.is_file() and (is_users or real.is_relative_to(self.worktree))
                text = (decode(real.read_bytes()) if readable else None) or ""
            except (OSError, ValueError, RuntimeError):
                continue
            if (text := text.strip()[:_FILE_LIMIT]) and text not in self._seen:
                self._seen.add(text)
                notes[self._name(real)] = text
                pending[:0] = [self._imported(real, target, is_users) for target in _IMPORT.findall(text)]
        return notes

    def _imported(self, importer: Path, target: str, is_users: bool) -> tuple[Path, bool]:
        path = importer.parent / re.sub("^~(?=/)", lambda _: str(Path.home()), target)
        if is_users and path.is_relative_to(self._checkout):
            twin = self.worktree / path.relative_to(self._checkout)
            return (twin, False) if twin.exists() else (path, True)
        return path, is_users

    def _name(self, path: Path) -> str:
        for root, prefix in ((self.worktree, ""), (self._checkout, ""), (Path.home().resolve(), "~/")):
            if path.is_relative_to(root):
                return prefix + path.relative_to(root).as_posix()
        return str(path)
