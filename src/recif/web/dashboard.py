"""Follows a project's runs for the dashboard, and steers those that are not over."""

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

from recif.app.backlog import commands as backlogs
from recif.app.backlog.store import BacklogFolder
from recif.app.modules import registry
from recif.app.monitor.follow import RunFollower
from recif.app.monitor.history import History
from recif.app.options import LimitOptions
from recif.app.project import Project
from recif.app.run import control, runs
from recif.app.run.drafts import DRAFT, draft_of, edited_plan
from recif.app.run.driver import RunObserver
from recif.core.brief import ROOT, parent_of
from recif.core.errors import BusyError, InputError, RecifError
from recif.core.events import Asked
from recif.core.formats.text import counted
from recif.core.plan import Plan
from recif.kernel.folder import RunFolder
from recif.reports.backlog import BacklogResult
from recif.web.decisions import Answer, Instruction, NewLimits, Outcome, Seen
from recif.web.encoding import Json
from recif.web.questions import backlog_of, is_called_off, plan_to_edit, questions, run_seen

_WATCHES_KEPT = 128


def _edited(text: str, watch: RunFollower, asked: Asked) -> Plan | None:
    """The plan to approve in place of the one proposed. Untouched, it is the draft, which is not masked."""
    shown, draft = plan_to_edit(watch, asked), draft_of(watch.folder, asked)
    with TemporaryDirectory() as folder:
        (file := Path(folder, DRAFT)).write_text(text, "utf-8", "replace")
        if draft and shown and text.splitlines() == shown["text"].splitlines():
            file = draft
        try:
            return edited_plan(file, watch.state, asked)
        except InputError as error:
            raise InputError(str(error).replace(str(file), "The plan")) from None


def _open_question(watch: RunFollower, answer: Answer) -> Asked:
    if is_called_off(watch):
        how = "is over" if watch.state.ended and watch.state.ended.final else "was cancelled"
        raise InputError(f"That question is no longer open: the run {how}.")
    for each in questions(watch):
        if each["id"] == answer.question:
            answer.refuse_unless(each["seen"], "The plan has changed")
            return watch.state.questions[answer.question]
    raise InputError("That question is no longer open.", "It may have been answered elsewhere.")


def _reader_of_comment(asked: Asked, answer: Answer) -> str:
    """The agent whose next sessions get a comment that comes with a yes. Accepted work has no next one."""
    if not asked.question.startswith(f"{asked.agent}:ask:delivery-"):
        return asked.agent
    if asked.agent == ROOT and answer.seen is not None:
        problem = "Approving this ends the work, so no agent would read your comment."
        raise InputError(problem, "Reject it to have the agent act on your comment, or clear the comment.")
    return parent_of(asked.agent) or ROOT


class Dashboard:
    """Its methods are called from several threads."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._watch = lru_cache(_WATCHES_KEPT)(lambda run: RunFollower(RunFolder(project.root, run)))
        self._turns: dict[str, threading.RLock] = defaultdict(threading.RLock)

    @contextmanager
    def watching(self, run: str) -> Iterator[RunFollower]:
        run = run if RunFolder(self.project.root, run).journal.exists() else self.project.run(run).run
        with self._turns[run]:
            yield self._watch(run).refresh()

    def history(self) -> History:
        return History.of(self.project.root)

    def questions(self) -> list[Json]:
        found = []
        for facts in self.history().runs:
            if facts.questions and facts.status != "cancelled":
                with self.watching(facts.run) as watch:
                    found += questions(watch)
        return found

    def unapproved(self) -> list[str]:
        """Lists the backlogs that wait for a person to approve their limits."""
        found = []
        for folder in BacklogFolder.every(self.project.root):
            with suppress(RecifError, OSError):  # The home page names it.
                found += [] if folder.read().approved or folder.cancel.exists() else [folder.run]
        return found

    def answer(self, run: str, answer: Answer) -> Outcome:
        with self.watching(run) as watch:
            asked, approved, text = _open_question(watch, answer), answer.approved, answer.text.strip()
            plan = None
            if approved and asked.plan and answer.plan is not None:
                plan = _edited(answer.plan, watch, asked)
            said = ["Answered." if asked.wants_text else "Approved."] if approved else ["Rejected."]
            said += ["Your edited plan is the one approved."] if plan else []
            if text and approved and not asked.wants_text:  # A plain yes has no room for a comment.
                reader = _reader_of_comment(asked, answer)
                said.append(self.tell(watch.folder.run, Instruction(agent=reader, text=text)).message)
                text = ""
            if others := len(watch.state.questions) - 1:
                said.append(f"The run has {counted(others, 'more question')}.")
            if exhausted := watch.state.status(watch.live) == "exhausted":
                said.append("The run has reached a limit, and cannot pass it until you raise it.")
            watch.folder.post(control.reply_to(asked, approved, text, plan))
            try:
                self._go_on(watch.folder, backlog_of(watch))
            except RecifError as error:
                raise RecifError(" ".join([*said, "But the run could not be resumed."]), str(error)) from None
            return Outcome(" ".join(said), exhausted)

    def _go_on(self, folder: RunFolder, backlog: BacklogFolder | None) -> None:
        """A ticket goes on through its backlog, which holds the budget and the tickets that wait for it."""
        if folder.live or (backlog and backlog.live):
            threading.Thread(target=self._see_through, args=[folder, backlog], daemon=True).start()
        else:
            with suppress(BusyError):
                self.drive_backlog(backlog, {}) if backlog else self.drive(folder.run, {})

    def _see_through(self, folder: RunFolder, backlog: BacklogFolder | None) -> None:
        """A coordinator that was just leaving may have missed the answer."""
        while folder.live or (backlog and backlog.live):
            time.sleep(0.2)
        with suppress(RecifError, OSError), self.watching(folder.run) as watch:
            ended, unread = watch.state.ended, any(folder.inbox.iterdir())
            for_a_person = ended and ended.status == "waiting" and not ended.reset_at
            if for_a_person and not is_called_off(watch) and (unread or not watch.state.questions):
                self.drive_backlog(backlog, {}) if backlog else self.drive(folder.run, {})

    def drive_backlog(self, folder: BacklogFolder, limits: LimitOptions) -> BacklogResult:
        observer = backlogs.BacklogObserver(detach=True)
        return asyncio.run(backlogs.resume(self.project, folder, limits, observer, registry()))

    def drive(self, run: str, limits: LimitOptions) -> None:
        """Starts or resumes it in a process of its own, which outlives the dashboard."""
        with self.watching(run) as watch:  # Readers wait, or they would see it interrupted for a moment.
            asyncio.run(
                runs.resume(
                    watch.folder.run, limits, RunObserver(), registry(), self.project.root, detached=True
                )
            )

    def resume(self, run: str, wanted: NewLimits) -> Outcome:
        with self.watching(run) as watch:
            given = wanted.given()
            wanted.refuse_unless(run_seen(watch), "The run has been resumed or cancelled")
            if (ended := watch.state.ended) and ended.final:
                return Outcome(f"The run is over ({ended.status}), so there was nothing to resume.", True)
            state, ran_out = watch.state, ended.limit if ended else ""
            wanted.refuse_used_up(state.limits, ran_out, state.cost.usage, state.seconds, len(state.agents))
            self.drive(watch.folder.run, given)
        return Outcome("Resumed with the new limits." if given else "Resumed.")

    def cancel(self, run: str, decision: Seen) -> Outcome:
        with self.watching(run) as watch:
            if not (watch.state.ended and watch.state.ended.final):
                decision.refuse_unless(run_seen(watch), "The run has been resumed or cancelled")
            watch.folder.cancel.touch()  # From here on, no answer can resume it.
        status = asyncio.run(runs.cancel(watch.folder.run, self.project.root)).status
        if status == "cancelled":
            return Outcome("Cancelled. The work so far is saved.")
        return Outcome(f"The run had already ended ({status}), so nothing was cancelled.", True)

    def tell(self, run: str, said: Instruction) -> Outcome:
        control.tell(said.text, run, agent=said.agent, project_dir=self.project.root)
        return Outcome(f"The next sessions of {said.agent}, and of any agent under it, will get your words.")
