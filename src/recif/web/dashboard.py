"""All that the dashboard can ask of a project's runs, and do to them."""

from __future__ import annotations

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.app.modules import registry
from recif.app.monitor.follow import RunFollower
from recif.app.monitor.history import History
from recif.app.options import LimitOptions
from recif.app.project import Project
from recif.app.run import control, runs
from recif.app.run.drafts import DRAFT, edited_plan
from recif.app.run.driver import RunObserver
from recif.core.errors import BusyError, InputError, RecifError
from recif.core.events import Asked
from recif.core.plan import Plan
from recif.kernel.folder import RunFolder
from recif.reports.state import RunState
from recif.web import documents
from recif.web.documents import Document

_WATCHES_KEPT = 16


def _edited(plan: str, state: RunState, asked: Asked) -> Plan | None:
    with TemporaryDirectory() as folder:
        (file := Path(folder, DRAFT)).write_text(plan, "utf-8")
        try:
            return edited_plan(file, state, asked)
        except InputError as error:
            raise InputError(str(error).replace(str(file), "The plan")) from None


class Dashboard:
    """Its methods are called from several threads."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._watch = lru_cache(_WATCHES_KEPT)(lambda run: RunFollower(RunFolder(project.root, run)))
        self._turns: dict[str, threading.RLock] = defaultdict(threading.RLock)

    @contextmanager
    def watching(self, run: str) -> Iterator[RunFollower]:
        known = run in self._turns and RunFolder(self.project.root, run).journal.exists()
        run = run if known else self.project.run(run).run
        with self._turns[run]:
            yield self._watch(run).refresh()

    def history(self) -> History:
        return History.of(self.project.root)

    def questions(self) -> list[Document]:
        found = []
        for facts in self.history().runs:
            if facts.questions and facts.status != "cancelled":
                with self.watching(facts.run) as watch:
                    found += documents.questions(watch)
        return found

    def answer(self, run: str, question: str, approved: bool, text: str, plan: str | None) -> None:
        with self.watching(run) as watch:
            if not (asked := watch.state.questions.get(question)):
                raise InputError("That question is no longer open.", "It may have been answered elsewhere.")
            run, text = watch.folder.run, text.strip()
            edited = (
                _edited(plan, watch.state, asked) if approved and asked.plan and plan is not None else None
            )
            if text and approved and not asked.wants_text:  # A plain yes has no room for a comment.
                self.tell(run, asked.agent, text)
                text = ""
            watch.folder.post(control.reply_to(asked, approved, text, edited))
            if watch.folder.live:
                threading.Thread(target=self._see_through, args=[watch.folder], daemon=True).start()
            else:
                with suppress(BusyError):
                    self.resume(run, {})

    def _see_through(self, folder: RunFolder) -> None:
        """A coordinator that was just leaving may have missed the answer."""
        while folder.live:
            time.sleep(0.2)
        with suppress(RecifError, OSError), self.watching(folder.run) as watch:
            ended, unread = watch.state.ended, any(folder.inbox.iterdir())
            for_a_person = ended and ended.status == "waiting" and not ended.reset_at
            if for_a_person and (unread or not watch.state.questions):
                self.resume(folder.run, {})

    def resume(self, run: str, limits: LimitOptions) -> None:
        """In a process of its own, which outlives the dashboard."""
        with self.watching(run) as watch:  # Readers wait, or they would see it interrupted for a moment.
            asyncio.run(
                runs.resume(
                    watch.folder.run, limits, RunObserver(), registry(), self.project.root, detached=True
                )
            )

    def cancel(self, run: str) -> None:
        asyncio.run(runs.cancel(run, self.project.root))

    def tell(self, run: str, agent: str, text: str) -> None:
        control.tell(text, run, agent=agent, project_dir=self.project.root)
