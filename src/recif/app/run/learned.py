"""Adds what runs have learned to the commit that `apply` or a pull request brings to the repository."""

from __future__ import annotations

import re
from functools import cache

from recif.app.project import Project, state_of
from recif.core.errors import RecifError
from recif.core.system.places import LOCAL_MEMORY, MEMORY, TEAMS
from recif.kernel.folder import RunFolder
from recif.workspace.repository import Repository

_IN_MEMORY = re.compile(rf"(?:{re.escape(MEMORY)}|{re.escape(TEAMS)}/[^/]+/memory)/")


def same_work(repository: Repository, one: str, other: str) -> bool:
    """Tells whether two commits or trees differ in nothing but memory, which no check has to see again."""
    return all(_IN_MEMORY.match(change.path) for change in repository.changes(one, other))


def _has_its_own_way(project: Project, run: str, commit: str) -> bool:
    """Tells whether a run may yet be applied, and is not part of this commit."""
    folder, repository = RunFolder(project.root, run), project.repository
    if not (run and folder.journal.exists()):
        return False
    try:
        state = state_of(folder)
        if not (state.ended and state.ended.is_closed):
            return True
        if state.charter.out or state.ended.status != "delivered":
            return False
        return not same_work(repository, repository.merge(commit, state.head).tree, commit)
    except RecifError:  # Its journal is damaged or its commits are gone, so nothing can apply it.
        return False


def has_learned(project: Project) -> bool:
    """Tells whether git tracks the memory, and runs have written beside it."""
    return any((project.root / LOCAL_MEMORY).glob("*.jsonl"))


def with_learned(project: Project, run: str, commit: str) -> str:
    """Gives a commit on top of this one with the memory that it lacks, or the same one if it lacks none."""
    if not has_learned(project):
        return commit
    from recif.memory.code import Code
    from recif.memory.store import Store
    from recif.memory.travel import parcel
    from recif.modules.memory.project import teams_of

    repository, store = project.repository, Store(project.root, teams_of(project.root))
    may_go = cache(lambda other: other == run or not _has_its_own_way(project, other, commit))
    store.run = run
    with store.writing():
        files = parcel(store, Code(project.root, repository.git.maybe, commit), run, may_go)
    return repository.with_texts(commit, files, f"Remember what run {run} learned") if files else commit
