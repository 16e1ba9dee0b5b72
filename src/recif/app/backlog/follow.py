"""Follows the pull request of a run, or those of a backlog, within the budget that paid for the work."""

from __future__ import annotations

from dataclasses import replace

from recif.app.backlog.budget import SHARED, used
from recif.app.backlog.status import cost_of
from recif.app.backlog.store import BacklogFolder
from recif.app.project import Project, state_of
from recif.app.pulls import commands
from recif.app.pulls.commands import Following
from recif.app.pulls.follow import Followed, Left
from recif.app.run import rounds
from recif.app.run.driver import RunObserver
from recif.app.settings import check_flags
from recif.core.errors import BusyError
from recif.kernel.folder import RunFolder
from recif.modules.registry import Registry


class FollowResult(Followed):
    """Describes the pull request that most needs a person, or else the first."""

    pulls: list[Followed]


async def follow(
    project: Project, name: str | None, asked: Following, observer: RunObserver, registry: Registry
) -> FollowResult:
    """A limit that is given is the new total of the run with its rounds, or of its backlog."""
    check_flags(limits := {name: value for name, value in asked.limits.items() if value is not None})
    if backlog := BacklogFolder.named(project.root, name):
        carried = [RunFolder(project.root, each.earlier) for each in backlog.read().tickets if each.earlier]
        runs = [*(run for run in carried if run.journal.exists()), *backlog.runs]
    else:
        runs = [rounds.first(project.run(name))]
        part_of = state_of(runs[0]).charter.backlog
        backlog = BacklogFolder(project.root, part_of) if part_of else None
    if backlog and backlog.live:
        raise BusyError(f"{backlog.run} is still at work on its budget.", "Follow it when it has ended.")
    if backlog:
        whole = backlog.update(limits=backlog.read().limits.model_copy(update=limits)).limits
        limits = {limit: getattr(whole, limit) for limit in SHARED}

    def left() -> Left:
        usage = backlog and cost_of(backlog).usage
        return {limit: limits[limit] - used(usage, limit) for limit in SHARED} if usage else {}

    pulls = await commands.follow(project, runs, replace(asked, limits=limits), observer, registry, left)
    return FollowResult(**vars(max(pulls, key=lambda pull: pull.exit_code)), pulls=pulls)
