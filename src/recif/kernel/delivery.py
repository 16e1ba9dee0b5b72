"""How an agent delivers: plan, work, verify, repair, merge. Its children deliver in the same way."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TypeVar

from recif.core.errors import describe
from recif.core.events import AgentEnded, AgentStarted, Bounced, Judged, Merged, Rejected
from recif.kernel.agent import Agent
from recif.kernel.hooks import Request, Setback, Work
from recif.kernel.merging import merge, restore_line
from recif.kernel.planning import organise
from recif.kernel.signals import Ended, Failure, Pause
from recif.kernel.verification import UNJUDGED, verify

T = TypeVar("T")


async def deliver(agent: Agent, inherited: Work | None = None) -> AgentEnded:
    """Takes an agent, then any successor, from its brief to its end. Only a `Pause` leaves it unfinished."""

    async def whole() -> AgentEnded:
        return await hand_in(agent, await produce(agent, inherited))

    ended = agent.ended or end(agent, await acting(agent, whole))
    if not (succession := ended.succession):
        return ended
    successor = Agent(agent.run, succession.brief, agent.parent)
    successor.shortfall = succession.shortfall
    return await deliver(
        successor, Work(succession.base, succession.commit, feedback=succession.note, due=True)
    )


async def acting(agent: Agent, action: Callable[[], Awaitable[T]]) -> T | AgentEnded:
    """Runs part of an agent's life, and gives the agent's end instead if it comes to that."""
    with agent.run.budget.working():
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
            agent.run.halt(Pause("failed", describe(error)))
            raise


def end(agent: Agent, ended: AgentEnded) -> AgentEnded:
    agent.run.budget.release(agent.path)
    return agent.run.journal.once(agent.key("ended"), ended)


async def produce(agent: Agent, inherited: Work | None = None) -> Work:
    """Verified work that is not merged yet."""
    run = agent.run
    latest = agent.parent.head if agent.parent else run.charter.base
    started = AgentStarted(agent=agent.path, base=inherited.base if inherited else latest)
    agent.base = agent.head = run.journal.once(agent.key("started"), started).base
    await organise(agent)
    work = await _lead(agent) if agent.children else inherited or Work(agent.base, agent.base, due=True)
    return work if agent.children and agent.shortfall else await _repair_loop(agent, work)


async def hand_in(agent: Agent, work: Work) -> AgentEnded:
    """Work that is sent back keeps its turn in the queue, so it meets each sibling's change only once."""
    async with AsyncExitStack() as turn:
        with agent.run.budget.waiting():
            await turn.enter_async_context((agent.parent or agent).queue)
        while not isinstance(result := await merge(agent, work), Merged):
            work = await _repair_loop(agent, await _rebase(agent, work, result))
    summary = work.reply or result.summary
    return agent.ending("partial" if agent.shortfall else "delivered", agent.shortfall, summary)


async def together(actions: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but lets every action finish or pause before it raises."""
    results = await asyncio.gather(*actions, return_exceptions=True)
    errors = [result for result in results if isinstance(result, BaseException)]
    if errors:
        raise min(errors, key=_precedence)
    return [result for result in results if not isinstance(result, BaseException)]


def _precedence(error: BaseException) -> int:
    """A fault says more than a pause, and any other pause more than a wait."""
    if not isinstance(error, Pause):
        return 0
    return 2 if error.status == "waiting" else 1


async def schedule(children: Sequence[Agent]) -> list[AgentEnded]:
    """Starts each child the moment those it needs are merged."""
    tasks: dict[str, asyncio.Task[AgentEnded]] = {}

    async def start(child: Agent) -> AgentEnded:
        for name in child.after:
            await tasks[name]
        for need in child.brief.needs:
            if (needed := await tasks[need]).status != "delivered":
                return end(child, child.ending("blocked", f"It needs {needed.agent}, which did not deliver."))
        return await deliver(child)

    tasks.update({child.name: asyncio.create_task(start(child)) for child in children})
    return await together(tasks.values())


async def _lead(agent: Agent) -> Work:
    await restore_line(agent)
    with agent.run.budget.waiting():
        for module in agent.run.modules:
            if work := await module.run_children(agent, agent.children):
                return work
        outcomes = await schedule(agent.children)
    return team_work(agent, outcomes)


def team_work(agent: Agent, outcomes: Sequence[AgentEnded]) -> Work:
    """What the children made together. If some did not deliver, the agent goes on with what was accepted."""
    if missing := [outcome.agent for outcome in outcomes if outcome.status != "delivered"]:
        agent.shortfall, agent.checks = f"Not delivered: {', '.join(missing)}.", []
    if agent.head != agent.base:
        agent.ref = agent.run.line_ref(agent.path)
    elif missing:
        some = any(outcome.status in ("delivered", "partial", "skipped") for outcome in outcomes)
        raise Failure(agent.shortfall, "partial" if some else "failed")
    return Work(agent.base, agent.head)


async def _repair_loop(agent: Agent, work: Work) -> Work:
    """The one repair loop, whether a check, a reviewer or a broken session sent the work back."""
    while True:
        work, verdict = await _work(agent, work) if work.due else (work, None)
        if verdict is None:
            work = await _amend(agent, work)
            verdict = await verify(agent, work)
        if verdict.judge not in ("conflict", "session"):
            work = replace(work, conflicts=())
        if verdict.passed:
            return work
        work = await _reject(agent, work, verdict)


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
    broke = f"The session broke ({result.ending}). {result.detail or 'It made no progress.'}"
    return work, agent.verdict("session", work.commit, False, broke)


async def _amend(agent: Agent, work: Work) -> Work:
    for module in agent.run.modules:
        work = await module.amend(agent, work)
    return work


async def _rebase(agent: Agent, work: Work, bounced: Bounced) -> Work:
    work = Work(bounced.base, bounced.commit, work.reply, tuple(bounced.conflicts), due=True)
    if not bounced.conflicts:
        return await _reject(agent, work, agent.verdict("merge", work.commit, False, bounced.feedback))
    work = await _amend(agent, work)
    return replace(work, due=bool(work.conflicts))


async def _reject(agent: Agent, work: Work, verdict: Judged) -> Work:
    run, attempt = agent.run, agent.attempt
    rejected = Rejected(
        agent=agent.path, attempt=attempt, judge=verdict.judge, reason=verdict.feedback, ref=agent.ref
    )
    run.journal.once(agent.next_key("rejected"), rejected)
    agent.attempt += 1
    due = verdict.judge != UNJUDGED
    work = replace(work, commit=verdict.restart_from or work.commit, feedback=verdict.feedback, due=due)
    setback = Setback(work, verdict, attempt, last=attempt >= run.config.circuit.attempts or not due)
    for module in run.modules:
        match await module.on_failure(agent, setback):
            case Work() as remedy:
                return remedy
            case AgentEnded() as ended:
                raise Ended(ended)
    if setback.last:
        raise Failure(verdict.feedback)
    return work
