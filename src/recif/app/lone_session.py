"""Runs a session outside any run, on a small budget of its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.core.session import Allowance, SessionResult, SessionSpec, Usage
from recif.core.system.processes import kill_marked
from recif.runtimes.folder import SessionFolder
from recif.runtimes.watch import watch


@dataclass
class _FixedMeter:
    limit: Allowance
    stopping: bool = False

    def record(self, usage: Usage, action: str) -> None:
        pass

    def allowance(self) -> Allowance:
        return self.limit

    async def top_up(self) -> bool:
        return False


async def run_lone_session(spec: SessionSpec, limit: Allowance) -> SessionResult:
    """Like a run, it steps down from a default model that the account lacks."""
    try:
        with TemporaryDirectory() as logs:
            result = await watch(SessionFolder(Path(logs)), spec, _FixedMeter(limit))
    finally:
        kill_marked(spec.mark)
    if not result.unavailable_model:
        return result
    spec = replace(spec, unavailable_models=[*spec.unavailable_models, result.unavailable_model])
    smaller = await run_lone_session(spec, limit)
    return replace(
        smaller, usage=result.usage + smaller.usage, warnings=[*result.warnings, *smaller.warnings]
    )
