"""Tells each session what earlier runs learned."""

from __future__ import annotations

from recif.core.config.roles import PLANNER
from recif.core.errors import describe
from recif.core.events import Noted
from recif.core.formats.text import counted
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.kernel.run import Run
from recif.memory.store import Audience
from recif.memory.writer import MemoryWriter
from recif.modules.memory.findings import CURATE
from recif.modules.memory.project import memory_of


def warn(run: Run, text: str) -> None:
    run.record(f"memory:{text}", Noted(kind="warning", text=f"Memory: {text}"))


class Recall(Module):
    """Gives each session the few entries that bear on it, and whoever plans the project's soul."""

    _memory: MemoryWriter | None = None

    async def on_run_start(self, run: Run) -> None:
        memory = memory_of(run)
        if memory.store.has_entries:
            self._memory = memory

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if not (memory := self._memory) or request.step == CURATE:
            return
        run, brief = agent.run, agent.brief
        query = "\n".join([brief.goal[:4000], *brief.owns, (request.feedback or "")[:1000]])
        audience = Audience(request.role, run.charter.team.name if run.charter.team else "")
        # A root that works alone is its own planner.
        plans = (
            request.role == PLANNER or request.step == "plan" or (request.step == "work" and not agent.parent)
        )
        try:
            section, ids = await in_thread(memory.briefing, query, audience, request.commit, plans)
            problems = await in_thread(memory.damage, ledgers=False)
        except Exception as error:  # A session can do without memory, whatever is wrong with it.
            section, ids, problems = "", [], [describe(error)]
        for problem in problems[:5]:
            warn(run, problem)
        if section:
            request.sections.append(section)
            text = f"recalled {counted(len(ids), 'memory item')}"
            noted = Noted(agent=agent.path, kind="recall", text=text, data={"entries": ids})
            run.record(agent.key(f"recall:{','.join(ids)}"), noted)
