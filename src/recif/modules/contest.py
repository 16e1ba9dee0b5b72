"""The same task, tried several times: checks pick the finalists, and a vote the winner."""

from __future__ import annotations

from collections import Counter
from functools import partial

from pydantic import Field

from recif.core.config.roles import REVIEWER
from recif.core.events import AgentEnded
from recif.core.model import Document
from recif.core.plan import Plan, Task
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.delivery import acting, end, hand_in, produce, team_work, together
from recif.kernel.hooks import Module, Work
from recif.kernel.planning import room
from recif.kernel.signals import Failure
from recif.modules.deliberation import Position, Voice, deliberate, voices
from recif.modules.panel import METHODS
from recif.modules.reading import describe_change

_USUAL_COPIES = 3


class Ballot(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    best: str = Field(description="The name of the best candidate.")
    reason: str = ""


class Contest(Module):
    """Runs `copies` of a task side by side and keeps the best."""

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        if plan.tasks:
            return plan
        agents, levels = room(agent)
        asked_for = agent.brief.topology == "parallel" and plan.copies == 1 and levels > 0
        copies = min(_USUAL_COPIES, agents) if asked_for else plan.copies
        if copies < 2:
            return plan
        tries = [
            Task(name=f"try-{number}", goal=agent.brief.goal, role=agent.brief.role)
            for number in range(1, copies + 1)
        ]
        return plan.model_copy(update={"topology": "parallel", "copies": copies, "tasks": tries})

    async def run_children(self, agent: Agent, children: list[Agent]) -> Work | None:
        if agent.plan.copies == 1:
            return None
        entries = dict(zip(children, await together(agent, map(self._enter, children)), strict=True))
        finalists = {child: work for child, work in entries.items() if isinstance(work, Work)}
        if not finalists:
            raise Failure(stored("None of the {tries} tries passed.", tries=len(children)))
        winner, why = await self._vote(agent, finalists)
        for child in finalists.keys() - {winner}:
            end(child, child.ending("outvoted", why))
        outcome = await acting(winner, partial(hand_in, winner, finalists[winner]))
        return team_work(agent, [end(winner, outcome)])

    async def _enter(self, child: Agent) -> Work | AgentEnded:
        assert child.parent
        child.checks += child.parent.checks
        entry = await acting(child, partial(produce, child))
        return end(child, entry) if isinstance(entry, AgentEnded) else entry

    async def _vote(self, agent: Agent, finalists: dict[Agent, Work]) -> tuple[Agent, str]:
        distinct = {
            agent.run.repository.tree(work.commit): child for child, work in reversed(finalists.items())
        }
        candidates = {child.name: child for child in finalists if child in distinct.values()}
        first = next(iter(candidates.values()))
        if len(candidates) == 1:
            return first, stored("It made the same change as {name}.", name=first.name)
        changes = [
            (name, await in_thread(describe_change, child, finalists[child]))
            for name, child in candidates.items()
        ]
        voters = voices(agent, METHODS, REVIEWER)

        def problems(ballot: Ballot) -> list[str]:
            return [] if ballot.best in candidates else [f"`best` must be one of: {', '.join(candidates)}."]

        async def cast(voice: Voice) -> Ballot:
            turn = voters.index(voice) % len(changes)  # Each voter meets them in another order.
            prompt = agent.prompt("deliberation/vote", changes=changes[turn:] + changes[:turn])
            return await agent.ask(voice.request("vote", prompt, agent.base), Ballot, problems)

        async def tally(ballots: list[Position[Ballot]], _: object) -> tuple[Agent, str]:
            name, votes = Counter(ballot.view.best for ballot in ballots).most_common(1)[0]
            return candidates[name], f"{name} won {votes} of {len(ballots)} votes."

        try:
            return await deliberate(agent, voters, cast, tally)
        except Failure as failure:
            agent.note(
                "warning",
                stored(
                    "The vote of {agent} failed, so the first try that passed was kept. {reason}",
                    agent=agent.path,
                    reason=failure,
                ),
            )
            return first, stored("The vote failed.")
