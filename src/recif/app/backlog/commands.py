"""What a person asks of a backlog: to start it, go on with it, approve it or cancel it."""

from __future__ import annotations

import asyncio
import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, cast

from recif.app.backlog.prepare import Prepared
from recif.app.backlog.scheduler import Progress, Scheduler
from recif.app.backlog.status import result_of_backlog
from recif.app.backlog.store import Backlog, BacklogFolder
from recif.app.options import Options
from recif.app.project import Project, refuse_agents, state_of, working_folder
from recif.app.run import runs
from recif.app.run.notify import notify
from recif.app.settings import check_flags, load_config
from recif.core.errors import InputError, PreflightError
from recif.core.secrets.masking import Masker
from recif.core.system.files import write_atomic
from recif.core.translation import in_language
from recif.modules.registry import Registry
from recif.reports.backlog import BacklogItem, BacklogResult, markdown, tally
from recif.runtimes.launcher import launcher


@dataclass(frozen=True)
class BacklogObserver:
    progress: Progress = lambda ticket, result: None
    ask: Callable[[Backlog], bool | None] | None = None
    """Asks a person to approve the limits. None from it leaves the backlog waiting."""
    wait: bool = False
    detach: bool = False


def _unstarted(backlog: Backlog, status: str) -> BacklogResult:
    titles = {ticket.key: Masker().text(ticket.title) for ticket in backlog.tickets}
    items = [
        BacklogItem(title=titles[ticket.key], status="pending", needs=[titles[key] for key in ticket.needs])
        for ticket in backlog.tickets
    ]
    return BacklogResult(
        backlog="",
        source=backlog.source,
        status=status,
        limits=backlog.limits,
        items=items,
        warnings=backlog.notices,
    )


async def start(prepared: Prepared, observer: BacklogObserver, registry: Registry) -> BacklogResult:
    backlog, project = prepared.backlog, prepared.project
    if not project:
        return _unstarted(backlog, "dry-run" if backlog.tickets else "delivered")
    folder = BacklogFolder(project.root, backlog.id)
    try:
        return await resume(project, folder, {}, observer, registry)
    except PreflightError:
        if not folder.runs:
            shutil.rmtree(folder.path)
        raise


async def resume(
    project: Project,
    folder: BacklogFolder,
    limits: Mapping[str, Any],
    observer: BacklogObserver,
    registry: Registry,
) -> BacklogResult:
    """Goes on with a backlog. A limit given here is its new total."""
    refuse_agents()
    check_flags(given := {name: value for name, value in limits.items() if value is not None})
    if observer.detach and registry.given:
        raise InputError("A detached backlog cannot be given `modules`.", "Put them in .recif/modules/.")
    lock = folder.lock()
    try:
        folder.cancel.unlink(missing_ok=True)
        backlog = folder.update(limits=folder.read().limits.model_copy(update=given))
        if not backlog.approved and observer.ask and (answer := observer.ask(backlog)) is not None:
            backlog = decide(folder, answer)
        if not observer.detach or not (backlog.approved or observer.wait):
            return await _drive(project, folder, observer, registry)
    finally:
        launcher.dismiss()
        os.close(lock)
    return await _detach(project, folder, observer.wait)


async def _drive(
    project: Project, folder: BacklogFolder, observer: BacklogObserver, registry: Registry
) -> BacklogResult:
    options = cast(Options, folder.read(secrets=True).options)
    config = load_config(project.root, working_folder(options.get("project_dir")), options)

    def finish() -> BacklogResult:
        result = result_of_backlog(project, folder, live=False)
        with in_language(config.language):
            write_atomic(folder.report, markdown(result))
        event = "question" if result.status == "waiting" and not folder.read().approved else "end"
        news = " ".join(
            [result.status, str(result.limits), *(f"{each.run} {each.status}" for each in result.items)]
        )
        facts = {"event": event, "backlog": folder.run, "status": result.status, "goal": result.source}
        facts |= {"message": tally(result), "report": result.report}
        notify(config.notify, project.root, folder.path, news, result, **facts)
        return result

    if observer.wait and not folder.read().approved:
        finish()
        while not (folder.read().approved or folder.cancel.exists()):
            await asyncio.sleep(0.2)
    if folder.read().approved:
        try:
            await Scheduler(project, folder, config, registry, observer.progress, observer.wait).run()
        except asyncio.CancelledError:
            finish()
            raise
    return finish()


async def _detach(project: Project, folder: BacklogFolder, wait: bool) -> BacklogResult:
    def is_at_work() -> bool:
        started = any(state_of(run).root.started for run in folder.runs[:1])
        return folder.live and (started or not folder.read().approved)

    process = runs.detach(project, folder, wait=wait)
    await runs.await_start(process, is_at_work)
    if process.poll() == InputError.exit_code:
        raise PreflightError(next(iter(folder.read().errors.values()), f"See {folder.path}/coordinator.log."))
    return result_of_backlog(project, folder)


def decide(folder: BacklogFolder, approved: bool) -> Backlog:
    """Approves a backlog's limits, or cancels it."""
    refuse_agents()
    if not approved:
        folder.cancel.touch()
    return folder.update(approved=approved)


async def cancel(project: Project, folder: BacklogFolder) -> BacklogResult:
    """Stops every run of a backlog and saves its work, whether or not its coordinator is alive."""
    refuse_agents()
    folder.cancel.touch()
    while folder.live:
        await asyncio.sleep(0.05)
    for run in folder.runs:
        if not state_of(run).ended:
            await runs.cancel(run.run, project.root)
    return result_of_backlog(project, folder)
