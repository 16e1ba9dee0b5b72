"""Frees the disk that worktrees and transcripts take. Journals, reports, branches and refs always stay."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from recif.app.options import StrPath
from recif.app.project import Project, refuse_agents, state_of
from recif.core.errors import GitError, InputError
from recif.core.formats.text import headline
from recif.core.system.files import remove_tree
from recif.core.system.locks import is_locked
from recif.core.system.places import RUNS
from recif.core.system.processes import kill_marked
from recif.kernel.folder import RunFolder
from recif.runtimes.folder import SessionFolder
from recif.workspace.pool import Claim, Lease, Pool


@dataclass(frozen=True)
class CleanedItem:
    what: str
    path: str
    bytes: int
    removed: bool
    """In a dry run, whether it would be."""
    note: str = ""


def _size(folder: Path) -> int:
    total = 0
    for place, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(place, name)).st_size
    return total


def _session_of(claim: Claim, project: Project) -> SessionFolder:
    """The project may have been moved since the claim was made."""
    here = project.root / RUNS / claim.owner.rpartition(f"/{RUNS}/")[2]
    return SessionFolder(Path(claim.owner) if Path(claim.owner).exists() else here)


def _can_go_on(project: Project, claim: Claim) -> bool:
    folder = RunFolder(project.root, claim.mark.partition("/")[0])
    return folder.journal.exists() and not folder.cancel.exists() and bool(_reason_to_keep(folder, 0))


def _worktree(lease: Lease, project: Project, dry_run: bool) -> CleanedItem:
    worktree, claim = lease.worktree, lease.claim
    path, size = str(worktree.path), _size(worktree.path)
    if claim and is_locked(_session_of(claim, project).supervisor_lock):
        return CleanedItem("worktree", path, size, False, "an agent is still working in it")
    if claim and worktree.path.name.startswith("takeover") and _can_go_on(project, claim):
        return CleanedItem("worktree", path, size, False, "you have taken an agent over in it")
    if dry_run:
        return CleanedItem("worktree", path, size, True, "its work would be saved first" if claim else "")
    if claim and claim.mark:
        kill_marked(claim.mark)  # Its agent may have outlived its supervisor.
    try:
        refs = " and ".join(lease.salvage())
    except GitError as error:
        note = f"its work could not be saved: {headline(error.problem, 300)} {error.fix}"
        return CleanedItem("worktree", path, size, False, note)
    if claim:
        with suppress(OSError):
            _session_of(claim, project).collected.touch()
    worktree.remove()
    return CleanedItem("worktree", path, size, True, f"its unsaved work is now on {refs}" if refs else "")


def _reason_to_keep(folder: RunFolder, days: float) -> str:
    try:
        ended = None if folder.live else state_of(folder).ended
    except InputError:
        return "its journal cannot be read"
    if not (ended and ended.final):
        return "the run can still go on"
    return "it is recent" if time.time() - ended.at < days * 86400 else ""


def _transcripts(folder: RunFolder, days: float, dry_run: bool) -> Iterator[CleanedItem]:
    if not (logs := folder.path / "logs").exists():
        return
    kept = _reason_to_keep(folder, days)
    yield CleanedItem(f"transcripts of {folder.run}", str(logs), _size(logs), not kept, kept)
    if not kept and not dry_run:
        remove_tree(logs)
        remove_tree(folder.private)


def clean(
    *, dry_run: bool = False, older_than: float = 0, project_dir: StrPath | None = None
) -> list[CleanedItem]:
    """`older_than` is in days, and spares the transcripts of runs that ended since."""
    refuse_agents()
    project = Project.find(project_dir)
    items = [_worktree(lease, project, dry_run) for lease in Pool(project.repository).idle()]
    return items + [
        item for folder in RunFolder.all(project.root) for item in _transcripts(folder, older_than, dry_run)
    ]
