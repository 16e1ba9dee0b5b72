"""Keeps what Récif knows of a branch's pull request. Each step is written down before it is taken."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from recif.app.project import state_of, state_with_secrets
from recif.app.run import rounds
from recif.app.run.notify import notify
from recif.core.brief import Remark
from recif.core.formats.documents import load
from recif.core.model import Record
from recif.core.system.files import write_atomic
from recif.core.system.locks import try_lock
from recif.kernel.folder import RunFolder
from recif.reports.result import PullLink
from recif.reports.state import Cost


class Round(Record):
    """A round that was decided on, and has not had its reply yet."""

    run: str
    remarks: list[Remark] = []
    failed: list[str] = []
    """The names of the forge's checks that failed."""
    feedback: str = ""
    merge: bool = False
    """Whether the base is to be merged in."""
    tip: str
    """The remote branch's commit when the round began."""


class PullState(Record):
    version: int = 1
    kind: str = ""
    """That of the forge."""
    link: PullLink | None = None
    base: str = ""
    state: str = "open"
    wants_draft: bool = False
    pushed: str = ""
    """The commit that was last pushed, or was about to be."""
    described: str = ""
    """The run and the status that the pull request's text is about."""
    position: str = ""
    activity: str = ""
    """With `position`: the pull request as it was when nothing was left to do."""
    handled: list[str] = []
    """The comments, failures and conflicts that have had their round, or get none."""
    rounds: int = 0
    pending: Round | None = None


class PullRecord:
    def __init__(self, folder: RunFolder) -> None:
        self.folder = rounds.first(folder)
        self.now = self._read()

    def _read(self) -> PullState:
        return load(PullState, self.folder.pull) if self.folder.pull.exists() else PullState()

    def save(self, **changes: Any) -> None:
        if (new := self.now.model_copy(update=changes)) != self.now:
            write_atomic(self.folder.pull, new.model_dump_json(indent=2), durable=True)
            self.now = new

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Waits until no other process acts on this pull request."""
        while (lock := try_lock(self.folder.pull.with_suffix(".lock"))) is None:
            await asyncio.sleep(0.2)
        try:
            self.now = self._read()
            yield
        finally:
            os.close(lock)

    @property
    def cost(self) -> Cost:
        """That of the run and all its rounds."""
        return Cost.of([session for each in rounds.every(self.folder) for session in state_of(each).sessions])

    def announce(self, news: str, status: str, message: str) -> None:
        assert self.now.link
        folder, link, charter = self.folder, self.now.link, state_with_secrets(self.folder).charter
        facts = {"event": "pr", "run": folder.run, "status": status, "message": message, "pr": link.url}
        facts |= {
            "goal": state_of(folder).charter.brief.goal,
            "branch": link.branch,
            "backlog": charter.backlog,
        }
        notify(charter.config.notify, folder.project, folder.path, f"pr {news}", link, **facts)
