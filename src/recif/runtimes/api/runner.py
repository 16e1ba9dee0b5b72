"""Runs the agent's commands: guarded, sandboxed, and bounded in time and output."""

from __future__ import annotations

import os
from pathlib import Path

from recif.core.session import Denial, SessionSpec
from recif.core.system.commands import Finished, execute
from recif.core.system.processes import shell
from recif.runtimes import sandbox
from recif.runtimes.guard.commands import refusal


class Runner:
    def __init__(self, spec: SessionSpec, scratch: Path, output_limit: int) -> None:
        self._worktree, self._permissions, self._limit = (
            spec.worktree,
            spec.permissions.for_commands,
            output_limit,
        )
        self._temp = scratch / "tmp"
        self._temp.mkdir()

    def refusal(self, command: str) -> Denial | None:
        private = sandbox.chosen(self._permissions) == "bubblewrap"
        return refusal(command, self._permissions, self._worktree, private_temp=private)

    def run(self, command: str, seconds: float) -> Finished:
        argv = sandbox.wrap(shell(command), self._worktree, self._permissions, temp=str(self._temp))
        env = os.environ | {"TMPDIR": str(self._temp)}
        return execute(argv, Path(self._worktree), env, seconds, limit=self._limit)
