"""Shows a backlog with the work of each ticket, and lets a person approve, resume or cancel it."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from recif.app.backlog import commands
from recif.app.backlog.status import cost_of as spent_by
from recif.app.backlog.status import result_of_backlog
from recif.app.backlog.store import Backlog, BacklogFolder
from recif.core.errors import InputError
from recif.core.formats.text import counted, digest
from recif.reports.backlog import BacklogItem, BacklogResult, by_need
from recif.web.branches import Branch, Branches, Position
from recif.web.dashboard import Dashboard
from recif.web.decisions import Choice, NewLimits, Outcome, Seen
from recif.web.documents import cost_of
from recif.web.encoding import Json


def _seen(backlog: Backlog, result: BacklogResult) -> str:
    return digest(result.status, backlog.approved, backlog.limits, backlog.tickets, backlog.options)


class Backlogs:
    def __init__(self, dashboard: Dashboard, branches: Branches) -> None:
        self._dashboard, self._project, self._branches = dashboard, dashboard.project, branches
        self._turn = threading.Lock()

    def _folder(self, name: str) -> BacklogFolder:
        if not (folder := BacklogFolder.named(self._project.root, name)):
            raise InputError(f"'{name}' is not the id of a backlog.")
        return folder

    def read(self, folder: BacklogFolder, position: Position) -> tuple[Json, list[Branch]]:
        """Gives what the pages show of it, and its tickets' branches."""
        backlog, result = folder.read(), result_of_backlog(self._project, folder)
        own = [each.run for each in folder.runs]
        runs = dict.fromkeys([*own, *(item.run for item in result.items if item.run)])
        branches = {run: self._branches.of(run, position) for run in runs}
        tickets = {id(item): ticket for item, ticket in zip(result.items, backlog.tickets, strict=True)}

        def row(item: BacklogItem) -> Json:
            ticket, known = tickets[id(item)], item.model_dump(include={"title", "needs", "pr_error"})
            work = branches[item.run].row if item.run else {"goal": ticket.goal, "reason": item.reason}
            if item.status == "exhausted":  # Its run's reason names a limit that the person never gave.
                known["reason"] = "It has used up its share of the limits."
            return work | known | {"status": item.status, "key": ticket.key}

        def is_open(item: BacklogItem) -> bool:
            if not item.run:
                return item.status != "blocked"
            return item.status == "cancelled" or not branches[item.run].result.over

        in_order = [item for group in by_need(result.items).values() for item in group]
        sessions = [session for run in own for each in branches[run].runs for session in each.sessions]
        shown = {
            **result.model_dump(include={"backlog", "source", "status", "reason", "limits", "warnings"}),
            "approved": backlog.approved,
            "limit": backlog.limit,
            "terms": str(backlog.limits),
            "opens_pulls": bool(backlog.options.get("pr")),
            "resumable": result.status != "running" and any(map(is_open, result.items)),
            "cost": cost_of(sessions),
            "tickets": [*map(row, in_order)],
            "seen": _seen(backlog, result),
        }
        return shown, [branches[item.run] for item in result.items if item.run]

    def show(self, name: str) -> Json:
        return self.read(self._folder(name), self._branches.position())[0]

    @contextmanager
    def _deciding(self, name: str, decision: Seen) -> Iterator[tuple[BacklogFolder, Backlog]]:
        with self._turn:
            backlog = (folder := self._folder(name)).read()
            result = result_of_backlog(self._project, folder)
            decision.refuse_unless(_seen(backlog, result), f"The backlog, now {result.status}, has changed")
            yield folder, backlog

    def answer(self, name: str, choice: Choice) -> Outcome:
        with self._deciding(name, choice) as (folder, backlog):
            if backlog.approved:
                raise InputError("Its limits are approved already, so nothing was done.")
            commands.decide(folder, choice.approved)
            if not choice.approved:
                return Outcome("Rejected. No ticket was started.")
            if not folder.live:
                self._dashboard.drive_backlog(folder, {})
        return Outcome(f"Approved. Work has started on {counted(len(backlog.tickets), 'ticket')}.")

    def resume(self, name: str, wanted: NewLimits) -> Outcome:
        with self._deciding(name, wanted) as (folder, backlog):
            limits = wanted.given()
            wanted.refuse_used_up(backlog.limits, backlog.limit, spent_by(folder).usage, folder.clock.seconds)
            status = self._dashboard.drive_backlog(folder, limits).status
        if status == "waiting":
            return Outcome("It is waiting for your answer.", True)
        return Outcome("Resumed with the new limits." if limits else "Resumed.")

    def cancel(self, name: str, decision: Seen) -> Outcome:
        with self._deciding(name, decision) as (folder, _):
            status = asyncio.run(commands.cancel(self._project, folder)).status
        if status == "cancelled":
            return Outcome("Cancelled. The work so far is saved.")
        return Outcome(f"The backlog had already ended ({status}), so nothing was cancelled.", True)
