"""Brings a run's branch up to date with its base."""

from __future__ import annotations

from recif.app.options import StrPath
from recif.app.project import Project, refuse_agents, state_of
from recif.app.run import rounds, runs
from recif.app.run.driver import RunObserver
from recif.core.errors import InputError
from recif.kernel.folder import RunFolder
from recif.modules.registry import Registry
from recif.reports.result import Result


def round_for(project: Project, folder: RunFolder, onto: str | None) -> RunFolder:
    """Returns the run to drive: a new round, one that was cut short, or the last if it is up to date."""
    repository, state = project.repository, state_of(done := rounds.latest(project, folder))
    if (status := state.status(done.live)) != "delivered":
        over = state.ended and state.ended.final
        fix = f'recif run --from {done.run} "..."' if over else f"recif resume {done.run}"
        raise InputError(f"Run {done.run} is {status}, not delivered.", f"Finish it first: {fix}")
    meant_for = state.charter.onto if repository.resolve(state.charter.onto) else ""
    onto = onto or meant_for or repository.current_branch() or "HEAD"
    if onto == state.charter.branch:
        raise InputError(f"{onto} is the run's own branch.", "Name its base: --onto BRANCH")
    last = state_of(begun := rounds.newest(project, done))
    if not (last.ended and last.ended.final) and last.charter.base == repository.resolve(onto):
        return begun
    return rounds.prepare(project, done, onto=onto) or done


async def update(
    run: str | None,
    onto: str | None,
    observer: RunObserver,
    registry: Registry,
    project_dir: StrPath | None = None,
) -> Result:
    refuse_agents()
    project = Project.find(project_dir)
    if not project.has_checkout:
        raise InputError("There is no branch of yours to catch up with.", "Use it in a git repository.")
    return await runs.resume(
        round_for(project, project.run(run), onto).run, {}, observer, registry, project.root
    )
