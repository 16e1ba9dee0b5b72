"""Decides whether an agent works alone, and turns its plan into children."""

from __future__ import annotations

from collections.abc import Sequence

from recif.core.brief import Brief, Check, Origin
from recif.core.config.roles import PLANNER, WORKER
from recif.core.events import Planned
from recif.core.plan import Plan, Task, problems, size, walk
from recif.kernel.agent import Agent
from recif.kernel.hooks import Request
from recif.kernel.signals import Failure, Pause
from recif.runtimes.guard.commands import refusal

ALONE = Plan(tasks=[])


def room(agent: Agent) -> tuple[int, int]:
    """How many more agents, and how many more levels, this agent may add."""
    run = agent.run
    return int(run.budget.agents.within_reach(agent.path)), run.limits.max_depth - agent.depth


def plan_problems(agent: Agent, plan: Plan) -> list[str]:
    """Why a plan that a model wrote cannot run."""
    config, (agents, levels) = agent.run.config, room(agent)
    found = problems(plan, agent.brief.topology, agents=agents, levels=levels)
    given = {check.command for check in agent.run.charter.brief.checks}
    for command in [*plan.checks, *(command for task in walk(plan.tasks) for command in task.checks)]:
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
        agent.note("warning", f"{agent.path} worked alone, for want of a valid plan. {failure.reason}")
        return ALONE


async def organise(agent: Agent) -> None:
    """Settles `agent.plan` and creates `agent.children`."""
    run, brief = agent.run, agent.brief
    planned = run.journal.find(agent.key("planned"), Planned)
    plan = brief.plan or ALONE
    # Its room may have shrunk since, so on a resumed run the journal says whether it planned.
    begun = run.journal.has(agent.key("plan-1:started"))
    if brief.split and not brief.plan and (begun or (not planned and min(room(agent)) > 0)):
        plan = await ask_for_plan(agent)
    for module in run.modules:
        plan = await module.propose(agent, plan)
    if not planned and (plan != ALONE or brief.split or brief.plan):
        if size(plan.tasks) > room(agent)[0]:  # The room has shrunk while a module or a person was at work.
            if brief.plan and brief.plan.tasks:
                raise Pause(
                    "exhausted", f"The plan needs more agents (--max-agents {run.limits.max_agents})."
                )
            agent.note(
                "warning", f"{agent.path} worked alone: the limit on agents left no room for its plan."
            )
            plan = ALONE
        run.journal.append(Planned(agent=agent.path, plan=plan), agent.key("planned"))
    agent.plan = plan = planned.plan if planned else plan
    from_user = brief.from_user and brief.plan is not None and not run.journal.has(agent.key("plan-1"))
    agent.checks += _checks(agent, plan.checks, from_user)
    agent.children = [_create_child(agent, task, from_user) for task in plan.tasks]
    _reserve(agent)


def _checks(agent: Agent, commands: Sequence[str], from_user: bool) -> list[Check]:
    """A check that the run was given keeps its origin, whoever repeats it."""
    charter = agent.run.charter
    given = {check.command: check for check in charter.brief.checks}
    origin: Origin = "user" if from_user else "model"
    return [
        given.get(command) or Check(command=command, origin=origin, folder=charter.folder)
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
        plan=Plan(tasks=task.tasks, copies=task.copies) if task.tasks or task.copies > 1 else None,
        from_user=from_user,
    )
    return Agent(parent.run, brief, parent)


def _reserve(agent: Agent) -> None:
    budget = agent.run.budget
    waiting = [child for child in agent.children if not child.ended]
    budget.reserve(agent.path, [child.path for child in waiting])
    undecided = [child for child in waiting if not agent.run.journal.has(child.key("planned"))]
    for child in undecided:
        if child.brief.plan:
            budget.agents.set_aside(child.path, size(child.brief.plan.tasks) or child.brief.plan.copies)
    planners = [child for child in undecided if child.brief.split and not child.brief.plan]
    share = budget.agents.held[agent.path] // max(1, len(planners))
    for child in planners:
        budget.agents.move(agent.path, child.path, share)
    budget.agents.give_back(agent.path)
