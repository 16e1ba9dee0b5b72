"""Runs checks, each at most once on a tree."""

from __future__ import annotations

import asyncio
import hashlib
from collections import defaultdict
from typing import TYPE_CHECKING

from recif.core.brief import Check
from recif.core.config.roles import WORKER
from recif.core.config.schema import Config
from recif.core.events import CheckRan
from recif.core.system.commands import Finished, Stopped
from recif.core.system.threads import in_thread
from recif.kernel.executor import CommandJob

if TYPE_CHECKING:
    from recif.kernel.run import Run


def job_for(check: Check, commit: str, config: Config) -> CommandJob:
    """A check that a model wrote may do no more than a worker may."""
    confined = config.permissions(config.role(WORKER)) if check.origin == "model" else None
    return CommandJob(check.command, commit, check.folder, config.check_timeout, confined)


class Checks:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._slots = asyncio.Semaphore(1 if run.config.serial_checks else run.limits.jobs)
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, agent: str, check: Check, commit: str, *, retry: bool = True) -> CheckRan:
        tree = await in_thread(self._run.repository.tree, commit)
        identity = f"{check.folder}\0{check.command}".encode(errors="replace")
        key = f"check:{tree}:{hashlib.sha256(identity).hexdigest()[:16]}"
        async with self._turns[key]:
            ran = await self._run.journal.step(key, CheckRan, lambda: self._try(agent, check, commit, retry))
        self._turns.pop(key, None)  # From now on the journal answers at once.
        return ran.model_copy(update={"check": check})

    async def _try(self, agent: str, check: Check, commit: str, retry: bool) -> CheckRan:
        config = self._run.config
        job = job_for(check, commit, config)
        first = done = (await self.command(job))[0]
        for _ in range(config.check_retries if retry else 0):
            if done.exit_code not in (0, None):
                done = (await self.command(job))[0]
        return CheckRan(
            agent=agent,
            check=check,
            commit=commit,
            exit_code=done.exit_code,
            output=done.output,
            seconds=done.seconds,
            flaky=done.exit_code == 0 != first.exit_code,
        )

    async def command(self, job: CommandJob) -> tuple[Finished, str]:
        async with self._slots:
            self._run.raise_if_halted()
            try:
                return await self._run.executor.command(job)
            except Stopped:
                self._run.raise_if_halted()
                raise
