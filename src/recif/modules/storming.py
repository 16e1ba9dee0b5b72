"""Argues before planning: storming for complex work, and the debate topology."""

from __future__ import annotations

from pydantic import Field

from recif.core.config.roles import PLANNER, REVIEWER
from recif.core.model import Document, Text, Texts
from recif.core.plan import Plan
from recif.core.prompts import render
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.kernel.planning import ask_for_plan
from recif.kernel.signals import Failure
from recif.modules.deliberation import Position, Voice, deliberate, speak, voices

_PROPOSERS = ("simplest", "safest", "inventive")


class DebateDecision(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    decision: Text = Field(description="What will be done, taking the best of the proposals.")
    reasons: Texts = []
    dissent: Texts = Field([], description="Views that lost, and objections that still stand.")


def _proposers(agent: Agent) -> list[Voice]:
    plants = [name for name, role in agent.run.config.roles.items() if role.belbin == "plant"]
    return voices(agent, _PROPOSERS, plants[0] if plants else PLANNER)


class Storming(Module):
    """Complex work gets blind proposals and a devil's advocate, then a new plan."""

    def __init__(self) -> None:
        self._stormed: set[str] = set()

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        imposed = "auto" if agent.parent else agent.run.config.complexity
        is_complex = (plan.complexity if imposed == "auto" else imposed) == "complex"
        debated = plan.shape(agent.brief.topology) == "debate"
        if not is_complex or debated or agent.brief.plan or agent.path in self._stormed:
            return plan
        self._stormed.add(agent.path)

        async def norm(proposals: list[Position[str]], critiques: list[Position[str]]) -> Plan:
            heard = render("deliberation/norm", proposals=proposals, critiques=critiques)
            return (await ask_for_plan(agent, sections=[heard])).model_copy(update={"complexity": "complex"})

        try:
            return await deliberate(
                agent,
                _proposers(agent),
                lambda voice: speak(agent, voice, "propose"),
                norm,
                critics=voices(agent, ["devils-advocate"], REVIEWER),
                critique=lambda voice, proposals: speak(agent, voice, "critique", proposals=proposals),
            )
        except Failure as failure:
            agent.note(
                "warning",
                stored(
                    "Storming came to nothing, so {agent} kept its first plan. {reason}",
                    agent=agent.path,
                    reason=failure,
                ),
            )
            return plan


class Debate(Module):
    """Blind proposals, cross-critique, revision, then a judge's synthesis that keeps the dissent."""

    def __init__(self) -> None:
        self._rulings: dict[str, list[str]] = {}

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        if plan.shape(agent.brief.topology) != "debate" or agent.path in self._rulings:
            return plan.model_copy(update={"decisions": self._with_ruling(agent, plan)})
        try:
            ruling = await self._debate(agent)
        except Failure as failure:
            agent.note(
                "warning",
                stored(
                    "The debate of {agent} reached no decision. {reason}", agent=agent.path, reason=failure
                ),
            )
            self._rulings[agent.path] = []
            return plan
        decision = " ".join([ruling.decision, *ruling.reasons])
        self._rulings[agent.path] = [
            decision,
            *(stored("Dissent, kept on record: {view}", view=view) for view in ruling.dissent),
        ]
        if plan.tasks and not agent.brief.plan:  # The tasks were drawn up before the decision.
            plan = await ask_for_plan(agent, sections=[render("deliberation/ruled", decision=decision)])
        return plan.model_copy(update={"topology": "debate", "decisions": self._with_ruling(agent, plan)})

    def _with_ruling(self, agent: Agent, plan: Plan) -> list[str]:
        return list(dict.fromkeys([*self._rulings.get(agent.path, []), *plan.decisions]))

    async def _debate(self, agent: Agent) -> DebateDecision:
        async def critique(voice: Voice, proposals: list[Position[str]]) -> str:
            others = [each for each in proposals if each.voice != voice]
            return await speak(agent, voice, "critique", proposals=others)

        async def revise(own: Position[str], _: list[Position[str]], critiques: list[Position[str]]) -> str:
            others = [each for each in critiques if each.voice != own.voice]
            return await speak(agent, own.voice, "revise", own=own, critiques=others)

        async def rule(proposals: list[Position[str]], critiques: list[Position[str]]) -> DebateDecision:
            prompt = agent.prompt("deliberation/judge", proposals=proposals, critiques=critiques)
            return await agent.ask(Request("judge", prompt, agent.base, PLANNER), DebateDecision)

        speakers = _proposers(agent)
        return await deliberate(
            agent,
            speakers,
            lambda voice: speak(agent, voice, "propose"),
            rule,
            critics=speakers,
            critique=critique,
            revise=revise,
        )
