"""Puts a person in the loop: before spending, at the plan, and at each delivery if they wish."""

from __future__ import annotations

from recif.core.events import Judged
from recif.core.plan import Plan
from recif.core.prompts import render
from recif.core.secrets.restoring import restored
from recif.core.system.threads import in_thread
from recif.core.translation import in_language, stored
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Work
from recif.kernel.planning import ask_for_plan, shape_plan
from recif.kernel.run import Run
from recif.kernel.signals import Declined
from recif.modules.reading import describe_change
from recif.modules.reviewer import is_rival


def _plan_question(agent: Agent, plan: Plan) -> tuple[str, str]:
    with in_language("en"):
        text = render("checkpoint", plan=plan)
    if agent.parent:
        return stored("Go ahead with this team and plan for {agent}?", agent=agent.path), text
    return stored("Go ahead with this team and plan?"), text


class Checkpoints(Module):
    """A person approves the limits before any spending, then the team and its plan."""

    async def on_run_start(self, run: Run) -> None:
        if run.charter.backlog:  # It has asked once for all its runs.
            return
        answer = await run.root.ask_person("limits", stored("Start within these limits?"), str(run.limits))
        if not answer.approved:
            raise Declined(" ".join([stored("The limits were not approved."), answer.text]).strip())

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        is_supervised = agent.run.config.oversight == "supervised" and not agent.brief.plan
        while plan.tasks and (is_supervised or not (agent.parent or agent.run.charter.backlog)):
            answer = await agent.ask_person("plan", *_plan_question(agent, plan), plan=plan)
            if answer.approved:
                edited = answer.plan and restored(answer.plan, plan)
                return await shape_plan(agent, edited, before=self) if edited else plan
            feedback = render(
                "plan_rejected", plan=plan.model_dump_json(exclude_defaults=True), comment=answer.text
            )
            plan = await shape_plan(agent, await ask_for_plan(agent, feedback), before=self)
        return plan


class Supervision(Module):
    """A person approves each delivery, with its diff."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        if is_rival(agent):
            return None
        change = await in_thread(describe_change, agent, work)
        answer = await agent.ask_person(
            "delivery", stored("Accept the work of {agent}?", agent=agent.path), change
        )
        feedback = (
            "" if answer.approved else " ".join([stored("A person rejected this work."), answer.text]).strip()
        )
        return agent.verdict("person", work.commit, answer.approved, feedback)
