"""The shapes of a team. They all run on the one dependency scheduler, and any child may have its own."""

from __future__ import annotations

from dataclasses import replace

from recif.core.plan import Plan, chained
from recif.core.prompts import render
from recif.kernel.agent import Agent
from recif.kernel.delivery import schedule, team_work
from recif.kernel.hooks import Module, Work
from recif.kernel.planning import release_agents


class Topologies(Module):
    """Chains a pipeline's stages, and has an orchestrator fit its children's work together."""

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        shape = plan.shape(agent.brief.topology)
        return plan.model_copy(
            update={"topology": shape, "tasks": chained(plan.tasks) if shape == "pipeline" else plan.tasks}
        )

    async def run_children(self, agent: Agent, children: list[Agent]) -> Work | None:
        if agent.plan.topology != "orchestrator":
            return None
        outcomes = await schedule(agent)
        return replace(team_work(agent, outcomes), due=True, feedback=render("synthesise", outcomes=outcomes))


class ForkJoin(Module):
    """Starts each wave of tasks only when the whole wave before it has ended."""

    async def on_children_created(self, agent: Agent, children: list[Agent]) -> None:
        waves: dict[str, int] = {}
        for task in chained(agent.plan.tasks):
            needs = agent.run.agents[f"{agent.path}/{task.name}"].brief.needs
            waves[task.name] = max((waves[need] + 1 for need in needs), default=0)
        for child in children:
            child.after = [name for name, wave in waves.items() if wave < waves[child.name]]


class NoSelfAssessment(Module):
    """Only the root decides whether to split."""

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        return plan.model_copy(
            update={"tasks": [task.model_copy(update={"split": False}) for task in plan.tasks]}
        )


class SharedAgentBudget(Module):
    """No child has agents reserved for its own team: whoever plans first may take all that are left."""

    async def on_children_created(self, agent: Agent, children: list[Agent]) -> None:
        for child in children:
            if not child.brief.plan:
                release_agents(child)
        release_agents(agent)
