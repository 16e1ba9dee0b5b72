"""The budget tree. Each agent has a purse; together they always hold the limit less what was spent."""

from __future__ import annotations

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from recif.core.brief import ROOT, lineage, parent_of
from recif.core.config.schema import Limits
from recif.core.session import Allowance, Usage

_NOTHING = 1e-9
POLL = 0.05


class Shares:
    """One resource, such as dollars, divided among the agents."""

    def __init__(self, total: float) -> None:
        self.left = total
        self.held: dict[str, float] = defaultdict(float, {ROOT: total})

    def move(self, source: str, target: str, most: float = float("inf")) -> None:
        amount = max(0, min(self.held[source], most))
        self.held[source] -= amount
        self.held[target] += amount

    def within_reach(self, path: str) -> float:
        """Its own purse, and what its ancestors have not reserved."""
        return sum(self.held[holder] for holder in lineage(path))

    def spend(self, path: str, amount: float, donors: Iterable[str] = ()) -> None:
        """What a purse lacks is taken from its ancestors, then from `donors`; the rest stays a debt."""
        self.left -= amount
        self.held[path] -= amount
        for group in (lineage(path)[1:], donors):
            for donor in group:
                if self.held[path] >= 0:
                    return
                self.move(donor, path, -self.held[path])

    def set_aside(self, path: str, amount: float) -> None:
        for ancestor in lineage(path)[1:]:
            self.move(ancestor, path, amount - self.held[path])

    def draw(self, path: str, donors: Iterable[str]) -> bool:
        """Fills an empty purse from the first donors that have anything."""
        for donor in donors:
            if self.held[path] > _NOTHING:
                break
            self.move(donor, path)
        return self.held[path] > _NOTHING

    def give_back(self, path: str) -> None:
        if parent := parent_of(path):
            self.held[parent] += self.held.pop(path, 0)


class Budget:
    def __init__(self, limits: Limits, spent: Usage, agents: int) -> None:
        self.usd = Shares(limits.budget_usd - (spent.cost_usd or 0))
        self.tokens = Shares(limits.max_tokens - spent.tokens)
        self.agents = Shares(limits.max_agents - agents)
        self._working = 0
        self._in_session: Counter[str] = Counter()

    @property
    def exhausted(self) -> str | None:
        """The name of the limit that is used up."""
        left = {"budget_usd": self.usd.left, "max_tokens": self.tokens.left}
        return next((name for name, amount in left.items() if amount <= _NOTHING), None)

    @property
    def stalled(self) -> bool:
        """Whether every agent is waiting for something."""
        return self._working <= 0 and not self._in_session.total()

    def reserve(self, parent: str, children: Sequence[str], shares: int = 0) -> None:
        """Equal shares. By default one is kept, for the parent's sessions and for children who run short."""
        for purses in (self.usd, self.tokens):
            share = purses.held[parent] / (shares or len(children) + 1)
            for child in children:
                purses.move(parent, child, share)

    def keep_back(self, share: float) -> Callable[[], None]:
        """Takes a share of what is left out of everyone's reach, and gives the function that returns it."""
        kept = [(purses, max(0, purses.held[ROOT]) * share) for purses in (self.usd, self.tokens)]

        def move(sign: int) -> None:
            for purses, amount in kept:
                purses.spend(ROOT, sign * amount)

        move(1)
        return lambda: move(-1)

    def grow(self, usd: float, tokens: int) -> None:
        self.usd.spend(ROOT, -usd)
        self.tokens.spend(ROOT, -tokens)
        self._settle()

    def release(self, path: str) -> None:
        for purses in (self.usd, self.tokens, self.agents):
            purses.give_back(path)
        self._settle()

    def charge(self, path: str, usd: float, tokens: int) -> None:
        for purses, amount in ((self.usd, usd), (self.tokens, tokens)):
            purses.spend(path, amount, self._not_in_session(purses))

    def _not_in_session(self, purses: Shares) -> Iterator[str]:
        """A running session has been promised its purse, so only the others can cover an overshoot."""
        yield from [path for path in purses.held if not self._in_session[path]]

    def _settle(self) -> None:
        for purses in (self.usd, self.tokens):
            for path in [path for path, amount in purses.held.items() if amount < 0]:
                purses.spend(path, 0, self._not_in_session(purses))

    def allowance(self, path: str, used: Usage) -> Allowance:
        return Allowance((used.cost_usd or 0) + self.usd.held[path], used.tokens + self.tokens.held[path])

    async def fund(self, path: str, stopping: Callable[[], bool]) -> bool:
        """Waits until the agent has something to spend. False if the run has no more.

        Others' reservations are taken only when none of them can use theirs, so a runaway agent cannot
        starve its siblings, and a run is never exhausted with money left.
        """
        with self.waiting():
            while not (self.exhausted or stopping()):
                both = (self.usd, self.tokens)
                if all(
                    each.draw(path, [*lineage(path), *(each.held if self.stalled else ())]) for each in both
                ):
                    return True
                await asyncio.sleep(POLL)
        return False

    @contextmanager
    def working(self, change: int = 1) -> Iterator[None]:
        self._working += change
        try:
            yield
        finally:
            self._working -= change

    def waiting(self) -> AbstractContextManager[None]:
        return self.working(-1)

    @contextmanager
    def in_session(self, path: str) -> Iterator[None]:
        self._in_session[path] += 1
        try:
            yield
        finally:
            self._in_session[path] -= 1
            self._settle()
