"""Runs checks, each at most once on a tree."""

from __future__ import annotations

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from recif.core.brief import Check
from recif.core.config.roles import WORKER
from recif.core.config.schema import Config
from recif.core.events import CheckRan
from recif.core.system.commands import Finished, Stopped
from recif.core.system.threads import in_thread
from recif.kernel.executor import CommandJob

if TYPE_CHECKING:
    from recif.kernel.engine import Engine

Execute = Callable[[CommandJob], Awaitable[tuple[Finished, str]]]


async def run_check(
    execute: Execute, check: Check, commit: str, config: Config, retry: bool = True
) -> CheckRan:
    """Runs a check on a commit, and again if it fails, to tell a flaky one."""
    # A check that a model wrote may do no more than a worker may.
    confined = config.permissions(config.role(WORKER)) if check.origin == "model" else None
    job = CommandJob(check.command, commit, check.folder, config.check_timeout, confined)
    first = done = (await execute(job))[0]
    for _ in range(config.check_retries if retry else 0):
        if done.exit_code not in (0, None):
            done = (await execute(job))[0]
    return CheckRan(
        check=check,
        commit=commit,
        exit_code=done.exit_code,
        output=done.output,
        seconds=done.seconds,
        flaky=done.exit_code == 0 != first.exit_code,
    )


class Checks:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._slots = asyncio.Semaphore(1 if engine.config.serial_checks else engine.limits.jobs)
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, agent: str, check: Check, commit: str, *, retry: bool = True) -> CheckRan:
        tree = await in_thread(self._engine.repository.tree, commit)
        identity = f"{check.folder}\0{check.command}".encode(errors="replace")
        key = f"check:{tree}:{hashlib.sha256(identity).hexdigest()[:16]}"
        async with self._turns[key]:
            ran = await self._engine.journal.step(
                key, CheckRan, lambda: self._try(agent, check, commit, retry)
            )
        self._turns.pop(key, None)  # From now on the journal answers at once.
        return ran.model_copy(update={"check": check})

    async def _try(self, agent: str, check: Check, commit: str, retry: bool) -> CheckRan:
        ran = await run_check(self.command, check, commit, self._engine.config, retry)
        return ran.model_copy(update={"agent": agent})

    async def command(self, job: CommandJob) -> tuple[Finished, str]:
        async with self._slots:
            self._engine.raise_if_halted()
            try:
                return await self._engine.executor.command(job)
            except Stopped:
                self._engine.raise_if_halted()
                raise
