"""Starts a ticket's run: on the backlog's base, or stacked on the tickets that it needs."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count
from typing import Any, cast

from recif.app.backlog.store import Backlog, BacklogFolder
from recif.app.backlog.tickets import Ticket
from recif.app.options import Options
from recif.app.project import Project, state_of
from recif.app.run import rounds, runs
from recif.app.run.driver import RunObserver
from recif.app.run.unfinished import combine
from recif.app.settings import layered
from recif.core.brief import HeadStart
from recif.core.config.schema import Limits
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.kernel.folder import RunFolder, new_run_id
from recif.modules.registry import Registry
from recif.reports.result import Result


def _stack(project: Project, base: str, below: Sequence[RunFolder]) -> tuple[str, dict[str, Any]]:
    """Returns the commit to start from, and what stacking adds to the charter."""
    repository = project.repository
    heads = {run.run: state_of(rounds.latest(project, run)).head for run in below}
    if not (heads := {run: head for run, head in heads.items() if not repository.is_ancestor(head, base)}):
        return base, {}
    commit, conflicts = combine(repository, base, [*heads.values()])
    fields: dict[str, Any] = {"origin": base, "follows": [*heads][-1]}
    if not conflicts:
        return commit, fields
    # Conflict markers are no base for checks: the agent resolves them as part of its work.
    start = HeadStart(
        commit=commit, conflicts=conflicts, parents=[*heads.values()], feedback=render("stacked")
    )
    return base, fields | {"head_start": start}


def _branch(project: Project, backlog: Backlog, ticket: Ticket) -> str | None:
    """Numbers the name that was given, after the ticket's issue or place, and past those that exist."""
    if not (name := backlog.options.get("branch")):
        return None
    first = f"{name}-{ticket.issue or backlog.tickets.index(ticket) + 1}"
    names = (f"{first}-{again}" if again > 1 else first for again in count(1))
    return next(each for each in names if not project.repository.resolve(f"refs/heads/{each}"))


async def start(
    project: Project,
    folder: BacklogFolder,
    backlog: Backlog,
    ticket: Ticket,
    below: Sequence[RunFolder],
    limits: Limits,
    observer: RunObserver,
    registry: Registry,
) -> Result:
    base, fields = await in_thread(_stack, project, backlog.base, below)
    options: dict[str, Any] = backlog.options | limits.model_dump() | {"base": base, "onto": backlog.onto}
    options["branch"] = _branch(project, backlog, ticket)
    if "head_start" in fields:
        options["settings"] = layered(options.get("settings", {}), {"modules": {"orchestration": "solo"}})
    folder.assign(ticket, run := new_run_id())
    fields |= {"run": run, "backlog": backlog.id, "title": ticket.title, "issue": ticket.issue}
    fields |= {"snapshot": backlog.snapshot, "opens_pull": bool(options.get("pr"))}
    return await runs.start(ticket.goal, cast(Options, options), observer, registry, **fields)
