"""`recif.backlog`, `recif.pr` and `recif.follow`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Unpack

from recif.app.api import blocking
from recif.app.backlog import commands as backlogs
from recif.app.backlog.follow import FollowResult
from recif.app.backlog.follow import follow as follow_pulls
from recif.app.backlog.prepare import prepare
from recif.app.backlog.store import BacklogFolder
from recif.app.modules import registry
from recif.app.options import Options, StrPath
from recif.app.project import Project
from recif.app.pulls.commands import Following, Opened, open_pull
from recif.app.run.driver import RunObserver
from recif.core.errors import InputError
from recif.kernel.hooks import Module
from recif.kernel.journal import Listener
from recif.reports.backlog import BacklogResult


async def abacklog(
    file: StrPath | None = None, *, label: str | None = None, **options: Unpack[Options]
) -> BacklogResult:
    """Works through the tickets of a file, a folder or a label. The same call again goes on with them."""
    options["yes"] = options.get("yes", options.get("oversight") is None)
    observer = backlogs.BacklogObserver(wait=bool(options.get("wait")), detach=bool(options.get("detach")))
    return await backlogs.start(prepare(file, label, options), observer, registry(options.get("modules", ())))


def backlog(
    file: StrPath | None = None, *, label: str | None = None, **options: Unpack[Options]
) -> BacklogResult:
    """Runs `abacklog` and waits for its result."""
    return blocking(abacklog(file, label=label, **options))


def cancel_backlog(backlog: str | None = None, *, project_dir: StrPath | None = None) -> BacklogResult:
    """Stops a backlog, the latest by default, and saves the work of its runs."""
    project = Project.find(project_dir)
    if not (folder := BacklogFolder.named(project.root, backlog or "backlog")):
        raise InputError(f"'{backlog}' is not the id of a backlog.", "For a run, call `cancel`.")
    return blocking(backlogs.cancel(project, folder))


def pr(run: str | None = None, *, draft: bool = False, project_dir: StrPath | None = None) -> Opened:
    """Pushes a run's branch, and opens or updates its pull request."""
    project = Project.find(project_dir)
    return blocking(open_pull(project, project.run(run), RunObserver(), registry(), draft))


def follow(
    run: str | None = None,
    *,
    once: bool = False,
    max_rounds: int | None = None,
    budget_usd: float | None = None,
    max_tokens: int | None = None,
    project_dir: StrPath | None = None,
    on_event: Listener | None = None,
    modules: Sequence[Module] = (),
) -> FollowResult:
    """Acts on the reviews, failed checks and conflicts of a run's pull request, or of a backlog's."""
    asked = Following(once, max_rounds, {"budget_usd": budget_usd, "max_tokens": max_tokens})
    return blocking(
        follow_pulls(Project.find(project_dir), run, asked, RunObserver(on_event), registry(modules))
    )
