"""Gathers the work that a run's agents have done and that is not on its branch."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.app.project import Project
from recif.core.brief import HeadStart
from recif.core.latest_work import latest_work
from recif.core.prompts import render
from recif.kernel import journal
from recif.kernel.folder import RunFolder
from recif.reports.state import AgentState, RunState
from recif.workspace.checkout import Checkout
from recif.workspace.pool import Pool
from recif.workspace.repository import Repository


@dataclass(frozen=True)
class Attempt:
    agent: AgentState
    base: str
    commit: str

    @property
    def objection(self) -> str:
        agent = self.agent
        return agent.rejections[-1].reason if agent.rejections else agent.ended.reason if agent.ended else ""


def _unsaved(project: Project, folder: RunFolder, agent: str) -> str | None:
    """Commits what is now in the worktree of an agent, or of the person who has it. Nothing there changes."""
    marks = (f"{folder.run}/session/{agent}:", f"{folder.run}/{agent}:")
    pool, repository = Pool(project.repository), project.repository
    claimed = pool.claimed(lambda claim: bool(claim.ref) and claim.mark.startswith(marks))
    if not (claimed and claimed[0].checkout.index.exists()):
        return None
    worktree, claim = claimed
    with TemporaryDirectory() as scratch:
        checkout = Checkout(repository, worktree.path, Path(shutil.copy2(worktree.checkout.index, scratch)))
        tree = checkout.tree_with([*checkout.suspects(), *checkout.unignored(worktree.private_paths)])
    return repository.commit(tree, [claim.commit], f"[{agent}] Work in progress")


def attempt_of(project: Project, folder: RunFolder, state: RunState, agent: AgentState) -> Attempt:
    work = latest_work(state.charter, agent.path, journal.read(folder.journal))
    return Attempt(agent, work.base, _unsaved(project, folder, agent.path) or work.commit)


def attempts(project: Project, folder: RunFolder, state: RunState) -> list[Attempt]:
    """Lists the latest work of each agent that has not delivered. A leader's holds that of its team."""
    events = journal.read(folder.journal)

    def under(agent: AgentState) -> Iterator[Attempt]:
        if agent.status in ("delivered", "retired", "outvoted"):
            return
        work = latest_work(state.charter, agent.path, events)
        commit = _unsaved(project, folder, agent.path) or work.commit
        if commit == work.base and agent.children and agent.path != state.root.path:
            commit = project.repository.resolve(state.charter.ref(agent.path, "team")) or commit
        if commit != work.base and not agent.merged:
            yield Attempt(agent, work.base, commit)
        for child in agent.children[:1] if agent.plan and agent.plan.copies > 1 else agent.children:
            yield from under(child)

    return list(under(state.root))


def combine(repository: Repository, start: str, commits: Sequence[str]) -> tuple[str, list[str]]:
    """Merges commits into one, and returns it with the files that are left with conflict markers."""
    conflicts: list[str] = []
    for commit in commits:
        if repository.is_ancestor(start, commit):
            start = commit
        elif not repository.is_ancestor(commit, start):
            merged = repository.merge(start, commit)
            start = repository.commit(merged.tree, [start, commit], f"Merge {commit[:12]}")
            conflicts += merged.conflicts
    return start, list(dict.fromkeys(conflicts))


def head_start(project: Project, folder: RunFolder, state: RunState, start: str) -> HeadStart | None:
    """Puts a run's last attempts on a commit, with what was held against them. None if there are none."""
    if not (found := attempts(project, folder, state)):
        return None
    commit, conflicts = combine(project.repository, start, [each.commit for each in found])
    return HeadStart(commit=commit, conflicts=conflicts, feedback=render("last_attempts", attempts=found))
