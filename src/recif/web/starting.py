"""Starts a run, once the person has seen what it would start with."""

from __future__ import annotations

import asyncio
import secrets
from typing import cast

from recif.app import start
from recif.app.modules import registry
from recif.app.options import Options
from recif.app.run.driver import RunObserver
from recif.core.errors import InputError
from recif.memory.records import digest
from recif.reports.narration import describe_start
from recif.reports.result import preview_of
from recif.web.dashboard import Dashboard
from recif.web.decisions import Answer, NewWork, Outcome
from recif.web.encoding import Json
from recif.web.questions import questions


class Starter:
    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard = dashboard
        self._shown: dict[str, str] = {}
        """What each preview said, by its `seen`. One is good for one start."""

    def _options(self, wanted: NewWork) -> Options:
        given = wanted.model_dump(exclude={"seen", "goal", "checks"}, exclude_none=True)
        checks = [line for line in wanted.checks.splitlines() if line.strip()]
        return cast(Options, given | {"checks": checks, "project_dir": self._dashboard.project.root})

    def _terms(self, wanted: NewWork) -> list[tuple[str, str]]:
        charter = preview_of(start.preview(wanted.goal, self._options(wanted) | {"dry_run": True})).charter
        return [
            *describe_start(charter, charter.config.limits),
            ("From", f"{charter.onto or 'HEAD'} at {charter.base[:12]}"),
            ("Oversight", charter.config.oversight),
            *[("Then", "It is pushed, and a pull request is opened.")] * wanted.pr,
        ]

    def _offer(self, wanted: NewWork, terms: list[tuple[str, str]]) -> Json:
        self._shown[seen := secrets.token_hex(8)] = digest(wanted.model_dump(exclude={"seen"}), terms)
        return {"terms": terms, "seen": seen}

    def _take(self, wanted: NewWork, terms: list[tuple[str, str]]) -> None:
        if (shown := self._shown.pop(wanted.seen or "", None)) is None:
            raise InputError("This was started already, or its limits were not shown.", "Show them first.")
        if shown != digest(wanted.model_dump(exclude={"seen"}), terms):
            problem = "What it would start with has changed since you saw it, so nothing was started."
            raise InputError(problem, "Show its limits again.")

    def preview_run(self, wanted: NewWork) -> Json:
        return self._offer(wanted, self._terms(wanted))

    def start_run(self, wanted: NewWork) -> Outcome:
        self._take(wanted, terms := self._terms(wanted))
        options = self._options(wanted) | {"detach": True}
        run = asyncio.run(start.start(wanted.goal, options, RunObserver(), registry())).run
        with self._dashboard.watching(run) as watch:  # The person has just agreed to these very limits.
            for asked in questions(watch):
                if ("Limits", asked["text"]) in terms:
                    self._dashboard.answer(run, Answer(question=asked["id"], approved=True))
        return Outcome(f"Run {run} has started.", page=f"/runs/{run}")
