"""Tells planners and workers how the project's checks stand, and which of them gate their work."""

from __future__ import annotations

from recif.core.events import BaselineTaken
from recif.core.prompts import render
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.modules.proof.survey import binding_checks
from recif.testing.changes import failing
from recif.workspace.commands import named_files


class CheckBriefing(Module):
    """Gives planners and workers the baseline of the checks, their time, and the files that they protect."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        charter, checks = agent.run.charter, binding_checks(agent)
        if request.step not in ("plan", "work") or not checks:
            return
        tried = zip(charter.brief.checks, agent.run.events(BaselineTaken)[0].passed, strict=True)
        results = [await agent.checker.baseline(each, charter.base) for each, ran in tried if ran is not None]
        named = {
            path
            for each in checks
            if each.origin != "model"
            for path in named_files(each.command, each.folder)
        }
        section = render(
            "baseline",
            step=request.step,
            results=[(ran, sorted(failing(agent.checker.results(ran)))) for ran in results],
            gates=[check for check in checks if check not in agent.all_checks] if agent.parent else [],
            protected=sorted(
                path for path in named if agent.run.repository.read(request.commit, path) is not None
            ),
        )
        request.sections += [section] if section else []
