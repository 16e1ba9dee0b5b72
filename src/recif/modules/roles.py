"""Gives agents their roles: Belbin's instructions, the team's, invented specialists, and routing."""

from __future__ import annotations

from collections.abc import Mapping

from recif.core.config.roles import DUTIES, WORKER, Role
from recif.core.formats import globs
from recif.core.plan import Plan, Specialist, Task
from recif.core.prompts import render
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.kernel.run import Run
from recif.memory.routing import read_routes
from recif.memory.store import Store
from recif.modules.glossary import goal_terms, mentions


def _invent(parent: Role, specialist: Specialist) -> Role:
    """With no permission that its parent lacks."""
    role = Role(
        belbin=specialist.belbin, instructions=specialist.instructions, commands=parent.commands
    ).resolved()
    shared = {
        name: getattr(role, name) and getattr(parent, name)
        for name in ("writes", "network", "loopback", "web")
    }
    return role.model_copy(update=shared)


class Roles(Module):
    """Tells each session its role, its team and its language, and lets a plan invent specialists."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        charter, role = agent.run.charter, agent.role(request.role)
        if role.belbin:
            request.instructions.append(render(f"belbin/{role.belbin}"))
        if charter.team and charter.team.instructions:
            request.instructions.append(charter.team.instructions)
        request.instructions.append(render("language", language=charter.config.language))
        if request.step == "plan":
            roles = {name: agent.role(name) for name in charter.config.roles if name not in DUTIES}
            methods = [skill.name for skill in charter.team.skills if skill.keywords] if charter.team else []
            request.sections.append(render("roles", roles=roles, methods=methods))

    async def on_children_created(self, agent: Agent, children: list[Agent]) -> None:
        agent.roles |= {
            specialist.name: _invent(agent.role(), specialist) for specialist in agent.plan.specialists
        }


class Routing(Module):
    """Gives each task that names no role to the one whose domains fit best."""

    async def on_run_start(self, run: Run) -> None:
        self._learned = read_routes(Store(run.project)) if run.config.roles else {}

    async def propose(self, agent: Agent, plan: Plan) -> Plan:
        roles = agent.run.config.roles
        known = {
            *roles,
            *(each.name for each in plan.specialists),
            *(name for above in agent.lineage() for name in above.roles),
        }
        writers = {
            name: role for name, role in roles.items() if name not in DUTIES and agent.role(name).writes
        }
        if not writers or plan.copies > 1:
            return plan
        usual = agent.run.config.holder(WORKER)
        tasks = [
            task if task.role in known else task.model_copy(update={"role": self._best(task, writers, usual)})
            for task in plan.tasks
        ]
        return plan.model_copy(update={"tasks": tasks})

    def _best(self, task: Task, writers: Mapping[str, Role], usual: str) -> str:
        words = goal_terms(task.goal) | goal_terms(" ".join([task.name, task.role, *task.owns]))

        def fits(domain: str) -> int:
            if "/" in domain or "*" in domain:  # A path says more than a word.
                return 2 * any(globs.overlap(domain, owned) for owned in task.owns)
            return mentions(words, domain)

        def fit(name: str) -> float:
            proven = sum(
                0.5 for domain, best in self._learned.items() if list(best[:1]) == [name] and fits(domain)
            )
            return sum(map(fits, writers[name].domains)) + proven

        best = max(writers, key=lambda name: (fit(name), name == usual))
        return best if fit(best) else usual
