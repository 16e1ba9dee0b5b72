"""Decides whether an agent works alone, and turns its plan into children."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from recif.core.brief import Brief, Check
from recif.core.config.roles import PLANNER, WORKER
from recif.core.events import Answered, Asked, Planned
from recif.core.plan import Plan, Task, problems, size, walk
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.kernel.signals import Failure, Pause
from recif.runtimes.guard.commands import refusal

ALONE = Plan(tasks=[])


def room(agent: Agent) -> tuple[int, int]:
    """How many more agents, and how many more levels, this agent may add."""
    engine = agent.engine
    return int(engine.budget.agents.within_reach(agent.path)), engine.limits.max_depth - agent.depth


def plan_problems(agent: Agent, plan: Plan) -> list[str]:
    """Why a plan that a model wrote cannot run."""
    config, (agents, levels) = agent.engine.config, room(agent)
    found = problems(plan, agent.brief.topology, agents=agents, levels=levels)
    given = {check.command for check in agent.engine.charter.brief.checks}
    for command in _commands(plan):
        if command not in given and (
            denial := refusal(command, config.permissions(config.role(WORKER)), "/worktree")
        ):
            found.append(f"The check `{command}` is not allowed: {denial.reason}")
    return found


async def ask_for_plan(agent: Agent, feedback: str | None = None, sections: Sequence[str] = ()) -> Plan:
    agents, levels = room(agent)
    prompt = agent.prompt("plan", agents=agents, levels=levels)
    request = Request("plan", prompt, agent.base, PLANNER, feedback=feedback, sections=[*sections])
    try:
        return await agent.ask(request, Plan, lambda plan: plan_problems(agent, plan))
    except Failure as failure:
        agent.note(
            "warning",
            stored(
                "{agent} worked alone, because it got no valid plan. {reason}",
                agent=agent.path,
                reason=failure.reason,
            ),
        )
        return ALONE


async def shape_plan(agent: Agent, plan: Plan, before: Module | None = None) -> Plan:
    """Passes a plan through the modules: all of them, or those that come before one."""
    for module in takewhile(lambda module: module is not before, agent.engine.modules):
        plan = await module.propose(agent, plan)
    return plan


async def organise(agent: Agent) -> None:
    """Settles `agent.plan` and creates `agent.children`."""
    engine, brief = agent.engine, agent.brief
    planned = engine.journal.find(agent.key("planned"), Planned)
    plan = brief.plan or ALONE
    # Its room may have shrunk since, so on a resumed run the journal says whether it planned.
    begun = engine.journal.has(agent.key("plan-1:started"))
    if brief.split and not brief.plan and (begun or (not planned and min(room(agent)) > 0)):
        plan = await ask_for_plan(agent)
    plan = await shape_plan(agent, plan)
    if not planned and (plan != ALONE or brief.split or brief.plan):
        if size(plan.tasks) > room(agent)[0]:  # The room has shrunk while a module or a person was at work.
            if brief.plan and brief.plan.tasks:
                reason = f"The plan needs more agents (--max-agents {engine.limits.max_agents})."
                raise Pause("exhausted", reason, limit="max_agents")
            agent.note(
                "warning",
                stored(
                    "{agent} worked alone: the limit on agents left no room for its plan.", agent=agent.path
                ),
            )
            plan = ALONE
        engine.journal.append(Planned(agent=agent.path, plan=plan), agent.key("planned"))
    agent.plan = plan = planned.plan if planned else plan
    from_user = brief.from_user and brief.plan is not None and not engine.journal.has(agent.key("plan-1"))
    agent.checks += _checks(agent, plan.checks, from_user)
    agent.children = [_create_child(agent, task, from_user) for task in plan.tasks]
    _reserve(agent)
    for module in engine.modules if agent.children else ():
        await module.on_children_created(agent, agent.children)


def _commands(plan: Plan | None) -> list[str]:
    return [*plan.checks, *(each for task in walk(plan.tasks) for each in task.checks)] if plan else []


def _typed_by_a_person(agent: Agent) -> set[str]:
    """The checks that a person added to a plan as they approved it."""
    journal, typed = agent.engine.journal, set[str]()
    for answer in (answer for each in agent.lineage() for answer in journal.all(Answered, each.path)):
        if asked := journal.find(answer.question, Asked):
            typed |= set(_commands(answer.plan)) - set(_commands(asked.plan))
    return typed


def _checks(agent: Agent, commands: Sequence[str], from_user: bool) -> list[Check]:
    """A check that the run was given keeps its origin, whoever repeats it."""
    charter = agent.engine.charter
    given = {check.command: check for check in charter.brief.checks}
    typed = set(commands) if from_user else _typed_by_a_person(agent)
    return [
        given.get(command)
        or Check(command=command, origin="user" if command in typed else "model", folder=charter.folder)
        for command in commands
    ]


def _create_child(parent: Agent, task: Task, from_user: bool) -> Agent:
    brief = Brief(
        path=f"{parent.path}/{task.name}",
        goal=task.goal,
        role=task.role or WORKER,
        checks=_checks(parent, task.checks, from_user),
        owns=task.owns,
        needs=task.needs,
        decisions=[*parent.brief.decisions, *parent.plan.decisions],
        split=task.split,
        topology=task.topology,
        plan=task.plan,
        from_user=from_user,
    )
    return Agent(parent.engine, brief, parent)


def add_sibling(agent: Agent, brief: Brief) -> Agent:
    """Creates an agent that no plan names, under the same parent."""
    return Agent(agent.engine, brief, agent.parent)


def _reserve(agent: Agent) -> None:
    budget = agent.engine.budget
    waiting = [child for child in agent.children if not child.ended]
    budget.reserve(agent.path, [child.path for child in waiting])
    undecided = [child for child in waiting if not agent.engine.journal.has(child.key("planned"))]
    for child in undecided:
        if child.brief.plan:
            budget.agents.set_aside(child.path, child.brief.plan.agents)
    planners = [child for child in undecided if child.brief.split and not child.brief.plan]
    share = budget.agents.held[agent.path] // max(1, len(planners))
    for child in planners:
        budget.agents.move(agent.path, child.path, share)
    release_agents(agent)


def release_agents(agent: Agent) -> None:
    """Gives the agents that were reserved for this one's team back to its parent."""
    agent.engine.budget.agents.give_back(agent.path)
