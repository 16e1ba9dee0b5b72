"""The merge queue: merges the work that waits, checks the result, and only then moves the parent's ref."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence

from recif.core.brief import ROOT, Check, parent_of
from recif.core.events import Bounced, CheckRan, Event, Merged, TakenIn
from recif.core.formats.mentions import without_mentions
from recif.core.formats.replies import account
from recif.core.formats.text import headline, strip_controls
from recif.core.prompts import clip, render
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.branch import final_parents, take_in_at_the_end
from recif.kernel.budget import POLL
from recif.kernel.hooks import Work
from recif.kernel.queue import Waiting
from recif.kernel.verification import failures
from recif.testing.changes import compare

_RECHECKED = 16
"""How many of its siblings' checks a merge runs, the latest. With all, a wide team would take n² runs.
The others run when the team is in, and its leader repairs what they find."""
_LULL = (2, 60)
"""The least and the most seconds that a batch waits for one more task. Between them, a check's time."""
_LULLS = 5


async def merge(agent: Agent, work: Work) -> Merged | Bounced:
    """Merges work with whatever else waits. If it bounces, the agent has the turn until it leaves."""
    journal, target, key = agent.engine.journal, agent.parent or agent, agent.next_key("merge")
    if not isinstance(journal.find(key, Event), Merged):
        with agent.engine.budget.waiting():
            await target.queue.wait(Waiting(agent, work, key))
    if not journal.has(key):
        await _wait_for_siblings(target)
        await _merge_waiting(target)
    result = journal.find(key, Event)
    assert isinstance(result, Merged | Bounced)
    return result


async def restore_line(agent: Agent) -> None:
    """Brings an agent's head, and its ref, to where the journal says they are."""
    engine = agent.engine
    for event in engine.journal.all(Merged) if agent.parent else engine.journal.events:
        if isinstance(event, TakenIn):
            agent.head = event.commit
        elif isinstance(event, Merged) and parent_of(event.agent) == agent.path:
            _accept(agent, event)
    if agent.parent and agent.head != agent.base:
        await engine.move_line(agent.path, agent.head)


def _accept(target: Agent, merged: Merged) -> None:
    target.head = merged.commit
    if merged.agent != ROOT:
        target.accepted_checks = list(dict.fromkeys([*target.accepted_checks, *merged.checks]))


async def _wait_for_siblings(parent: Agent) -> None:
    """Lets tasks that finish together share one run of the checks, unless that would hold up another."""
    queue, began = parent.queue, time.monotonic()
    if not (_gates(parent) or any(agent.all_checks for agent in queue.waiting)):
        return
    slowest = max((ran.seconds for ran in parent.engine.journal.all(CheckRan, ROOT)), default=0)
    lull = min(max(slowest, _LULL[0]), _LULL[1])
    while (
        time.monotonic() < min(queue.last_arrival + lull, began + _LULLS * lull) and not parent.engine.halted
    ):
        names = {agent.name for agent in queue.waiting}
        others = [child for child in parent.children if child not in queue.waiting and not child.ended]
        if not any(child.base for child in others) or any(names & {*each.brief.needs} for each in others):
            return
        await asyncio.sleep(POLL)


async def _merge_waiting(target: Agent) -> None:
    """Settles the first in line, and as many behind it as pass with it. Bisects a batch that fails."""
    engine, (first, *rest) = target.engine, target.queue.waiting.values()
    batch, commits = [], [target.head]
    for entry in [first, *(each for each in rest if not first.alone and not engine.journal.has(each.key))]:
        combined = await in_thread(_combine, entry, target, commits[-1], entry is first)
        if isinstance(combined, Bounced):
            engine.journal.append(combined, first.key)
            return
        if combined:
            batch.append(entry)
            commits.append(combined)
    good, bad, size, feedback = 0, len(batch) + 1, len(batch), ""
    while good + 1 < bad:
        feedback = await _objection(target, batch[:size], commits[size]) if first.agent.parent else ""
        good, bad = (good, size) if feedback else (size, bad)
        size = (good + bad) // 2
    if not good:
        # A plain commit on the head, so that the next merge has that one base.
        tree, message = engine.repository.tree(commits[1]), _message(first)[1]
        commit = await in_thread(engine.repository.commit, tree, [target.head], message)
        bounced = Bounced(agent=first.agent.path, base=target.head, commit=commit, feedback=feedback)
        engine.journal.append(bounced, first.key)
        return
    for entry, commit in zip(batch[:good], commits[1:], strict=False):
        agent, summary = entry.agent, _message(entry)[0]
        merged = Merged(agent=agent.path, commit=commit, checks=agent.all_checks, summary=summary)
        _accept(target, engine.journal.append(merged, entry.key))
    await engine.move_line(target.path, target.head)
    for entry in batch[1:good]:
        target.queue.leave(entry.agent)
    for entry in batch[good : good + 1]:
        entry.alone = True


def _message(entry: Waiting) -> tuple[str, str]:
    """Returns a delivery's summary and its commit message: the author's account, or else the goal."""
    agent, mask = entry.agent, entry.agent.engine.journal.masker.text
    goal, said = mask(agent.brief.goal[:8000]), "" if agent.children else account(entry.work.reply)
    summary = headline(said or goal)
    body = said.partition("\n")[2].strip() or (goal if said or goal != summary else "")
    tasks = [f"- {child.name}: {headline(mask(child.brief.goal[:8000]))}" for child in agent.children]
    body = strip_controls("\n\n".join(filter(None, [clip(body, 4000), "\n".join(tasks)])))
    message = f"[{agent.path}] {summary}\n\n{body or f'From run {agent.engine.charter.run}.'}"
    return summary, without_mentions(message)


def _combine(entry: Waiting, target: Agent, head: str, first: bool) -> str | Bounced | None:
    """Makes the commit that puts work on a head. A conflict behind the first in line waits for its turn."""
    agent, work, repository = entry.agent, entry.work, target.engine.repository
    if agent is target and (bounced := take_in_at_the_end(agent, work)):
        return bounced
    if agent is target or head == work.base:
        tree = repository.tree(work.commit)
    else:
        merged = repository.merge(head, work.commit)
        tree = merged.tree
        if merged.conflicts and not first:
            return None
        if merged.conflicts:
            commit = repository.commit(tree, [head], f"[{agent.path}] Conflict to resolve")
            return Bounced(agent=agent.path, base=head, commit=commit, conflicts=merged.conflicts)
    # One commit for each delivery: rejected attempts stay out of the history, and accepted children stay in.
    team = [agent.head] if agent is not target and agent.head != agent.base else []
    parents = final_parents(agent, work) if agent is target else [head]
    unchanged = len(parents) == 1 and tree == repository.tree(parents[0])
    return parents[0] if unchanged else repository.commit(tree, [*parents, *team], _message(entry)[1])


def _gates(parent: Agent) -> list[Check]:
    checks = list(dict.fromkeys([*parent.checks, *parent.watched]))
    return [check for check in checks if check.quick] or checks


async def _objection(parent: Agent, batch: Sequence[Waiting], merged: str) -> str:
    """Says why a batch cannot be merged. Empty if it can."""
    agent, own = batch[0].agent, [check for entry in batch for check in entry.agent.all_checks]
    binding = list(dict.fromkeys([*own, *parent.accepted_checks[-_RECHECKED:]]))
    broken = [result for result in await agent.check(binding, merged) if not result.passed]
    others = [] if broken else [check for check in _gates(parent) if check not in binding]
    for result in await agent.check(others, merged):
        if not result.passed and await _is_to_blame(parent, batch, result):
            broken.append(result)
    return render("merge_failed", failures=failures(broken)) if broken else ""


async def _is_to_blame(parent: Agent, batch: Sequence[Waiting], failed: CheckRan) -> bool:
    """The parent's check may be red until all its children are in, but what was green must stay green.

    The exception is a task that others build on, such as tests written before their code: it may turn the
    check red by itself, though not by clashing with a sibling.
    """
    agent, work, check = batch[0].agent, batch[0].work, failed.check
    checker = agent.checker
    if len(parent.children) > 1 or check not in parent.checks:
        before = await checker.baseline(check, parent.head)
        regressed = compare(checker.results(before), checker.results(failed)).regressed
        if not (before.passed or (before.tests and regressed)):
            return False
    built_on = len(batch) == 1 and any(agent.name in sibling.brief.needs for sibling in parent.children)
    return not built_on or (await checker.run(check, work.commit, retry=False)).passed
