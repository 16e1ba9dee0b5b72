"""Tells each session what earlier runs learned."""

from __future__ import annotations

from recif.core.config.roles import PLANNER
from recif.core.errors import describe
from recif.core.events import Noted
from recif.core.system.threads import in_thread
from recif.core.translation import stored, stored_count
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.kernel.run import Run
from recif.memory.recall import Recalled
from recif.memory.relevance import Need
from recif.memory.store import Audience
from recif.memory.writer import MemoryWriter
from recif.modules.memory.findings import CURATE
from recif.modules.memory.project import memory_of

RECALL, STALE = "recall", "stale"
_MOST_PATHS = 200


def warn(run: Run, text: str) -> None:
    run.record(f"memory:{text}", Noted(kind="warning", text=stored("Memory: {problem}", problem=text)))


def _picked(agent: Agent) -> list[str]:
    """Lists what planners chose for an agent's task, then for the tasks and plans above it."""
    chosen = list(agent.plan.memory)
    for each in agent.lineage():
        if parent := each.parent:
            own = [task for task in parent.plan.tasks if each.name.partition("-successor")[0] == task.name]
            chosen += [*(entry for task in own for entry in task.memory), *parent.plan.memory]
    return chosen


def _need(agent: Agent, request: Request) -> Need:
    has_work = agent.base and agent.base != request.commit
    changes = agent.run.repository.changes(agent.base, request.commit) if has_work else []
    paths = [*agent.brief.owns, *(change.path for change in changes[:_MOST_PATHS])]
    return Need(agent.brief.goal, paths, request.feedback or "", _picked(agent))


class Recall(Module):
    """Gives each session the standing rules and the few entries that bear on it, and a planner the soul."""

    _memory: MemoryWriter | None = None

    async def on_run_start(self, run: Run) -> None:
        memory = memory_of(run)
        if memory.store.has_entries:
            self._memory, memory.planning = memory, run.charter.run

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if not (memory := self._memory) or request.step == CURATE:
            return
        run, plans = agent.run, request.step == "plan"
        audience = Audience(request.role, run.charter.team.name if run.charter.team else "")
        # A root that works alone is its own planner.
        leads = plans or request.role == PLANNER or (request.step == "work" and not agent.parent)
        try:
            need = await in_thread(_need, agent, request)
            recalled = await in_thread(memory.recall, need, audience, request.commit, leads, plans)
            problems = await in_thread(memory.damage, ledgers=False)
        except Exception as error:  # A session can do without memory, whatever is wrong with it.
            recalled, problems = Recalled(), [describe(error)]
        if recalled.rules_left_out:
            left_out = stored_count(
                "{n} standing rule did not fit. Raise `rules_tokens`, or forget some.",
                "{n} standing rules did not fit. Raise `rules_tokens`, or forget some.",
                recalled.rules_left_out,
            )
            problems.insert(0, left_out)
        for problem in problems[:5]:
            warn(run, problem)
        if section := recalled.section():
            request.sections.append(section)
        if ids := recalled.ids:
            text = stored_count("recalled {n} memory item", "recalled {n} memory items", len(ids))
            noted = Noted(agent=agent.path, kind=RECALL, text=text, data={"entries": ids})
            run.record(agent.key(f"recall:{','.join(ids)}"), noted)
        if ids := [entry.id for entry in recalled.stale]:
            text = stored_count(
                "passed over {n} stale memory item", "passed over {n} stale memory items", len(ids)
            )
            noted = Noted(agent=agent.path, kind=STALE, text=text, data={"entries": ids})
            run.record(f"stale:{','.join(ids)}", noted)
