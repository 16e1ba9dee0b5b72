"""Runs checks, each at most once on a tree."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from recif.core.brief import Check
from recif.core.config.roles import WORKER
from recif.core.config.schema import Config
from recif.core.events import CheckRan
from recif.core.formats import globs
from recif.core.formats.text import digest
from recif.core.results import SuiteReport
from recif.core.system.commands import Finished, Stopped
from recif.core.system.threads import in_thread
from recif.kernel.executor import CommandJob
from recif.testing.changes import compare, failing

if TYPE_CHECKING:
    from recif.kernel.engine import Engine

Execute = Callable[[CommandJob], Awaitable[tuple[Finished, str]]]
Retry = Callable[[SuiteReport], bool]
"""Whether a failure with these results is worth another run."""


async def run_check(
    execute: Execute, check: Check, commit: str, config: Config, retry: Retry, only: Sequence[str] = ()
) -> tuple[CheckRan, SuiteReport]:
    """Runs a check on a commit, and again if it fails, to tell a flaky one."""
    # A check that a model wrote may do no more than a worker may.
    confined = config.permissions(config.role(WORKER)) if check.origin == "model" else None
    job = CommandJob(
        check.command,
        commit,
        check.folder,
        config.check_timeout,
        confined,
        recorded=True,
        junit=config.junit,
        only=[*only],
    )
    for tries in range(1 + config.check_retries):  # noqa: B007
        done = (await execute(job))[0]
        report = await in_thread(SuiteReport.loads, done.results) if done.results else SuiteReport()
        if done.exit_code in (0, None) or not retry(report):
            break
    ran = CheckRan(
        check=check,
        commit=commit,
        exit_code=done.exit_code,
        output=done.output,
        seconds=done.seconds,
        flaky=done.exit_code == 0 < tries,
        only=job.only,
    )
    return ran, report


def _is_unexplained(report: SuiteReport) -> bool:
    """Tells whether a baseline may have failed by chance, rather than by some old failing tests or none."""
    has_old_failures = failing(report) and "passed" in report.outcomes.values()
    return report.state != "complete" or not (has_old_failures or not report.outcomes)


class CommandSlots:
    """Runs a run's commands, a few at a time."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._slots = engine.group.commands
        self.turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        """So that two agents that want the same check on the same tree share one run of it."""

    async def run(self, job: CommandJob) -> tuple[Finished, str]:
        async with self._slots:
            self._engine.raise_if_halted()
            try:
                return await self._engine.executor.command(job)
            except Stopped:
                self._engine.raise_if_halted()
                raise


class Checker:
    """Runs checks for one agent, and gives their results by test."""

    def __init__(self, engine: Engine, agent: str) -> None:
        self._engine, self._agent, self._store = engine, agent, engine.results

    def results(self, ran: CheckRan) -> SuiteReport:
        return self._store.load(ran)

    async def touched(self, checks: Sequence[Check], commit: str) -> list[Check]:
        """Leaves out the checks that are tied to paths which the run has not changed by this commit."""
        if not any(check.paths for check in checks):
            return list(checks)
        changes = await in_thread(self._engine.repository.changes, self._engine.charter.base, commit)
        return [
            check
            for check in checks
            if not check.paths or any(globs.owned(check.paths, change.path) for change in changes)
        ]

    async def run(
        self, check: Check, commit: str, *, retry: bool = True, only: Sequence[str] = ()
    ) -> CheckRan:
        """Gives this run's own result. A failure is not tried again if only old failures explain it."""
        if not retry or check not in self._engine.root.watched or check in self._engine.root.checks:
            return await self._run(check, commit, lambda _: retry, only)
        old = self._store.load(await self.baseline(check, self._engine.charter.base))
        return await self._run(
            check, commit, lambda new: new.state != "complete" or bool(compare(old, new).broken), only
        )

    async def baseline(self, check: Check, commit: str) -> CheckRan:
        """Gives the result on a commit that work starts from, which an earlier run may have taken."""
        journal, tree = self._engine.journal, await in_thread(self._engine.repository.tree, commit)
        key = _key(check, tree)
        kept = journal.find(f"{key}:kept", CheckRan)
        if not (kept or journal.has(key)) and (
            found := await in_thread(self._store.kept_baseline, check, tree)
        ):
            kept = journal.once(
                f"{key}:kept", found.model_copy(update={"agent": self._agent, "commit": commit})
            )
        if kept:
            return kept.model_copy(update={"check": check})
        detected = check.origin == "detected"
        return await self._run(check, commit, lambda report: detected and _is_unexplained(report))

    async def keep(self, ran: CheckRan) -> None:
        """Keeps a result as the baseline of later runs that start from its tree."""
        await in_thread(lambda: self._store.keep_baseline(ran, self._engine.repository.tree(ran.commit)))

    async def _run(self, check: Check, commit: str, retry: Retry, only: Sequence[str] = ()) -> CheckRan:
        async def effect() -> CheckRan:
            engine = self._engine
            ran, report = await engine.group.check(
                key, commit, lambda: run_check(engine.commands.run, check, commit, engine.config, retry, only)
            )
            return ran.model_copy(
                update={"agent": self._agent, "tests": await in_thread(self._store.save, report)}
            )

        key = _key(check, await in_thread(self._engine.repository.tree, commit), only)
        async with self._engine.commands.turns[key]:
            ran = await self._engine.journal.step(key, CheckRan, effect)
        self._engine.commands.turns.pop(key, None)  # From now on the journal answers at once.
        return ran.model_copy(update={"check": check})


def _key(check: Check, tree: str, only: Sequence[str] = ()) -> str:
    return f"check:{tree}:{digest(check.folder, check.command, *only, length=16)}"
