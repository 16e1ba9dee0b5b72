"""What the runs of one coordinator share. A run on its own is a group of one."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from recif.core.config.schema import Limits
from recif.core.events import CheckRan
from recif.core.results import SuiteReport
from recif.kernel.providers import Providers

if TYPE_CHECKING:
    from recif.kernel.engine import Engine

Checked = tuple[CheckRan, SuiteReport]


class Group:
    def __init__(self, jobs: int, serial_checks: bool, base: str = "") -> None:
        """`base` is the commit that several runs start from, if there is one."""
        self.sessions = asyncio.Semaphore(jobs)
        self.commands = asyncio.Semaphore(1 if serial_checks else jobs)
        self.providers = Providers()
        self._base = base
        self._baseline: dict[str, Checked] = {}
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def check(self, key: str, commit: str, run: Callable[[], Awaitable[Checked]]) -> Checked:
        """Runs a check. On the common base, the first to ask runs it for all."""
        if commit != self._base:
            return await run()
        async with self._turns[key]:
            if key not in self._baseline:
                self._baseline[key] = await run()
        return self._baseline[key]

    @property
    def exhausted(self) -> str | None:
        """The name of a limit that the runs have used up between them."""
        return None

    async def higher_limits(self, engine: Engine) -> Limits | None:
        """Waits for more, for a run that has used up its limits. None if there will be no more."""
        return None
