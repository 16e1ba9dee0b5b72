"""Adds to a run's branch: merges in a moved base or a person's push, or acts on their comments.

A round is a run of its own with the same goal. It judges the whole change again, and the branch moves only
forwards, and only if it delivers.
"""

from __future__ import annotations

import shutil
from collections.abc import Mapping, Sequence
from typing import Any

from recif.app.project import Project, state_of, state_with_secrets
from recif.app.run.driver import Driver, RunObserver
from recif.app.run.unfinished import combine, head_start
from recif.core.brief import Brief, Charter, HeadStart, Remark
from recif.core.errors import BusyError, InputError
from recif.core.events import RunStarted
from recif.core.prompts import render
from recif.core.translation import language, stored
from recif.kernel.folder import RunFolder, new_run_id
from recif.modules.registry import Registry
from recif.reports.proof import lasting_caveats
from recif.reports.state import RunState
from recif.workspace.repository import Repository


def _rounds(folder: RunFolder) -> list[RunFolder]:
    found = [RunFolder(folder.project, file.name) for file in sorted(folder.rounds.glob("*"))]
    return [each for each in found if each.journal.exists()]


def every(folder: RunFolder) -> list[RunFolder]:
    """Lists a run and all the rounds that followed it."""
    return [folder, *(later for each in _rounds(folder) for later in every(each))]


def first(folder: RunFolder) -> RunFolder:
    """Returns the run that made a run's branch."""
    charter = state_of(folder).charter
    return first(RunFolder(folder.project, charter.follows)) if charter.is_round else folder


def _is_delivered(folder: RunFolder) -> bool:
    return state_of(folder).status(live=False) == "delivered"


def latest(project: Project, folder: RunFolder) -> RunFolder:
    """Returns the newest run that delivered on a run's branch, or else the run that made the branch."""
    if (charter := state_of(folder).charter).is_round and not _is_delivered(folder):
        folder = project.run(charter.follows)
    while later := [each for each in _rounds(folder) if _is_delivered(each)]:
        folder = later[-1]
    return folder


def superseding(project: Project, folder: RunFolder) -> RunFolder:
    """Returns the run that stands for this one: a later round that delivered, if there is one."""
    return latest(project, folder) if any(map(_is_delivered, _rounds(folder))) else folder


def newest(project: Project, folder: RunFolder) -> RunFolder:
    """Returns the newest run on a run's branch, whatever its status."""
    folder = latest(project, folder)
    return [folder, *_rounds(folder)][-1]


def _commit(repository: Repository, name: str) -> str:
    if not (commit := repository.resolve(name)):
        raise InputError(f"There is no branch or commit '{name}'.", "Name one of this repository.")
    return commit


def _merge_base_in(repository: Repository, charter: Charter, work: str, base: str) -> tuple[str, list[str]]:
    """Merges a base in. If the work began on a snapshot, or on a commit since rewritten, only it is kept."""
    lines = filter(None, [base, repository.resolve(charter.onto)])
    if any(repository.is_ancestor(charter.origin, line) for line in lines):
        return combine(repository, work, [base])
    merged = repository.merge(work, base, charter.origin)
    return repository.commit(merged.tree, [work, base], f"Merge {base[:12]}"), merged.conflicts


def _brief(state: RunState, asked: str) -> Brief:
    """Makes the brief of one agent, held to all that the run's team was held to."""
    brief, done = state.charter.brief, state.concluded
    made = [decision for agent in state.root.walk() if agent.plan for decision in agent.plan.decisions]
    return brief.model_copy(
        update={
            "checks": done.checks if done else brief.checks,
            "decisions": list(dict.fromkeys(filter(None, [*brief.decisions, *made, asked]))),
            "split": False,
            "topology": "auto",
            "plan": None,
        }
    )


def _create(project: Project, earlier: RunFolder, charter: Charter) -> RunFolder:
    folder = RunFolder(project.root, charter.run)
    shutil.rmtree(folder.path, ignore_errors=True)  # A crash may have left it with no journal.
    folder.create()
    if earlier.context.is_dir():
        shutil.copytree(earlier.context, folder.context)
    earlier.rounds.mkdir(exist_ok=True)
    (earlier.rounds / folder.run).touch()
    with Driver(project, folder, RunObserver(), Registry(), RunStarted(charter=charter, language=language())):
        return folder


def prepare(
    project: Project,
    folder: RunFolder,
    *,
    run: str | None = None,
    onto: str | None = None,
    merge: bool = True,
    tip: str | None = None,
    remarks: Sequence[Remark] = (),
    feedback: str = "",
    limits: Mapping[str, Any] | None = None,
) -> RunFolder | None:
    """Creates a round, for `resume` to drive. None if there is nothing to do.

    `run` is its id: given again, that finds the same round. `tip` is a commit that a person pushed. `onto` is
    the base as it is now; without `merge`, it only tells which commits of the branch are the base's own.
    """
    if run and (begun := RunFolder(project.root, run)).journal.exists():
        return begun
    if (last := newest(project, folder)).live:
        raise BusyError(f"Run {last.run} is still working on this branch.", "Wait for it to end.")
    state = state_with_secrets(earlier := latest(project, folder))
    charter, run = state.charter, run or new_run_id()
    repository = project.repository.keeping(charter.model_copy(update={"run": run}).kept)
    tips = [project.branch(charter).result(state.head), *([_commit(repository, tip)] if tip else [])]
    accepted, conflicts = combine(repository, tips[0], tips[1:])
    base, summary = charter.origin, f"Merge {tips[-1][:12]}"
    if onto and merge and not repository.is_ancestor(target := _commit(repository, onto), accepted):
        accepted, more = _merge_base_in(repository, charter, accepted, target)
        base, conflicts = target, list(dict.fromkeys([*conflicts, *more]))
        summary = f"Merge {onto.rpartition('/remotes/')[2]} into {charter.branch}"
    elif onto and (shared := repository.git.maybe("merge-base", _commit(repository, onto), accepted)):
        base = shared if repository.is_ancestor(base, shared) else base
    asked, start = render("remarks", remarks=remarks), HeadStart(commit=accepted)
    if state.status(live=False) != "delivered":
        start = head_start(project, earlier, state, accepted) or start
        start = start.model_copy(update={"feedback": start.feedback or render("not_delivered")})
    if (
        not (feedback := "\n\n".join(filter(None, [start.feedback, asked, feedback])))
        and accepted == state.head
    ):
        return None
    start = HeadStart(
        commit=start.commit,
        conflicts=list(dict.fromkeys([*conflicts, *start.conflicts])),
        feedback=feedback,
        accepted=accepted,
        parents=tips,
        summary=summary,
    )
    repository.keep(start.commit)
    # The person has approved the limits, and there is no plan.
    oversight = "supervised" if charter.config.oversight == "supervised" else "autonomous"
    given = {name: value for name, value in (limits or {}).items() if value is not None}
    changes = {
        "run": run,
        "brief": _brief(state, asked),
        "config": charter.config.model_copy(update={"oversight": oversight, "topology": "auto", **given}),
        "base": base,
        "origin": base,
        "snapshot": charter.snapshot and base == charter.origin,
        "follows": charter.run,
        "head_start": start,
        "remarks": list(remarks),
        "earlier_caveats": lasting_caveats(state),
        "opens_pull": False,
        "backlog": "",
        "branch_name": charter.branch,
        "onto": onto if onto and repository.resolve(f"refs/heads/{onto}") else charter.onto,
        "notices": [
            stored("This adds to {branch}, after run {run}.", branch=charter.branch, run=charter.run)
        ],
    }
    return _create(project, earlier, charter.model_copy(update=changes))
