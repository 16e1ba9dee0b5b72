"""The line in which an agent's children wait to be merged."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recif.kernel.agent import Agent
    from recif.kernel.hooks import Work


@dataclass
class Waiting:
    agent: Agent
    work: Work
    key: str
    """Of the step that records how its merge went."""
    alone: bool = False
    """Whether it is known to have failed a batch."""


class MergeQueue:
    """Gives one agent at a time the turn, in which it merges all that wait."""

    def __init__(self) -> None:
        self.waiting: dict[Agent, Waiting] = {}
        self.last_arrival = 0.0
        self._holder: Agent | None = None
        self._called: dict[Agent, asyncio.Event] = {}

    async def wait(self, entry: Waiting) -> None:
        """Returns once the agent has the turn, or another has merged its work."""
        self.waiting = {entry.agent: entry} | self.waiting if self._holder is entry.agent else self.waiting
        self.waiting[entry.agent], self.last_arrival = entry, time.monotonic()
        self._holder = self._holder or entry.agent
        if self._holder is not entry.agent:
            await self._called.setdefault(entry.agent, asyncio.Event()).wait()

    def leave(self, agent: Agent) -> None:
        """Takes an agent out of the line, and passes the turn on if it had it."""
        self.waiting.pop(agent, None)
        if self._holder is agent:
            self._holder = next(iter(self.waiting), None)
        for each in (agent, self._holder):
            if each and (called := self._called.pop(each, None)):
                called.set()
