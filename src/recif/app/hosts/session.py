"""Tells whether an agent CLI that called Récif is a person's, or a session of a run."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from recif.core.system.places import RUNS
from recif.memory.records import Source
from recif.runtimes.environment import IN_SESSION
from recif.runtimes.launcher import SUPERVISOR


@dataclass(frozen=True)
class HostSession:
    source: Source
    project: Path | None = None
    """Where the run's memory is. The session itself works in a worktree elsewhere."""


def current_session() -> HostSession | None:
    """Finds the session that this process is in: by its supervisor too, as a CLI may hide its variables."""
    for ancestor in psutil.Process().parents():
        with suppress(psutil.Error):
            if ancestor.cmdline()[2:4] == ["-m", SUPERVISOR]:
                match Path(ancestor.cwd()).parts:
                    case (*project, own, runs, run, "logs", agent, name) if f"{own}/{runs}" == RUNS:
                        source = Source(agent=agent.replace(".", "/"), run=run, session=name)
                        return HostSession(source, Path(*project))
                return HostSession(Source(agent="agent"))
    return HostSession(Source(agent=os.environ[IN_SESSION] or "agent")) if IN_SESSION in os.environ else None
