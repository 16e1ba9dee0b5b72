"""How an agent delivers: plan, work, verify, repair, merge. Its children deliver in the same way."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TypeVar

from recif.core.errors import describe
from recif.core.events import AgentEnded, AgentStarted, Bounced, Judged, Merged, Rejected
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.branch import take_in_before_children
from recif.kernel.hooks import Request, Setback, Work
from recif.kernel.merging import merge, restore_line
from recif.kernel.planning import organise
from recif.kernel.signals import Ended, Failure, Pause, Relieved
from recif.kernel.takeover import wait_for_person
from recif.kernel.verification import UNJUDGED, verify

T = TypeVar("T")


async def deliver(agent: Agent, inherited: Work | None = None) -> AgentEnded:
    """Takes an agent from its brief to the end of its task. Only a `Pause` leaves it unfinished."""

    async def whole() -> AgentEnded:
        return await hand_in(agent, await produce(agent, inherited))

    ended = agent.ended or end(agent, await acting(agent, whole))
    for module in agent.engine.modules:
        ended = await module.on_agent_end(agent, ended) or ended
    return ended


async def acting(agent: Agent, action: Callable[[], Awaitable[T]]) -> T | AgentEnded:
    """Runs part of an agent's life, and gives the agent's end instead if it comes to that."""
    try:
        return await action()
    except Failure as failure:
        return agent.ending(failure.status, failure.reason)
    except Ended as decided:
        return decided.ended
    except Pause:
        raise
    except Exception as error:
        # The fault is the machine's or ours: stop the others too, saving their work.
        agent.engine.halt(Pause("failed", describe(error)))
        raise


def end(agent: Agent, ended: AgentEnded) -> AgentEnded:
    agent.engine.budget.release(agent.path)
    return agent.engine.journal.once(agent.key("ended"), ended)


async def produce(agent: Agent, inherited: Work | None = None) -> Work:
    """Plans, works and repairs until the work is verified. It is not merged yet."""
    engine = agent.engine
    latest = agent.parent.head if agent.parent else engine.charter.base
    started = AgentStarted(agent=agent.path, base=inherited.base if inherited else latest)
    agent.base = agent.head = engine.journal.once(agent.key("started"), started).base
    work = inherited or Work(agent.base, agent.base, due=True)
    with suppress(Relieved):
        if not agent.takeover or engine.journal.has(agent.key("planned")):
            await organise(agent)
        work = await _lead(agent) if agent.children else work
    if agent.children and agent.shortfall:
        return work
    if work.conflicts and work.feedback:  # A session that resolves conflicts is asked for nothing else.
        resolved = await _repair_loop(agent, replace(work, feedback=None))
        work = replace(resolved, feedback=work.feedback, due=not agent.stopped_for)
    return await _repair_loop(agent, work)


async def hand_in(agent: Agent, work: Work) -> AgentEnded:
    """Merges verified work. If sent back it keeps its turn, so it meets each sibling's change only once."""
    try:
        while not isinstance(result := await merge(agent, work), Merged):
            with suppress(Relieved):
                work = await _rebase(agent, work, result)
            work = await _repair_loop(agent, work)
    finally:
        (agent.parent or agent).queue.leave(agent)
    summary = work.reply or result.summary
    return agent.ending("partial" if agent.shortfall else "delivered", agent.shortfall, summary)


async def together(agent: Agent, actions: Iterable[Awaitable[T]]) -> list[T]:
    """Runs actions at once for an agent, and lets every one finish or pause before it raises."""
    budget = agent.engine.budget

    async def counted(action: Awaitable[T], working: ExitStack) -> T:
        with working:
            return await action

    def count() -> ExitStack:  # At once, or the run would look stalled until the action starts.
        (working := ExitStack()).enter_context(budget.working())
        return working

    with budget.waiting():
        results = await asyncio.gather(*(counted(each, count()) for each in actions), return_exceptions=True)
    errors = [result for result in results if isinstance(result, BaseException)]
    if errors:
        raise min(errors, key=_precedence)
    return [result for result in results if not isinstance(result, BaseException)]


def _precedence(error: BaseException) -> int:
    """Ranks a fault before a pause, and any other pause before a wait."""
    if not isinstance(error, Pause):
        return 0
    return 2 if error.status == "waiting" else 1


async def schedule(agent: Agent) -> list[AgentEnded]:
    """Starts each child the moment those it needs are merged."""

    if not agent.parent:
        await take_in_before_children(agent)

    async def start(child: Agent) -> AgentEnded:
        with agent.engine.budget.waiting():
            for name in child.after:
                await ends[name]
            for need in child.brief.needs:
                if (needed := await ends[need]).status != "delivered":
                    reason = stored("It needs {agent}, which did not deliver.", agent=needed.agent)
                    return end(child, child.ending("blocked", reason))
        return await deliver(child)

    ends: dict[str, asyncio.Task[AgentEnded]] = {
        child.name: asyncio.create_task(start(child)) for child in agent.children
    }
    return await together(agent, ends.values())


async def _lead(agent: Agent) -> Work:
    await restore_line(agent)
    for module in agent.engine.modules:
        if work := await module.run_children(agent, agent.children):
            return work
    return team_work(agent, await schedule(agent))


def team_work(agent: Agent, outcomes: Sequence[AgentEnded]) -> Work:
    """Returns what the children made together: the accepted part, if some did not deliver."""
    if missing := [outcome.agent for outcome in outcomes if outcome.status != "delivered"]:
        agent.shortfall, agent.checks = stored("Not delivered: {agents}.", agents=", ".join(missing)), []
    if agent.head != agent.base:
        agent.ref = agent.engine.line_ref(agent.path)
    elif missing:
        some = any(outcome.status in ("delivered", "partial", "skipped") for outcome in outcomes)
        raise Failure(agent.shortfall, "partial" if some else "failed")
    return Work(agent.base, agent.head)


async def _repair_loop(agent: Agent, work: Work) -> Work:
    """Works and verifies until it passes, whether a check, a reviewer or a broken session sends it back."""
    while True:
        with suppress(Relieved):
            if takeover := agent.takeover:
                work = await wait_for_person(agent, takeover)
            work, verdict = await _attempt(agent, work)
            if agent.takeover:
                continue
            if verdict.passed:
                return work
            work = await _reject(agent, work, verdict)


async def _attempt(agent: Agent, work: Work) -> tuple[Work, Judged]:
    work, verdict = await _work(agent, work) if work.due else (work, None)
    if verdict is None:
        work = await _amend(agent, work)
        verdict = await verify(agent, work)
    return work if verdict.judge in ("conflict", "session") else replace(work, conflicts=()), verdict


async def _work(agent: Agent, work: Work) -> tuple[Work, Judged | None]:
    step = "resolve" if work.conflicts else "work"
    request = Request(
        step,
        agent.prompt(step, work=work),
        work.commit,
        agent.brief.role,
        feedback=work.feedback,
        writes=True,
    )
    ended = await agent.session(request)
    result = ended.result
    work = replace(work, commit=ended.commit, due=False, reply=work.reply if work.conflicts else result.reply)
    if result.ending == "done":
        return work, None
    broke = stored(
        "The session broke ({ending}). {detail}",
        ending=result.ending,
        detail=result.detail or stored("It made no progress."),
    )
    return work, agent.verdict("session", work.commit, False, broke)


async def _amend(agent: Agent, work: Work) -> Work:
    for module in agent.engine.modules:
        work = await module.amend(agent, work)
    return work


async def _rebase(agent: Agent, work: Work, bounced: Bounced) -> Work:
    work = Work(bounced.base, bounced.commit, work.reply, tuple(bounced.conflicts), due=True)
    if bounced.feedback and not bounced.conflicts:
        return await _reject(agent, work, agent.verdict("merge", work.commit, False, bounced.feedback))
    work = await _amend(agent, work)
    return replace(work, due=bool(work.conflicts))


async def _reject(agent: Agent, work: Work, verdict: Judged) -> Work:
    engine, attempt = agent.engine, agent.attempt
    rejected = Rejected(
        agent=agent.path, attempt=attempt, judge=verdict.judge, reason=verdict.feedback, ref=agent.ref
    )
    engine.journal.once(agent.next_key("rejected"), rejected)
    agent.attempt += 1
    due = verdict.judge != UNJUDGED
    work = replace(work, commit=verdict.restart_from or work.commit, feedback=verdict.feedback, due=due)
    setback = Setback(work, verdict, attempt, last=attempt >= agent.max_attempts or not due)
    for module in engine.modules:
        match await module.on_failure(agent, setback):
            case Work() as remedy:
                return remedy
            case AgentEnded() as ended:
                raise Ended(ended)
    if setback.last:
        raise Failure(verdict.feedback)
    return work
