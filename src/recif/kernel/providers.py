"""Remembers what each runtime's provider has refused, and picks the runtime for the next session."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Mapping

from recif.core.session import Runtime, SessionResult
from recif.core.translation import stored
from recif.kernel.signals import Pause

_UNSTATED_RESET = 900


class Providers:
    """It starts empty on `resume`: by then a limit may have lifted, or credit been added."""

    def __init__(self) -> None:
        self._limited: dict[str, Pause] = {}
        self._without_credit: dict[str, Pause] = {}
        self.unavailable_models: defaultdict[str, list[str]] = defaultdict(list)
        """By runtime: the default models that its account lacks."""

    def record(self, name: str, result: SessionResult) -> None:
        if result.unavailable_model:
            self.unavailable_models[name].append(result.unavailable_model)
        elif result.failure == "credit":
            self._without_credit[name] = Pause(
                "failed", stored("{runtime} has no credit left. {detail}", runtime=name, detail=result.detail)
            )
        elif result.ending == "usage_limit":
            reset_at = max(result.reset_at or time.time() + _UNSTATED_RESET, time.time() + 5)
            reason = stored(
                "The usage limit of {runtime} was reached. {detail}", runtime=name, detail=result.detail
            )
            self._limited[name] = Pause("waiting", reason, reset_at)

    def choose(self, chain: Mapping[str, Runtime]) -> str | Pause:
        """The first runtime that can be used. If none can, the shortest wait, or else the failure."""
        waits = []
        for name in (name for name in chain if name not in self._without_credit):
            if name not in self._limited or (self._limited[name].reset_at or 0) < time.time():
                return name
            waits.append(self._limited[name])
        return (
            min(waits, key=lambda pause: pause.reset_at or 0)
            if waits
            else self._without_credit[next(iter(chain))]
        )
