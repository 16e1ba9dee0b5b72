"""The circuit breaker's profiles: how hard to retry, and what to do when that fails."""

from dataclasses import dataclass
from typing import Annotated, Literal

from recif.core.model import AnyCase

BreakerName = Annotated[Literal["fast", "standard", "critical", "experiment"], AnyCase]
Fallback = Annotated[Literal["degrade", "skip", "escalate"], AnyCase]


@dataclass(frozen=True)
class Breaker:
    attempts: int
    idle_time: float
    fallback: Fallback
    halt: bool = False


BREAKERS = {
    "fast": Breaker(2, 60, "degrade"),
    "standard": Breaker(3, 120, "degrade"),
    "critical": Breaker(5, 300, "escalate", halt=True),
    "experiment": Breaker(1, 30, "skip"),
}
