"""The merge queue: merges, checks the merged commit, and only then moves the parent's ref."""

from __future__ import annotations

from recif.core.brief import ROOT, Check, parent_of
from recif.core.events import Bounced, CheckRan, Event, Merged
from recif.core.formats.replies import without_memory_events
from recif.core.formats.text import headline
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Work
from recif.kernel.verification import failures

_RECHECKED = 16
"""How many of its siblings' checks a merge runs, the latest. With all, a wide team would take n² runs.
The others run when the team is in, and its leader repairs what they find."""


def _summary(agent: Agent, work: Work) -> str:
    mask = agent.engine.journal.masker.text
    said = headline(without_memory_events(work.reply))
    telling = len(said.split()) > 2 and not said.startswith("{") and not agent.children
    return said if telling else headline(mask(agent.brief.goal))


async def merge(agent: Agent, work: Work) -> Merged | Bounced:
    """Call it holding the parent's queue."""
    engine, target = agent.engine, agent.parent or agent
    key = agent.next_key("merge")
    replayed = engine.journal.has(key)
    result: Event = await engine.journal.step(key, Event, lambda: _try(agent, target, work))
    assert isinstance(result, Merged | Bounced)
    if isinstance(result, Merged) and not replayed:
        _accept(target, result)
        await in_thread(engine.repository.set_ref, engine.line_ref(target.path), result.commit)
    return result


def _accept(target: Agent, merged: Merged) -> None:
    target.head = merged.commit
    if merged.agent != ROOT:
        target.accepted_checks = list(dict.fromkeys([*target.accepted_checks, *merged.checks]))


async def restore_line(agent: Agent) -> None:
    """Brings an agent's head, and its ref, to where the journal says they are."""
    engine = agent.engine
    for merged in engine.journal.all(Merged):
        if parent_of(merged.agent) == agent.path:
            _accept(agent, merged)
    if agent.parent and agent.head != agent.base:
        await in_thread(engine.repository.set_ref, engine.line_ref(agent.path), agent.head)


async def _try(agent: Agent, target: Agent, work: Work) -> Merged | Bounced:
    repository, head, summary = agent.engine.repository, target.head, _summary(agent, work)
    message = f"[{agent.path}] {summary}"
    if agent is target or head == work.base:
        tree = await in_thread(repository.tree, work.commit)
    else:
        merged = await in_thread(repository.merge, head, work.commit)
        tree = merged.tree
        if merged.conflicts:
            commit = await in_thread(repository.commit, tree, [head], f"[{agent.path}] Conflict to resolve")
            return Bounced(agent=agent.path, base=head, commit=commit, conflicts=merged.conflicts)
    # One commit for each delivery: rejected attempts stay out of the history, and accepted children stay in.
    team = [agent.head] if agent is not target and agent.head != agent.base else []
    unchanged = tree == await in_thread(repository.tree, head)
    commit = head if unchanged else await in_thread(repository.commit, tree, [head, *team], message)
    if agent is not target and (feedback := failures(await _broken(agent, target, work, commit))):
        # A plain commit on the head, so that the next merge has that one base.
        commit = await in_thread(repository.commit, tree, [head], message)
        return Bounced(
            agent=agent.path, base=head, commit=commit, feedback=render("merge_failed", failures=feedback)
        )
    return Merged(agent=agent.path, commit=commit, checks=agent.all_checks, summary=summary)


async def _broken(agent: Agent, parent: Agent, work: Work, merged: str) -> list[CheckRan]:
    binding = list(dict.fromkeys([*agent.all_checks, *parent.accepted_checks[-_RECHECKED:]]))
    broken = [result for result in await agent.check(binding, merged) if not result.passed]
    for check in [] if broken else parent.checks:
        if check not in binding and (result := await _blamed(agent, parent, work, merged, check)):
            broken.append(result)
    return broken


async def _blamed(agent: Agent, parent: Agent, work: Work, merged: str, check: Check) -> CheckRan | None:
    """The parent's check may be red until all its children are in, but what was green must stay green.

    The exception is a task that others build on, such as tests written before their code: it may turn the
    check red by itself, though not by clashing with a sibling.
    """

    async def run(commit: str, retry: bool = False) -> CheckRan:
        return await agent.engine.checks.run(agent.path, check, commit, retry=retry)

    if (result := await run(merged, retry=True)).passed:
        return None
    if len(parent.children) > 1 and not (await run(parent.head, retry=True)).passed:
        return None
    built_on = any(agent.name in sibling.brief.needs for sibling in parent.children)
    return None if built_on and not (await run(work.commit)).passed else result
