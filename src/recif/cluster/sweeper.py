"""Clears up after a worker that died, so that its agents do not go on spending where nobody counts it.

It is a process of its own, which waits for the end of its standard input: a pipe that the worker holds.
"""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recif.core.errors import GitError, RecifError
from recif.core.system.files import remove_tree
from recif.core.system.locks import is_locked, locked, try_lock
from recif.core.system.places import RUNS, state_home
from recif.core.system.processes import kill_marked
from recif.runtimes.folder import Progress, SessionFolder
from recif.workspace.pool import Pool
from recif.workspace.repository import Repository

TOKEN = "task.token"
"""In a session's folder: what Temporal knows its attempt by."""
_LOCK = "worker.lock"


@contextmanager
def swept_desk(repository: Repository, temporal: str) -> Iterator[Path]:
    """A folder for one worker's attempts. It is swept however the worker ends."""
    pool = Pool(repository)
    desk = state_home() / "workers" / pool.folder.name / os.urandom(6).hex()
    desk.parent.mkdir(parents=True, exist_ok=True)
    with locked(desk.parent / _LOCK):
        for other in filter(Path.is_dir, desk.parent.iterdir()):  # Left by a loss of power.
            if not is_locked(other / _LOCK):
                sweep(other, pool)
        desk.mkdir()
        lock = try_lock(desk / _LOCK)
    assert lock is not None
    command = [sys.executable, "-P", "-m", __name__, str(desk), str(repository.root), temporal]
    with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[lock], start_new_session=True):
        os.close(lock)
        yield desk


def sweep(desk: Path, pool: Pool) -> dict[bytes, Progress]:
    """Ends each attempt and keeps its work on a ref of the worker's clone. Gives what each session spent."""
    runs, spent = desk / RUNS, {}
    sessions = [SessionFolder(token.parent) for token in runs.glob(f"*/*/logs/*/*/{TOKEN}")]
    for session in sessions:
        session.stop.touch()
    for attempt in runs.glob("*/*"):
        kill_marked(str(attempt.relative_to(runs)))
    for session in sessions:
        if (ended := try_lock(session.supervisor_lock, timeout=30)) is not None:
            os.close(ended)
        if lease := pool.reclaim(lambda claim: claim.owner == str(session.path)):  # noqa: B023
            with lease, suppress(GitError):  # Then the claim stays, and with it the worktree.
                lease.salvage()
        last = session.result() or session.progress() or Progress()
        spent[(session.path / TOKEN).read_bytes()] = Progress(last.usage)
    remove_tree(desk)
    return spent


async def _report(spent: dict[bytes, Progress], temporal: str) -> None:
    """More exact than the last heartbeat, and sooner than its timeout. If this fails, they still serve."""
    # Imported late, since most sweepers only ever wait.
    from recif.core.config.cluster import ClusterSettings
    from recif.executors.temporal.messages import JobResult
    from recif.executors.temporal.server import Server

    with suppress(RecifError):
        server = await Server.connect(ClusterSettings(temporal=temporal))
        for token, progress in spent.items():
            receipt = JobResult("lost", progress=progress, problem="Its worker died.")
            with suppress(RecifError), server.explaining():
                attempt = server.client.get_async_activity_handle(task_token=token)
                await attempt.complete(receipt, rpc_timeout=server.patience)


def main(desk: str, clone: str, temporal: str) -> None:
    pool = Pool(Repository.find(Path(clone)))
    sys.stdin.read()
    if spent := sweep(Path(desk), pool):
        asyncio.run(_report(spent, temporal))


if __name__ == "__main__":
    main(*sys.argv[1:])
