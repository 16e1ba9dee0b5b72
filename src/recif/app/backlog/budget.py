"""Divides one budget among a backlog's tickets, so that none can starve the rest."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from recif.core.config.schema import Limits
from recif.core.session import Usage
from recif.kernel.budget import POLL
from recif.kernel.group import Group
from recif.reports.state import RunState

if TYPE_CHECKING:
    from recif.kernel.engine import Engine

SHARED = ("budget_usd", "max_tokens")
_LEAST = {"budget_usd": 1e-6, "max_tokens": 1}


def used(usage: Usage, limit: str) -> float:
    return usage.cost_usd or 0 if limit == "budget_usd" else usage.tokens


def level(total: float, floors: Sequence[float]) -> float:
    """Returns the highest equal share of a total, where each holder keeps at least its floor."""
    for at, floor in enumerate(ordered := sorted(floors, reverse=True)):
        if (share := total / (len(ordered) - at)) >= floor:
            return share
        total -= floor
    return 0


@dataclass
class Account:
    """What one ticket has spent, and may."""

    spent: Usage
    state: RunState | None = None
    """That of its run, while the run is open."""
    limits: Limits | None = None
    is_short: bool = False
    """Whether its open run is waiting for more."""

    def used(self, limit: str) -> float:
        return used(self.state.cost.usage if self.state else self.spent, limit)

    def held(self, limit: str) -> float:
        return max(self.used(limit), getattr(self.limits, limit, 0))


class SharedBudget(Group):
    """Every unfinished ticket is promised an equal share. What one leaves is divided among the others."""

    def __init__(
        self, limits: Limits, serial_checks: bool, base: str, claimants: Callable[[], Collection[str]]
    ) -> None:
        """`claimants` gives the tickets that can still use a share."""
        super().__init__(limits.jobs, serial_checks, base)
        self.limits, self._claimants = limits, claimants
        self.accounts: dict[str, Account] = {}
        self.other = Usage()
        """What was spent outside the tickets' own runs, such as on rounds."""

    def shares(self) -> dict[str, float]:
        claimants, found = self._claimants(), {}
        for limit in SHARED:
            held = {key: account.held(limit) for key, account in self.accounts.items()}
            gone = used(self.other, limit) + sum(
                amount for key, amount in held.items() if key not in claimants
            )
            found[limit] = level(getattr(self.limits, limit) - gone, [held[key] for key in claimants])
        return found

    def lacks(self, key: str, shares: dict[str, float]) -> str:
        """Names a limit of which a ticket has had all its share."""
        account = self.accounts[key]
        return next((limit for limit in SHARED if shares[limit] - account.used(limit) < _LEAST[limit]), "")

    def grant(self, key: str, shares: dict[str, float], **more: float) -> Limits:
        account = self.accounts[key]
        amounts = {limit: max(shares[limit], account.held(limit), _LEAST[limit] / 1e4) for limit in SHARED}
        amounts["max_tokens"] = max(1, int(amounts["max_tokens"]))
        account.limits = (account.limits or self.limits).model_copy(update=amounts | more)
        return account.limits

    @property
    def exhausted(self) -> str | None:
        for limit in SHARED:
            spent = used(self.other, limit) + sum(each.used(limit) for each in self.accounts.values())
            if getattr(self.limits, limit) - spent < _LEAST[limit]:
                return limit
        return None

    async def higher_limits(self, engine: Engine) -> Limits | None:
        """Waits while others may leave something, since a session that is stopped loses its conversation."""
        accounts = self.accounts.items()
        key = next(
            (key for key, each in accounts if each.state and each.state.charter.run == engine.charter.run), ""
        )
        if not key:
            return None
        account = self.accounts[key]
        if sum(each.is_short for _, each in accounts) >= self.limits.jobs and not account.is_short:
            return None
        account.is_short = True
        try:
            while not engine.halted:
                await asyncio.sleep(POLL * 4)  # Time for another ticket to start in its place.
                if not (short := engine.budget.exhausted):
                    return engine.limits
                if (shares := self.shares())[short] - account.held(short) >= _LEAST[short]:
                    return self.grant(key, shares)
                if not any(each.limits and not each.is_short for _, each in accounts):
                    break
            return None
        finally:
            account.is_short = False
