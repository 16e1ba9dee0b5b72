"""Finds the backlog that a command goes on with, or makes a new one."""

from __future__ import annotations

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from recif.app.backlog import sources
from recif.app.backlog.status import is_over
from recif.app.backlog.store import PREFIX, Backlog, BacklogFolder
from recif.app.backlog.tickets import Ticket
from recif.app.options import NOT_FOR_BACKLOGS, LimitOptions, Options, StrPath
from recif.app.project import Project, project_root, refuse_agents, working_folder
from recif.app.run import runs
from recif.app.run.charter import build_charter
from recif.app.run.inputs import read_inputs
from recif.core.brief import Charter
from recif.core.errors import InputError
from recif.core.system.locks import locked
from recif.core.system.places import RUNS
from recif.kernel.folder import new_run_id

_ONLY_NOW = ("detach", "wait", "dry_run", "snapshot", "init", "modules", *LimitOptions.__annotations__)


@dataclass(frozen=True)
class Prepared:
    backlog: Backlog
    charter: Charter
    """What each ticket's run starts from, less its goal."""
    project: Project | None = None
    """None in a dry run, and if there is nothing to do."""


def _tickets(
    path: Path | None, label: str | None, root: Path, options: Options, earlier: BacklogFolder | None
) -> tuple[list[Ticket], list[str]]:
    if path and not options.get("pr"):
        return sources.from_path(path, root)
    from recif.app.pulls.commands import remote_for

    with closing(remote_for(options)) as remote:
        if path:
            return sources.from_path(path, root)
        begun = {ticket.issue for ticket in earlier.read().tickets} if earlier else set()
        return sources.from_label(remote, str(label), begun)


def _continued(project: Project, earlier: BacklogFolder, new: Backlog, options: Options) -> Backlog:
    """Puts today's tickets in the earlier backlog. If that is over, new work gets a new one."""
    old = earlier.read(secrets=True)
    carried = {ticket.key: ticket for ticket in old.tickets if ticket.earlier}
    tickets = [
        each.model_copy(update={"earlier": carried[each.key].earlier})
        if each.key in carried and each.goal == carried[each.key].goal
        else each
        for each in new.tickets
    ]
    found, known = earlier.runs_of(tickets), {(each.key, each.goal, *each.needs) for each in old.tickets}
    is_more = any(
        each.key not in found and (each.key, each.goal, *each.needs) not in known for each in tickets
    )
    if is_more and is_over(project, earlier):
        done = [
            each.model_copy(update={"earlier": found[each.key].run}) if each.key in found else each
            for each in tickets
        ]
        return new.model_copy(update={"tickets": done})
    given: dict[str, Any] = {name: options.get(name) for name in LimitOptions.__annotations__}
    limits = old.limits.model_copy(update={name: value for name, value in given.items() if value is not None})
    changes = {"options": new.options, "limits": limits, "tickets": tickets, "notices": new.notices}
    return old.model_copy(update=changes | {"approved": old.approved or new.approved})


def prepare(file: StrPath | None, label: str | None, options: Options) -> Prepared:
    """Reads the tickets and checks the options. It stores the backlog, unless it is a dry run."""
    refuse_agents()
    if bool(file) == bool(label):
        raise InputError("A backlog takes either a file or a label.", "Give one: recif backlog TODO.md")
    for name in filter(options.get, NOT_FOR_BACKLOGS):
        raise InputError(f"`{name}` is for one run, not for a backlog.", "Leave it out.")
    start = working_folder(options.get("project_dir"))
    root, path = project_root(start), (start / Path(file).expanduser()).resolve() if file else None
    source = (
        f"label {label}" if not path else str(path.relative_to(root) if path.is_relative_to(root) else path)
    )
    earlier = next((each for each in BacklogFolder.every(root)[::-1] if each.read().source == source), None)
    tickets, notices = _tickets(path, label, root, options, earlier)
    options = options | {"project_dir": start}
    sample = options | {"branch": options.get("branch") and f"{options.get('branch')}-0"}
    goal, project = f"Work through the tickets of {source}", None
    if options.get("dry_run") or not (tickets or earlier):
        charter = runs.preview(goal, sample)
    else:
        charter = build_charter(inputs := read_inputs(goal, sample), project := runs.project_for(inputs))
    kept = {name: value for name, value in options.items() if name not in _ONLY_NOW and value is not None}
    backlog = Backlog(
        id=f"{PREFIX}{new_run_id()}",
        source=source,
        options=to_jsonable_python(kept),
        limits=charter.config.limits,
        base=charter.base,
        onto=charter.onto,
        snapshot=charter.snapshot,
        tickets=tickets,
        notices=notices,
        approved=charter.config.oversight == "autonomous",
    )
    if earlier and not project:  # A dry run shows the limits and the base that the real one would have.
        backlog = _continued(Project.find(start), earlier, backlog, options)
    return Prepared(_store(project, backlog, options) if project else backlog, charter, project)


def _store(project: Project, backlog: Backlog, options: Options) -> Backlog:
    (project.root / RUNS).mkdir(parents=True, exist_ok=True)
    with locked(project.root / RUNS / "backlogs.lock"):
        if same := [
            each for each in BacklogFolder.every(project.root) if each.read().source == backlog.source
        ]:
            os.close(same[-1].lock())
            backlog = _continued(project, same[-1], backlog, options)
        if not (folder := BacklogFolder(project.root, backlog.id)).path.exists():
            folder.create()
        if backlog.snapshot:  # No branch has it.
            project.repository.set_ref(f"refs/recif/{backlog.id}/base", backlog.base)
        folder.save(backlog)
    return backlog
