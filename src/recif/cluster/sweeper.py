"""Clears up after a worker that died, so that its agents do not go on spending where nobody counts it.

It is a process of its own, which waits for the end of its standard input: a pipe that the worker holds.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recif.core.errors import GitError
from recif.core.locks import is_locked, locked, try_lock
from recif.core.places import state_home
from recif.core.processes import kill_marked
from recif.runtimes.folder import SessionFolder
from recif.workspace.pool import Pool
from recif.workspace.repository import OWN_FOLDER, Repository
from recif.workspace.worktree import remove_tree

_LOCK = "worker.lock"


@contextmanager
def swept_desk(repository: Repository) -> Iterator[Path]:
    """A folder for one worker's attempts. It is swept however the worker ends."""
    pool = Pool(repository, state_home())
    desk = state_home() / "workers" / pool.folder.name / os.urandom(6).hex()
    desk.parent.mkdir(parents=True, exist_ok=True)
    with locked(desk.parent / _LOCK):
        for other in filter(Path.is_dir, desk.parent.iterdir()):  # Left by a loss of power.
            if not is_locked(other / _LOCK):
                sweep(other, pool)
        desk.mkdir()
        lock = try_lock(desk / _LOCK)
    assert lock is not None
    command = [sys.executable, "-P", "-m", __name__, str(desk), str(repository.root)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[lock], start_new_session=True):
        os.close(lock)
        yield desk


def sweep(desk: Path, pool: Pool) -> None:
    """Ends the processes of each attempt, and keeps its work on a ref of the worker's clone."""
    runs = desk / OWN_FOLDER / "runs"
    sessions = [SessionFolder(path) for path in runs.glob("*/*/logs/*/*")]
    for session in sessions:
        session.stop.touch()
    for attempt in runs.glob("*/*"):
        kill_marked(str(attempt.relative_to(runs)))
    for session in sessions:
        if (ended := try_lock(session.supervisor_lock, patience=30)) is not None:
            os.close(ended)
        if lease := pool.reclaim(str(session.path)):
            with lease, suppress(GitError):  # Then the claim stays, and with it the worktree.
                lease.salvage()
    remove_tree(desk)


if __name__ == "__main__":
    own_pool = Pool(Repository.find(Path(sys.argv[2])), state_home())
    sys.stdin.read()
    sweep(Path(sys.argv[1]), own_pool)
