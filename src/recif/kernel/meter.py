"""Pays for one session as it runs, and holds its place among the `--jobs` that may run at once."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from recif.core.events import Progressed
from recif.core.session import Allowance, Usage

if TYPE_CHECKING:
    from recif.kernel.engine import Engine


class BudgetMeter:
    def __init__(self, engine: Engine, slots: asyncio.Semaphore, agent: str, session: str) -> None:
        self._engine, self._slots, self._agent, self._session = engine, slots, agent, session
        self._usage, self._action = Usage(), ""
        self._held = ExitStack()
        self._purse = f"{agent}/#{session}"

    @property
    def stopping(self) -> bool:
        agent = self._engine.agents.get(self._agent)
        return self._engine.halted is not None or bool(agent and agent.takeover)

    def record(self, usage: Usage, action: str) -> None:
        if (usage, action) == (self._usage, self._action):
            return
        usd = (usage.cost_usd or 0) - (self._usage.cost_usd or 0)
        self._engine.budget.charge(self._purse, usd, usage.tokens - self._usage.tokens)
        self._usage, self._action = usage, action
        self._engine.journal.announce(
            Progressed(agent=self._agent, session=self._session, usage=usage, action=action)
        )

    def allowance(self) -> Allowance:
        return self._engine.budget.allowance(self._purse, self._usage)

    async def take_slot(self) -> None:
        await self._slots.acquire()
        self._held.callback(self._slots.release)
        self._held.enter_context(self._engine.budget.in_session(self._purse))

    async def top_up(self) -> bool:
        """Waits for funds without a slot, since those who could give some back may need it."""
        engine = self._engine
        while True:
            self._held.close()
            while not await engine.budget.fund(self._purse, lambda: self.stopping):
                if self.stopping or not await engine.ask_for_more():
                    return False
            await self.take_slot()
            if self.stopping or engine.group.exhausted:
                return False
            # Another's overshoot may have emptied the purse meanwhile.
            if self.allowance().covers(self._usage):
                return True

    @contextmanager
    def running(self, writes: bool) -> Iterator[BudgetMeter]:
        """An agent has one writer at a time, but may have three readers, so each session has a purse."""
        budget = self._engine.budget
        budget.reserve(self._agent, [self._purse], shares=1 if writes else 3)
        try:
            yield self
        finally:
            self._held.close()
            budget.release(self._purse)
