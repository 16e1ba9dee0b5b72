"""Reads how a backlog stands from its files, whether it is live, over or crashed."""

from __future__ import annotations

from recif.app.backlog.store import Backlog, BacklogFolder
from recif.app.backlog.tickets import Ticket, in_order
from recif.app.monitor.follow import RunFollower
from recif.app.project import Project, state_of
from recif.app.pulls.record import PullRecord
from recif.app.run import rounds
from recif.core.errors import InputError
from recif.core.formats.text import listing
from recif.core.translation import stored
from recif.kernel.engine import LIMIT_NAMES
from recif.kernel.folder import RunFolder
from recif.reports.backlog import BacklogItem, BacklogResult
from recif.reports.outcome import next_commands, stored_outcome
from recif.reports.state import Cost


def cost_of(folder: BacklogFolder) -> Cost:
    """Adds up its runs and their rounds."""
    every = (each for run in folder.runs for each in rounds.every(run))
    return Cost.of([session for each in every for session in RunFollower(each).state.sessions])


def _with_run(project: Project, backlog: Backlog, ticket: Ticket, run: RunFolder) -> tuple[BacklogItem, bool]:
    """Also says whether the run is over."""
    watch, record = RunFollower(rounds.superseding(project, run)), PullRecord(run)
    result, link = watch.result, record.now.link
    is_over = bool(watch.state.ended and watch.state.ended.final)
    following: str | None = next_commands(watch.state, result)[-1 if is_over else 0]
    if result.status == "delivered":
        following = f"recif pr {run.run}" if ticket.key in backlog.pr_errors else None if link else following
    elif not (is_over or result.questions):
        following = None  # The backlog's own command takes it up.
    reason = " ".join(each.title for each in result.questions) or stored_outcome(result).partition(". ")[2]
    item = BacklogItem(
        title=ticket.title,
        status=result.status,
        run=run.run,
        branch=result.branch,
        pr=link,
        pr_error=backlog.pr_errors.get(ticket.key),
        reason=None if result.status in ("delivered", "exhausted") else reason or None,
        verified_by=result.verified_by,
        proof=result.proof,
        caveats=result.caveats,
        warnings=result.warnings,
        cost_usd=record.cost.usd if run.rounds.exists() else result.cost_usd,
        next=following,
    )
    return item, is_over


def _items(project: Project, folder: BacklogFolder, backlog: Backlog) -> tuple[list[BacklogItem], bool]:
    """Also says whether nothing is left to do."""
    runs, titles = folder.runs_of(backlog.tickets), {each.key: each.title for each in backlog.tickets}
    items, over = dict[str, BacklogItem](), set[str]()
    for ticket in in_order(backlog.tickets):
        failed = [titles[key] for key in ticket.needs if key in over and items[key].status != "delivered"]
        if run := runs.get(ticket.key):
            item, is_over = _with_run(project, backlog, ticket, run)
        elif failed:
            reason = stored("It needs what was not delivered: {tickets}.", tickets=listing(failed))
            item, is_over = BacklogItem(title=ticket.title, status="blocked", reason=reason), True
        else:
            error, is_over = backlog.errors.get(ticket.key), False
            item = BacklogItem(title=ticket.title, status="failed" if error else "pending", reason=error)
        items[ticket.key] = item.model_copy(update={"needs": [titles[key] for key in ticket.needs]})
        over |= {ticket.key} if is_over else set()
    return [items[ticket.key] for ticket in backlog.tickets], len(over) == len(items)


def is_over(project: Project, folder: BacklogFolder) -> bool:
    return _items(project, folder, folder.read())[1]


def _ending(folder: BacklogFolder, backlog: Backlog, statuses: set[str], over: bool) -> tuple[str, str, str]:
    """Returns the status of a backlog that is not running, the reason, and the command to give next."""
    resume = f"recif resume {backlog.id}"
    if statuses <= {"delivered"}:
        return "delivered", "", ""
    if folder.cancel.exists() and not over:
        return "cancelled", stored("It was cancelled."), resume
    if not backlog.approved:
        return (
            "waiting",
            stored("Its limits are not approved yet."),
            f"recif approve {backlog.id} && {resume}",
        )
    if limit := backlog.limit:
        flag, amount = limit.replace("_", "-"), getattr(backlog.limits, limit)
        reason = stored(
            "{budget} ran out (--{flag}).", budget=LIMIT_NAMES[limit], flag=f"{flag} {amount:.10g}"
        )
        return "exhausted", reason, f"{resume} --{flag} {amount * 2:.10g}"
    if "waiting" in statuses:
        return "waiting", "", resume
    if statuses & {"interrupted", "running"} or (
        "pending" in statuses and not statuses & {"failed", "cancelled"}
    ):
        return "interrupted", stored("It was stopped, and its work so far is saved."), resume
    return "partial" if "delivered" in statuses else "failed", "", "" if over else resume


def result_of_backlog(project: Project, folder: BacklogFolder, live: bool | None = None) -> BacklogResult:
    live, backlog = folder.live if live is None else live, folder.read()
    (items, over), cost = _items(project, folder, backlog), cost_of(folder)
    status, reason, following = _ending(folder, backlog, {item.status for item in items}, over)
    if live:
        status, reason, following = "running", "", f"recif monitor {backlog.id}"
    elif not following and any(item.pr for item in items):
        following = f"recif follow {backlog.id}"
    return BacklogResult(
        backlog=backlog.id,
        source=backlog.source,
        status=status,
        reason=reason or None,
        cost_usd=cost.usd,
        tokens=cost.usage.tokens,
        seconds=round(folder.clock.seconds, 3),
        limits=backlog.limits,
        items=items,
        warnings=backlog.notices,
        report=str(folder.report),
        next=following or None,
    )


def listed(project: Project, most: int | None = None) -> list[BacklogResult]:
    """Lists a project's backlogs, newest first."""
    return [result_of_backlog(project, folder) for folder in BacklogFolder.every(project.root)[::-1][:most]]


def asking(folder: BacklogFolder) -> str:
    """Returns the run of the one ticket that has an open question."""
    runs = [run.run for run in folder.runs if state_of(run).questions]
    if not runs:
        raise InputError(
            f"No ticket of {folder.run} has an open question.", f"Go on: recif resume {folder.run}"
        )
    if len(runs) > 1:
        raise InputError("Several tickets have a question.", f"Name the run of one: {listing(runs, 20)}")
    return runs[0]
