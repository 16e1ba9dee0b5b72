"""Takes in what a person commits on the run's branch, and keeps the commits that the journal names."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from recif.core.errors import GitError
from recif.core.events import AgentEnded, Bounced, Rejected, SessionEnded, TakenIn
from recif.core.system.threads import in_thread

if TYPE_CHECKING:
    from recif.kernel.agent import Agent
    from recif.kernel.engine import Engine
    from recif.kernel.hooks import Work


async def take_in_before_children(root: Agent) -> None:
    """Lets the tasks that are left build on a person's commit. One that conflicts waits for the end."""
    engine, repository = root.engine, root.engine.repository

    def combine() -> TakenIn | None:
        if not (tip := engine.branch.new_commit(root.head)):
            return None
        if repository.is_ancestor(root.head, tip):
            repository.keep(tip)
            return TakenIn(tip=tip, commit=tip)
        if (merged := repository.merge(root.head, tip)).conflicts:
            return None
        commit = repository.commit(merged.tree, [tip, root.head], f"[{root.path}] Take in {tip[:12]}")
        return TakenIn(tip=tip, commit=commit)

    # Once they have all ended, the root's recorded steps depend on its head as it was then.
    if not all(child.ended for child in root.children) and (taken := await in_thread(combine)):
        root.head = engine.journal.append(taken).commit
        await engine.move_line(root.path, root.head)


def take_in_at_the_end(root: Agent, work: Work) -> Bounced | None:
    """Sends the root's work back, combined with a person's commit if there is one, to be verified again."""
    repository = root.engine.repository
    if not (tip := root.engine.branch.new_commit(root.head, work.commit)):
        return None
    merged = repository.merge(tip, work.commit)
    commit = repository.commit(merged.tree, [tip], f"[{root.path}] Take in {tip[:12]}")
    return Bounced(agent=root.path, base=tip, commit=commit, conflicts=merged.conflicts)


def final_parents(root: Agent, work: Work) -> list[str]:
    """The parents of the root's own commit: its head and any commit of a person's that was taken in."""
    if (start := root.engine.charter.head_start) and start.parents:
        return root.engine.repository.independent([*start.parents, work.base, root.head])
    if work.base in (root.base, root.head):
        return [root.head]
    return [work.base] if root.engine.repository.is_ancestor(root.head, work.base) else [work.base, root.head]


def accepted_paths(agent: Agent, work: Work) -> set[str]:
    """Returns the files that a round's branch had changed already, and that are still as they were."""
    start, repository = agent.engine.charter.head_start, agent.engine.repository
    if not (start and start.accepted):
        return set()
    since = {change.path for change in repository.changes(start.accepted, work.commit)}
    return {change.path for change in repository.changes(work.base, start.accepted)} - since


def tidy_refs(engine: Engine, head: str, delivered: bool) -> None:
    """Replaces the refs that only keep commits from `git gc` by one, whose commit has those as parents."""
    journal, repository, charter = engine.journal, engine.repository, engine.charter
    spent = {charter.ref(each.agent, each.session) for each in journal.all(SessionEnded) if not each.ref}
    for ended in journal.all(AgentEnded) if delivered else ():
        spent |= {ended.ref, engine.line_ref(ended.agent)} if ended.status == "delivered" else set()
    spent -= {rejected.ref for rejected in journal.all(Rejected)}
    refs, history = repository.refs(charter.refs), f"{charter.refs}/history"
    folded = {ref: commit for ref, commit in refs.items() if ref in spent or ref.startswith(charter.kept)}
    if parents := list(dict.fromkeys([*folded.values(), *filter(None, [refs.get(history)])])):
        repository.commit(repository.tree(head), parents, "The commits that the journal names", history)
    with suppress(GitError):  # It needs packed-refs.lock, which may be the user's and is not ours to clear.
        repository.delete_refs(sorted(folded))
