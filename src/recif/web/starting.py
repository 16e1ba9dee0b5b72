"""Starts a run or a backlog, once the person has seen what it would start with."""

from __future__ import annotations

import asyncio
import secrets
from typing import cast

from recif.app import start
from recif.app.backlog import commands
from recif.app.backlog.prepare import Prepared, prepare
from recif.app.backlog.status import cost_of
from recif.app.backlog.store import BacklogFolder
from recif.app.modules import registry
from recif.app.options import Options
from recif.app.project import state_of
from recif.app.run.driver import RunObserver
from recif.core.brief import Charter
from recif.core.config.schema import Limits
from recif.core.errors import InputError
from recif.core.formats.text import digest
from recif.core.secrets.masking import Masker
from recif.reports.narration import describe_start
from recif.reports.result import preview_of
from recif.web.dashboard import Dashboard
from recif.web.decisions import Answer, NewBacklog, NewRun, NewWork, Outcome
from recif.web.encoding import Json
from recif.web.questions import questions

Terms = list[tuple[str, str]]
_PUSHED = [("Then", "The work is pushed, and gets a pull request.")]


def _terms(charter: Charter, limits: Limits, base: str) -> Terms:
    return [
        *describe_start(preview_of(charter).charter, limits),
        ("From", f"{charter.onto or 'HEAD'} at {base[:12]}"),
        ("Oversight", charter.config.oversight),
    ]


class Starter:
    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard, self._root = dashboard, dashboard.project.root
        self._shown: dict[str, str] = {}
        """What each preview said, by its `seen`. One is good for one start."""

    def _options(self, wanted: NewWork) -> Options:
        given = wanted.model_dump(exclude={"seen", "goal", "file", "label", "checks"}, exclude_none=True)
        checks = [line for line in wanted.checks.splitlines() if line.strip()]
        return cast(Options, given | wanted.given() | {"checks": checks, "project_dir": self._root})

    def _run_terms(self, wanted: NewRun) -> Terms:
        charter = start.preview(wanted.goal, self._options(wanted) | {"dry_run": True})
        return _terms(charter, charter.config.limits, charter.base) + _PUSHED * wanted.pr

    def _prepare(self, wanted: NewBacklog, dry_run: bool) -> Prepared:
        options = self._options(wanted) | {"dry_run": dry_run}
        return prepare(wanted.file.strip(), wanted.label.strip(), options)

    def _backlog_terms(self, wanted: NewBacklog) -> Terms:
        backlog = (prepared := self._prepare(wanted, dry_run=True)).backlog
        folder = BacklogFolder(self._root, backlog.id)
        runs = folder.runs_of(backlog.tickets)
        if not backlog.tickets:
            raise InputError(f"{backlog.source} has no open ticket.")
        terms = _terms(prepared.charter, backlog.limits, backlog.base) + _PUSHED * wanted.pr
        if folder.path.exists():
            terms += [("Note", f"This goes on with {backlog.id}, which has spent {cost_of(folder)}.")]
        terms += [("Note", notice) for notice in backlog.notices]
        for ticket in backlog.tickets:
            status = (run := runs.get(ticket.key)) and state_of(run).status(run.live)
            terms += [("Tickets", ticket.title + (f" (already {status})" if status else ""))]
        return [(name, Masker().text(text)) for name, text in terms]

    def _offer(self, wanted: NewWork, terms: Terms) -> Json:
        self._shown[seen := secrets.token_hex(8)] = digest(wanted.model_dump(exclude={"seen"}), terms)
        return {"terms": terms, "seen": seen}

    def _take(self, wanted: NewWork, terms: Terms) -> None:
        if (shown := self._shown.pop(wanted.seen or "", None)) is None:
            raise InputError("This was started already, or its limits were not shown.", "Show them first.")
        if shown != digest(wanted.model_dump(exclude={"seen"}), terms):
            problem = "What it would start with has changed since you saw it, so nothing was started."
            raise InputError(problem, "Show its limits again.")

    def preview_run(self, wanted: NewRun) -> Json:
        return self._offer(wanted, self._run_terms(wanted))

    def start_run(self, wanted: NewRun) -> Outcome:
        self._take(wanted, terms := self._run_terms(wanted))
        options = self._options(wanted) | {"detach": True}
        run = asyncio.run(start.start(wanted.goal, options, RunObserver(), registry())).run
        with self._dashboard.watching(run) as watch:  # The person has just agreed to these very limits.
            for asked in questions(watch):
                if ("Limits", asked["text"]) in terms:
                    self._dashboard.answer(run, Answer(question=asked["id"], approved=True))
        return Outcome(f"Run {run} has started.", page=f"/runs/{run}")

    def preview_backlog(self, wanted: NewBacklog) -> Json:
        return self._offer(wanted, self._backlog_terms(wanted))

    def start_backlog(self, wanted: NewBacklog) -> Outcome:
        self._take(wanted, self._backlog_terms(wanted))
        prepared = self._prepare(wanted, dry_run=False)
        commands.decide(folder := BacklogFolder(self._root, prepared.backlog.id), approved=True)
        observer = commands.BacklogObserver(detach=True)
        status = asyncio.run(commands.start(prepared, observer, registry())).status
        said = "The backlog has started." if status == "running" else f"The backlog is {status}."
        return Outcome(said, status not in ("running", "delivered"), f"/backlogs/{folder.run}")
