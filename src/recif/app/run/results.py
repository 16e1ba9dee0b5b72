"""Shows a run's result, and brings it into the user's branch when asked."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from itertools import compress

from recif.app.options import StrPath
from recif.app.project import Project, refuse_agents, state_of, state_with_secrets
from recif.app.run.control import agent_named
from recif.app.run.learned import same_work, with_learned
from recif.app.run.rounds import latest, superseding
from recif.app.run.unfinished import attempt_of, attempts, combine
from recif.core.brief import Charter
from recif.core.errors import GitError, InputError, RecifError
from recif.core.formats.text import headline
from recif.core.secrets.masking import Masker
from recif.core.translation import stored
from recif.documents.diff import preamble
from recif.executors.local import check_commit
from recif.kernel.folder import RunFolder
from recif.reports.state import RunState
from recif.workspace.repository import Repository

_UNCHANGED = stored("Nothing was changed.")


class ApplyError(RecifError):
    """The result could not be applied, and the checkout is as it was."""

    code = "apply"


class BehindError(ApplyError):
    """The result does not fit the user's branch as it is now, which `update` may fix."""

    def __init__(self, problem: str, charter: Charter, onto: str) -> None:
        self.run, self.onto = charter.run, onto
        flag = "" if onto == charter.onto else f" --onto {shlex.quote(onto)}"
        super().__init__(
            problem,
            stored(
                "Have an agent fix it: recif update {run}{flag}. Then apply again.", run=self.run, flag=flag
            ),
        )


@dataclass(frozen=True)
class Applied:
    run: str
    commit: str
    changed: bool
    rechecked: int = 0
    """How many checks were run again because the user's branch had moved."""
    remembered: bool = False
    """Whether it also brought what runs had learned into the tracked memory."""


@dataclass(frozen=True)
class Fit:
    """How a result stands to the user's branch."""

    applied: bool = False
    moved: bool = False
    """Whether that branch has commits which the result lacks."""
    conflicts: tuple[str, ...] = ()
    since: str = ""
    """Where the part that it lacks begins: it may have an earlier run's part already."""


def change_of(project: Project, folder: RunFolder) -> tuple[str, str]:
    """Returns the two commits between which lies all that `apply` would bring."""
    state = state_of(latest(project, folder))
    return state.charter.origin, project.branch(state.charter).result(state.head)


def _in_progress(project: Project, folder: RunFolder, agent: str | None) -> tuple[str, str]:
    state = state_of(folder)
    if agent:
        attempt = attempt_of(project, folder, state, state.agents[agent_named(state, agent)])
        return attempt.base or state.head, attempt.commit or state.head
    commits = [attempt.commit for attempt in attempts(project, folder, state)]
    accepted = project.branch(state.charter).result(state.head)
    return state.charter.origin, combine(project.repository, accepted, commits)[0]


def diff(
    run: str | None = None,
    *,
    stat: bool = False,
    wip: bool = False,
    agent: str | None = None,
    project_dir: StrPath | None = None,
) -> str:
    """Returns all that `apply` would bring, as a patch. `wip` adds the work in progress, or one `agent`'s.

    What changed in the text of PDF and Office files comes first, where `git apply` passes over it.
    Bytes that are not UTF-8 come as `os.fsdecode` gives them.
    """
    project = Project.find(project_dir)
    folder = project.run(run)
    old, new = _in_progress(project, folder, agent) if wip or agent else change_of(project, folder)
    git = project.repository.git
    patch = git("diff-tree", "-r", "-M", "--stat=100" if stat else "--binary", old, new)
    return patch if stat else preamble(git, old, new) + patch


def _merge_base(repository: Repository, charter: Charter, head: str) -> str | None:
    """Where the change that is wanted begins, when history would tell git otherwise."""
    own = None if repository.is_ancestor(charter.origin, head) else charter.origin
    if not charter.follows or repository.is_ancestor(charter.base, head):
        return None if charter.follows else own
    squashed_in = repository.merge(head, charter.base, own).tree == repository.tree(head)
    return charter.base if squashed_in else own


def fit(repository: Repository, charter: Charter, head: str, tip: str) -> Fit:
    """Tells what `apply` would meet at `head`, and changes nothing."""
    if repository.is_ancestor(tip, head):
        return Fit(applied=True)
    base = _merge_base(repository, charter, head)
    if not base and repository.is_ancestor(head, tip):
        return Fit(since=head)
    merged = repository.merge(head, tip, base)
    if merged.tree == repository.tree(head) and not merged.conflicts:
        return Fit(applied=True)
    since = base or repository.git.maybe("merge-base", head, tip) or ""
    return Fit(moved=not repository.is_ancestor(head, tip), conflicts=tuple(merged.conflicts), since=since)


def _message(charter: Charter) -> str:
    return f"{headline(charter.brief.goal)}\n\nFrom {charter.branch}."


def _combine(repository: Repository, charter: Charter, head: str | None, tip: str, squash: bool) -> str:
    """The commit that the user's branch should move to."""
    message = _message(charter)
    if head is None:
        return repository.commit(repository.tree(tip), [], message) if squash else tip
    base = _merge_base(repository, charter, head)
    if not (squash or base) and repository.is_ancestor(head, tip):
        return tip
    merged = repository.merge(head, tip, base)
    if merged.conflicts:
        problem = stored(
            "The result conflicts with your branch in {files}. {unchanged}",
            files=", ".join(merged.conflicts),
            unchanged=_UNCHANGED,
        )
        raise BehindError(problem, charter, repository.current_branch() or "HEAD")
    if merged.tree == repository.tree(head):
        return head
    return repository.commit(merged.tree, [head] if squash or base else [head, tip], message)


async def _recheck(project: Project, folder: RunFolder, state: RunState, commit: str) -> int:
    charter, concluded = state.charter, state.concluded
    checks = list(compress(concluded.checks, concluded.passed)) if concluded else []
    if failed := await check_commit(project.repository, folder, charter, checks, commit):
        problem = stored(
            "Your branch has moved, and `{command}` fails on the merge. {unchanged}",
            command=failed.check.command,
            unchanged=_UNCHANGED,
        )
        output, onto = Masker().text(failed.output)[-2000:], project.repository.current_branch() or "HEAD"
        raise BehindError(f"{problem}\n{output}", charter, onto)
    return len(checks)


def _refuse_dirty(repository: Repository, run: str, old: str | None, new: str) -> None:
    touched = [change.path for change in repository.changes(old, new)] if old else repository.files(new)
    if clashing := sorted(set(touched).intersection(repository.uncommitted())):
        problem = stored(
            "You have uncommitted changes in {files}. {unchanged}",
            files=headline(", ".join(clashing), 300),
            unchanged=_UNCHANGED,
        )
        raise ApplyError(problem, stored("Commit or stash them, then: recif apply {run}", run=run))


def _refuse_unfinished(folder: RunFolder, state: RunState, partial: bool) -> None:
    live = folder.live
    if (status := state.status(live)) != "delivered" and (live or not partial):
        fix = f"To take the part that was accepted: recif apply {folder.run} --partial"
        if live:
            fix = "Wait for it to end."
        elif state.head == state.charter.origin:
            fix = f"Nothing was accepted. Its report says why: {folder.report}"
        raise ApplyError(f"Run {folder.run} is {status}, not delivered. {_UNCHANGED}", fix)


def _position(repository: Repository) -> tuple[str, str | None]:
    """The branch that the user is on, unless HEAD is detached, and its commit, if it has one."""
    return repository.current_branch(), repository.resolve("HEAD")


def _make_first_commit(repository: Repository, snapshot: str, commit: str) -> None:
    """The files that the run began from are there but untracked, so a merge would refuse to touch them."""
    git = repository.committer
    git("read-tree", snapshot)
    git.attempt("update-index", "--refresh")
    try:
        git("read-tree", "-m", "-u", snapshot, commit)
    except GitError:
        git("read-tree", "--empty")
        raise
    git("update-ref", "HEAD", commit, "")


async def apply(
    run: str | None = None, *, squash: bool = False, partial: bool = False, project_dir: StrPath | None = None
) -> Applied:
    refuse_agents()
    project = Project.find(project_dir)
    folder, repository = superseding(project, project.run(run)), project.repository
    state = state_with_secrets(folder)
    charter = state.charter
    if not project.has_checkout:
        raise InputError(
            stored("There is no branch of yours to apply it to."),
            stored("The result is in {folder}.", folder=charter.out),
        )
    _refuse_unfinished(folder, state, partial)
    project.branch(charter).catch_up()
    started_on, tip = _position(repository), project.branch(charter).result(state.head)
    head = started_on[1]
    if charter.snapshot and head:  # What would look like a conflict may only need committing.
        _refuse_dirty(repository, folder.run, charter.origin, tip)
    work = _combine(repository, charter, head, tip, squash)
    commit = with_learned(project, folder.run, work) if head else work
    remembered = commit != work
    if remembered and squash and head and work != head:
        commit = repository.commit(repository.tree(commit), [head], _message(charter))
    if commit == head:
        return Applied(folder.run, commit, changed=False)
    first = charter.snapshot and not head and not repository.git("ls-files")
    if not first:
        _refuse_dirty(repository, folder.run, head, commit)
    already_checked = work == head or same_work(repository, commit, state.head)
    rechecked = 0 if already_checked else await _recheck(project, folder, state, commit)
    if _position(repository) != started_on:
        problem = f"You switched branch or committed while the result was being checked. {_UNCHANGED}"
        raise ApplyError(problem, f"On the branch that should get it: recif apply {folder.run}")
    try:
        if first:
            _make_first_commit(repository, charter.origin, commit)
        else:
            repository.committer(
                "merge", "--ff-only", "-q", "--no-overwrite-ignore", "--no-autostash", commit
            )
    except GitError as error:
        problem = f"Your branch could not be moved. {_UNCHANGED}\n{error.problem}"
        raise ApplyError(problem, f"{error.fix} Then: recif apply {folder.run}") from None
    project.branch(charter).catch_up()
    return Applied(folder.run, commit, True, rechecked, remembered)
