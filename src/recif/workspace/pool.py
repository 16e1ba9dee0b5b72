"""A repository's worktrees, kept outside it and lent out one user at a time."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from recif.core.system.files import read_json, write_atomic
from recif.core.system.locks import try_lock
from recif.workspace.repository import Repository
from recif.workspace.worktree import Worktree

Purpose = Literal["work", "check"]
"""Checks have worktrees of their own, so that no agent has touched what their set-up made."""


@dataclass(frozen=True)
class Claim:
    """Marks a worktree that may hold unsaved work. Unlike a lock, it outlives its process."""

    owner: str
    commit: str
    ref: str
    """Where the work belongs. Empty if it is not to be kept."""
    mark: str
    """Carried by the processes that work there."""


class Lease:
    def __init__(self, worktree: Worktree, lock: int) -> None:
        self.worktree, self.lock = worktree, lock
        self._claim_file = worktree.path.with_suffix(".claim")

    @property
    def claim(self) -> Claim | None:
        data = read_json(self._claim_file)
        return Claim(**data) if data else None

    def stake(self, claim: Claim) -> None:
        write_atomic(self._claim_file, json.dumps(asdict(claim)))

    def settle(self, message: str) -> str:
        """Saves the claimed work on its ref, gives up the claim, and returns the commit."""
        claim = self.claim
        assert claim
        commit = claim.commit
        if claim.ref and self.worktree.path.is_dir():
            commit = self.worktree.commit(claim.commit, message)
        if commit != claim.commit:
            self.worktree.repository.set_ref(claim.ref, commit)
        self.abandon()
        return commit

    def salvage(self) -> str | None:
        """Saves whatever is in a work folder and on no ref, even edits by hand, and gives the ref."""
        worktree, message = self.worktree, "Work saved from a worktree"
        if claim := self.claim:
            return claim.ref if self.settle(message) != claim.commit else None
        if not worktree.path.name.startswith("work") or not worktree.registered:
            return None
        saved = worktree.git("write-tree")
        commit = worktree.commit(worktree.git("rev-parse", "HEAD"), message)
        if worktree.repository.tree(commit) == saved:
            return None
        worktree.repository.set_ref(ref := f"refs/recif/salvaged/{commit[:12]}", commit)
        return ref

    def abandon(self) -> None:
        self._claim_file.unlink()

    def __enter__(self) -> Lease:
        return self

    def __exit__(self, *_: object) -> None:
        fcntl.flock(self.lock, fcntl.LOCK_UN)  # Closing is not enough if a command left a daemon holding it.
        os.close(self.lock)


class Pool:
    def __init__(self, repository: Repository, home: Path) -> None:
        self.repository = repository
        digest = hashlib.sha256(os.fsencode(repository.root)).hexdigest()[:10]
        self.folder = home.resolve() / "worktrees" / f"{repository.root.name[:40].replace(':', '-')}-{digest}"

    def _try(self, path: Path, timeout: float = 0) -> Lease | None:
        lock = try_lock(path.with_suffix(".lock"), timeout)
        return None if lock is None else Lease(Worktree(self.repository, path), lock)

    def lease(self, purpose: Purpose) -> Lease:
        self.folder.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            if lease := self._try(self.folder / f"{purpose}-{number}"):
                if not lease.claim:
                    break
                lease.__exit__()
        assert lease
        return lease

    def reclaim(self, owner: str) -> Lease | None:
        for file in self.folder.glob("*.claim"):
            if (read_json(file) or {}).get("owner") == owner:
                return self._try(file.with_suffix(""), timeout=60)
        return None

    def idle(self) -> Iterator[Lease]:
        """Each worktree that no process is using, leased for one turn of the loop."""
        for path in sorted(self.folder.glob("*-*")):
            if path.is_dir() and (lease := self._try(path)):
                with lease:
                    yield lease

    def remove_idle(self) -> None:
        for lease in self.idle():
            if not lease.claim:
                lease.worktree.remove()
