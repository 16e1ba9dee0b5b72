"""Shows a run's result, and brings it into the user's branch when asked."""

from __future__ import annotations

from dataclasses import dataclass

from recif.app.options import StrPath
from recif.app.project import Project, refuse_agents, state_of
from recif.core.errors import InputError, RecifError
from recif.core.text import headline
from recif.kernel.checks import job_for
from recif.kernel.folder import RunFolder
from recif.kernel.local import LocalExecutor
from recif.reports.state import RunState
from recif.workspace.repository import Repository

_UNCHANGED = "Nothing was changed."


class ApplyError(RecifError):
    """The result could not be applied, and the checkout is as it was."""

    code = "apply"


@dataclass(frozen=True)
class Applied:
    run: str
    commit: str
    changed: bool
    rechecked: int = 0
    """How many checks were run again because the user's branch had moved."""


def diff(run: str | None = None, *, stat: bool = False, project_dir: StrPath | None = None) -> str:
    project = Project.find(project_dir)
    state = state_of(project.run(run))
    return project.repository.diff(state.charter.origin, state.head, "--stat=100" if stat else "--patch")


def _combine(repository: Repository, state: RunState, head: str | None, tip: str, squash: bool) -> str:
    """The commit that the user's branch should move to."""
    charter = state.charter
    title = headline(charter.brief.goal)
    if head is None:
        return repository.commit(repository.tree(tip), [], title) if squash else tip
    # Only the agents' own change is wanted if the commit they started from is not in the user's history.
    apart = not repository.is_ancestor(charter.origin, head)
    if not squash and not charter.snapshot and repository.is_ancestor(head, tip) and not apart:
        return tip
    merged = repository.merge(head, tip, charter.origin if apart else None)
    if merged.conflicts:
        problem = f"The result conflicts with your branch in {', '.join(merged.conflicts)}. {_UNCHANGED}"
        raise ApplyError(problem, f"Resolve it by hand: git merge {charter.branch}")
    if merged.tree == repository.tree(head):
        return head
    return repository.commit(
        merged.tree, [head] if squash or apart else [head, tip], f"{title}\n\nFrom {charter.branch}."
    )


async def _recheck(project: Project, folder: RunFolder, state: RunState, commit: str) -> int:
    concluded = state.concluded
    checks = (
        [check for check, passed in zip(concluded.checks, concluded.passed, strict=True) if passed]
        if concluded
        else []
    )
    executor = LocalExecutor(project.repository, folder, state.charter)
    try:
        for check in checks:
            done, _ = await executor.command(job_for(check, commit, state.charter.config))
            if done.exit_code != 0:
                problem = f"Your branch has moved, and `{check.command}` fails on the merge. {_UNCHANGED}"
                raise ApplyError(
                    f"{problem}\n{done.output[-2000:]}",
                    f"Mend it by hand after: git merge {state.charter.branch}",
                )
    finally:
        executor.stop()
        await executor.close()
    return len(checks)


def _refuse_dirty(repository: Repository, state: RunState, head: str | None, commit: str) -> None:
    touched = (
        [change.path for change in repository.changes(head, commit)] if head else repository.files(commit)
    )
    dirty = set(repository.uncommitted())
    if clashing := [path for path in touched if path in dirty]:
        problem = f"You have uncommitted changes in {headline(', '.join(clashing), 300)}. {_UNCHANGED}"
        raise ApplyError(problem, f"Commit or stash them, then: recif apply {state.charter.run}")


async def apply(
    run: str | None = None, *, squash: bool = False, partial: bool = False, project_dir: StrPath | None = None
) -> Applied:
    refuse_agents()
    project = Project.find(project_dir)
    folder, repository = project.run(run), project.repository
    state = state_of(folder)
    if not project.has_checkout:
        raise InputError(
            "There is no branch of yours to apply it to.", f"The result is in {state.charter.out}."
        )
    if (status := state.status(folder.live)) != "delivered" and (folder.live or not partial):
        fix = (
            "Wait for it to end."
            if folder.live
            else f"To take the part that was accepted: recif apply {folder.run} --partial"
        )
        raise ApplyError(f"Run {folder.run} is {status}, not delivered. {_UNCHANGED}", fix)
    head, tip = repository.resolve("HEAD"), repository.resolve(state.charter.branch) or state.head
    if state.charter.snapshot:
        _refuse_dirty(repository, state, state.charter.origin, tip)
    if (commit := _combine(repository, state, head, tip, squash)) == head:
        return Applied(folder.run, commit, changed=False)
    _refuse_dirty(repository, state, head, commit)
    rechecked = (
        0
        if repository.tree(commit) == repository.tree(state.head)
        else await _recheck(project, folder, state, commit)
    )
    done = repository.committer.attempt(
        "merge", "--ff-only", "--quiet", "--no-overwrite-ignore", "--no-autostash", commit
    )
    if done.returncode:
        raise ApplyError(
            f"git would not move your branch. {_UNCHANGED}\n{done.stderr.strip()}",
            f"Deal with that, then: recif apply {folder.run}",
        )
    return Applied(folder.run, commit, True, rechecked)
