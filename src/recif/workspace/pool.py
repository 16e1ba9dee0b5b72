"""A repository's worktrees, kept outside it and lent out one user at a time."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from recif.core.errors import GitError, PreflightError
from recif.core.system.files import read_json, write_atomic
from recif.core.system.locks import try_lock
from recif.core.system.places import state_home, worktrees_home
from recif.workspace.repository import Repository
from recif.workspace.selection import SizeLimits
from recif.workspace.worktree import SavedWork, Worktree

Purpose = Literal["work", "check", "takeover"]
"""Checks have worktrees of their own, so that no agent has touched what their set-up made."""


@dataclass(frozen=True)
class Claim:
    """Marks a worktree that may hold unsaved work. Unlike a lock, it outlives its process."""

    owner: str
    """The session's folder, where the project was at the time."""
    commit: str
    ref: str
    """Where the work belongs. Empty if it is not to be kept."""
    mark: str
    """Names the session, and is carried by the processes that work there."""


class Lease:
    def __init__(self, worktree: Worktree, lock: int) -> None:
        self.worktree, self.lock = worktree, lock
        self._claim_file = worktree.path.with_suffix(".claim")

    @property
    def claim(self) -> Claim | None:
        data = read_json(self._claim_file)
        return Claim(**data) if data else None

    @property
    def deleted(self) -> bool:
        """Whether the pool was deleted under the lease. A folder of the same name may be another's by now."""
        try:
            return not os.path.samestat(os.fstat(self.lock), self.worktree.path.with_suffix(".lock").stat())
        except FileNotFoundError:
            return True

    @property
    def intact(self) -> bool:
        return not self.deleted and self.worktree.path.is_dir()

    def stake(self, claim: Claim) -> None:
        write_atomic(self._claim_file, json.dumps(asdict(claim)))

    def settle(self, message: str, limits: SizeLimits) -> SavedWork | None:
        """Saves the claimed work on its ref. None if the worktree is gone. The claim stays."""
        if not (self.intact and (claim := self.claim)):
            return None
        return self.worktree.save_work(claim.commit, claim.ref, message, limits) if claim.ref else None

    def release(self) -> None:
        """Gives up the claim, now that nothing in the worktree needs saving."""
        if not self.deleted:
            self.worktree.mark_saved()
            self._claim_file.unlink(missing_ok=True)

    def salvage(self) -> list[str]:
        """Saves whatever is in the worktree and on no ref, be it an agent's or a person's. Gives the refs."""
        claim = self.claim
        if claim and (saved := self.settle("Work saved from a worktree", SizeLimits())):
            refs = [claim.ref] * (saved.commit != claim.commit) + [saved.set_aside_ref]
            refs.append(saved.left_out_commit and f"{claim.ref}-left-out")
        else:
            refs = self.worktree.salvage()
        self.release()
        return list(filter(None, refs))

    def close(self) -> None:
        fcntl.flock(self.lock, fcntl.LOCK_UN)  # Closing is not enough if a command left a daemon holding it.
        os.close(self.lock)

    def __enter__(self) -> Lease:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _homes() -> list[Path]:
    """Where pools are, and where earlier versions put them."""
    return list(dict.fromkeys([worktrees_home(), state_home().resolve() / "worktrees"]))


class Pool:
    def __init__(self, repository: Repository, warn: Callable[[str], None] = lambda _: None) -> None:
        self.repository, self._warn = repository, warn
        self._digest = hashlib.sha256(os.fsencode(repository.root)).hexdigest()[:10]
        name = repository.root.name[:40].replace(":", "-").lstrip(".")
        self.folder = worktrees_home() / f"{name}-{self._digest}"

    def _try(self, path: Path, timeout: float = 0) -> Lease | None:
        lock = try_lock(path.with_suffix(".lock"), timeout)
        return None if lock is None else Lease(Worktree(self.repository, path), lock)

    def lease(self, purpose: Purpose) -> Lease:
        """A worktree that may be reset: whatever a person left in it has been saved."""
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        if self.folder.parent.stat().st_uid != os.getuid() and not os.environ.get("RECIF_HOME"):
            raise PreflightError(f"{self.folder.parent} belongs to another user.", "Set RECIF_HOME.")
        self.folder.mkdir(exist_ok=True)
        for number in count(1):
            if lease := self._try(self.folder / f"{purpose}-{number}"):
                try:
                    if not lease.claim and self._save_edits(lease.worktree):
                        break
                except BaseException:
                    lease.close()
                    raise
                lease.close()
        assert lease
        return lease

    def _save_edits(self, worktree: Worktree) -> bool:
        try:
            refs = worktree.salvage()
        except GitError as error:
            self._warn(f"{worktree.path} was left alone, since changes in it could not be saved. {error}")
            return False
        if refs:
            self._warn(f"Changes found in {worktree.path} were saved on {' and '.join(refs)}.")
        return True

    def claimed(self, wanted: Callable[[Claim], bool]) -> tuple[Worktree, Claim] | None:
        """Finds the worktree that has such a claim. It is in another pool if the project has been moved."""
        for file in (file for home in _homes() for file in home.glob("*/*.claim")):
            if (data := read_json(file)) and wanted(claim := Claim(**data)):
                return Worktree(self.repository, file.with_suffix("")), claim
        return None

    def reclaim(self, wanted: Callable[[Claim], bool]) -> Lease | None:
        found = self.claimed(wanted)
        return self._try(found[0].path, timeout=60) if found else None

    def _is_ours(self, path: Path) -> bool:
        if path.parent.name.endswith(f"-{self._digest}"):
            return True
        worktree = Worktree(self.repository, path)
        state = worktree.state
        if state.git_folder:
            return worktree.is_linked and not Path(state.git_folder).exists()
        moved = bool(state.project) and not Path(state.project).exists()
        return moved and self.repository.resolve(state.commit) is not None

    def idle(self) -> Iterator[Lease]:
        """Each worktree that no process is using, leased for one turn of the loop.

        It includes those from before the project was moved, and those of earlier versions.
        """
        for path in sorted(path for home in _homes() for path in home.glob("*/[ctw]*-*")):
            if path.is_dir() and not path.suffix and self._is_ours(path) and (lease := self._try(path)):
                with lease:
                    yield lease

    def remove_idle(self) -> None:
        """Removes the worktrees of a pool that no session has used."""
        for lease in self.idle():
            if not lease.claim and lease.worktree.path.parent == self.folder:
                lease.worktree.remove()
