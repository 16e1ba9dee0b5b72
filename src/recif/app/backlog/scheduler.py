"""Runs a backlog's tickets, a few at a time, until none can go on."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from recif.app.backlog import ticket_run
from recif.app.backlog.budget import SHARED, Account, SharedBudget
from recif.app.backlog.store import BacklogFolder
from recif.app.backlog.tickets import Ticket, in_order
from recif.app.monitor.follow import RunFollower
from recif.app.options import LimitOptions
from recif.app.project import Project
from recif.app.run import rounds, runs
from recif.app.run.driver import RunObserver
from recif.core.config.schema import Config, Limits
from recif.core.errors import BusyError, InputError, RecifError
from recif.core.events import Event, RunStarted
from recif.core.session import Usage
from recif.kernel.folder import RunFolder
from recif.modules.registry import Registry
from recif.reports.result import Result, result_of
from recif.reports.state import RunState

Progress = Callable[[Ticket, Result | None], None]
"""Hears that a ticket's run has begun, and then how it stopped."""
_TICK = 0.05


@dataclass
class _Place:
    """Where a ticket stands."""

    ticket: Ticket
    account: Account
    run: RunFolder | None = None
    stage: str = "new"
    """One of new, open, stopped, short, asking, elsewhere, delivered, failed and put off."""
    reset_at: float = 0
    seconds: float = 0
    task: asyncio.Task[None] | None = None
    seen: tuple[int, int, bool] | None = None
    """Its files when they were last read."""
    last_limits: Limits | None = None


class Scheduler:
    def __init__(
        self,
        project: Project,
        folder: BacklogFolder,
        config: Config,
        registry: Registry,
        progress: Progress,
        wait: bool,
    ) -> None:
        """`wait` is whether to stay up for a person's answer. A usage limit is always waited out."""
        self._project, self._folder, self._registry = project, folder, registry
        self._progress, self._wait = progress, wait
        self._backlog = backlog = folder.update(limit="", errors={}, pr_errors={})
        self._budget = SharedBudget(backlog.limits, config.serial_checks, backlog.base, self._claimants)
        self._clock, self._publishing = folder.clock, asyncio.Lock()
        self._errors: list[InputError] = []
        found, counted = folder.runs_of(backlog.tickets), {run.run: run for run in folder.runs}
        self._places = {
            each.key: _Place(each, Account(Usage()), found.get(each.key)) for each in backlog.tickets
        }
        self._ordered = [self._places[ticket.key] for ticket in in_order(backlog.tickets)]
        for key, place in self._places.items():
            if place.run:
                self._read(place, again=True)
            self._budget.accounts[key] = (
                place.account if not place.run or place.run.run in counted else Account(Usage())
            )
        own = {run.run for run in found.values()}
        others = [each for run in counted.values() for each in rounds.every(run) if each.run not in own]
        self._budget.other = sum((RunFollower(each).state.cost.usage for each in others), Usage())

    def _read(self, place: _Place, again: bool = False) -> Result:
        """Takes a ticket's stage from its run. With `again`, one that stopped on an error is retried."""
        assert place.run
        place.seen = _files(place.run)
        watch = RunFollower(place.run)
        result, ended = result_of(watch.state, str(place.run.report), watch.live), watch.state.ended
        place.account.spent, place.seconds = watch.state.cost.usage, watch.state.seconds
        place.reset_at = 0 if again else result.reset_at or 0
        if ended and ended.final:
            place.stage = "delivered" if result.status == "delivered" else "failed"
        elif watch.live:
            place.stage = "elsewhere"
        elif result.status == "waiting":
            is_asking = result.questions and not watch.posted and not result.reset_at
            place.stage = "asking" if is_asking else "stopped"
        elif result.status == "exhausted":
            place.stage = "short"
        else:
            place.stage = "stopped" if again or result.status == "interrupted" else "put off"
        return result

    def _claimants(self) -> set[str]:
        """Lists the tickets that keep a share: the unfinished, less those behind one that cannot go on."""
        stuck, found = set[str](), set()
        for place in self._ordered:
            key, is_behind = (
                place.ticket.key,
                place.stage == "new" and not stuck.isdisjoint(place.ticket.needs),
            )
            if is_behind or place.account.is_short or place.stage in ("short", "failed", "put off"):
                stuck.add(key)
            if not is_behind and place.stage not in ("delivered", "failed", "put off"):
                found.add(key)
        return found

    def _is_ready(self, place: _Place) -> bool:
        needs = [self._places[key] for key in place.ticket.needs]
        is_free = place.stage == "new" and all(each.stage == "delivered" and not each.task for each in needs)
        return is_free or (place.stage in ("stopped", "short") and not place.task)

    def _start_ready(self) -> str:
        """Opens what can go on now, and names the limit, if any, that holds the rest back."""
        places, budget, lacking = self._places.values(), self._budget, ""
        left = self._backlog.limits.max_time - self._clock.seconds
        free = budget.limits.jobs - sum(each.stage == "open" and not each.account.is_short for each in places)
        if free <= 0 or any(each.reset_at > time.time() for each in places):
            return ""
        # What a crash left may still be spending, and each ticket gets a turn before any gets a second.
        ready = sorted(
            filter(self._is_ready, places), key=lambda each: ("stopped", "new", "short").index(each.stage)
        )
        shares = budget.shares() if ready else {}
        for place in ready:
            key, was_cut = place.ticket.key, place.stage == "stopped"
            if not was_cut and (limit := "max_time" if left <= 0 else budget.lacks(key, shares)):
                lacking = limit
            elif was_cut or free > 0:
                free -= 1
                share = left / 2 if place is not ready[-1] and len(ready) > budget.limits.jobs else left
                limits = budget.grant(key, shares, max_time=place.seconds + max(share, 1e-3))
                if place.stage == "short" and limits == place.last_limits:
                    place.account.limits, lacking = None, SHARED[0]
                    continue
                place.stage, place.last_limits = "open", limits
                place.task = asyncio.create_task(self._work(place, limits))
        return lacking

    async def _work(self, place: _Place, limits: Limits) -> None:
        def follow(event: Event) -> None:
            if isinstance(event, RunStarted):
                place.account.state, place.run = (
                    RunState([event]),
                    RunFolder(self._project.root, event.charter.run),
                )
            elif place.account.state:
                place.account.state.apply(event)

        project, observer = self._project, RunObserver(follow, group=self._budget)
        self._progress(place.ticket, None)
        try:
            if place.run:
                given = cast(LimitOptions, limits.model_dump())
                await runs.resume(place.run.run, given, observer, self._registry, project.root)
            else:
                below = [run for key in place.ticket.needs if (run := self._places[key].run)]
                ticket = self._folder, self._backlog, place.ticket
                await ticket_run.start(project, *ticket, below, limits, observer, self._registry)
        except BusyError:
            pass
        except RecifError as error:
            self._errors += [error] if isinstance(error, InputError) else []
            self._note("errors", place, str(error))
            self._progress(
                place.ticket, Result(run="", status="failed", reason=str(error), branch="", report="")
            )
            place.stage = "put off"
            return
        finally:
            place.account.state = place.account.limits = None
        self._progress(place.ticket, await self._published(place, self._read(place)))

    def _note(self, field: str, place: _Place, text: str) -> None:
        self._backlog = self._folder.update(
            **{field: getattr(self._backlog, field) | {place.ticket.key: text}}
        )

    async def _published(self, place: _Place, result: Result, at_the_end: bool = False) -> Result:
        """Opens a ticket's pull request, if they were asked for, once its run will not go on."""
        if not self._backlog.options.get("pr") or not (at_the_end or place.stage in ("delivered", "failed")):
            return result
        from recif.app.pulls.commands import with_pull

        async with self._publishing:  # Forges limit the rate of writes that overlap.
            result = await with_pull(self._project, result, RunObserver(group=self._budget), self._registry)
        if result.pr_error:
            self._note("pr_errors", place, result.pr_error)
        return result

    async def _publish_all(self, *stages: str) -> None:
        for place in self._ordered if self._backlog.options.get("pr") else ():
            if place.stage in stages and place.run:
                await self._published(place, self._read(place), at_the_end=True)

    def _reap(self) -> None:
        for place in self._places.values():
            if place.task and place.task.done():
                task, place.task = place.task, None
                task.result()
            elif place.stage in ("asking", "elsewhere") and place.run and _files(place.run) != place.seen:
                self._read(place)
                if place.stage in ("delivered", "failed"):
                    place.task = asyncio.create_task(self._publish_one(place))

    async def _publish_one(self, place: _Place) -> None:
        self._progress(place.ticket, await self._published(place, self._read(place)))

    @property
    def _cannot_start(self) -> bool:
        """Whether the fault is the project's and not a ticket's: no run has begun, and two failed alike."""
        return len(self._errors) > len(set(map(str, self._errors))) and not self._folder.runs

    async def run(self) -> None:
        """Raises `InputError` if no ticket could start. If cancelled, it saves every run's work first."""
        places = self._places.values()
        try:
            await self._publish_all("delivered", "failed")
            while True:
                self._reap()
                is_stopping = self._folder.cancel.exists() or self._cannot_start
                limit = "" if is_stopping else self._start_ready()
                busy = [place for place in places if place.task]
                for place in busy if self._folder.cancel.exists() else ():
                    if place.run and place.stage == "open" and place.run.path.exists():
                        place.run.cancel.touch()
                waited_for = ("stopped", "elsewhere", *(["asking"] if self._wait else []))
                if not busy and (is_stopping or not any(place.stage in waited_for for place in places)):
                    break
                self._clock.start() if busy else self._clock.stop()
                self._clock.save()
                await asyncio.sleep(_TICK)
        finally:
            tasks = [place.task for place in places if place.task]
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._clock.stop()
            self._clock.save(always=True)
        if self._errors and not self._folder.runs:
            raise self._errors[0]
        self._folder.update(limit=limit)
        await self._publish_all("short")


def _files(run: RunFolder) -> tuple[int, int, bool]:
    return run.journal.stat().st_size, len(list(run.inbox.glob("*.json"))), run.live
