"""Quality `debate`: several reviewers, each reasoning in its own way."""

from __future__ import annotations

from dataclasses import replace

from recif.core.config.roles import REVIEWER
from recif.core.events import Judged
from recif.core.prompts import render
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Work
from recif.modules.deliberation import Position, deliberate, in_voice, voices
from recif.modules.reviewer import Review, needs_review, review_request, verdict_of

METHODS = ("requirements", "counterexample", "premortem")


class Panel(Module):
    """Three reviewers score blind. If they disagree, each reads the others and scores again."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        if not needs_review(agent, work):
            return None
        request, threshold = await review_request(agent, work), agent.run.config.threshold

        async def revise(own: Position[Review], everyone: list[Position[Review]], _: object) -> Review:
            if len({position.view.accepts(threshold) for position in everyone}) == 1:
                return own.view
            heard = render("deliberation/other_reviews", reviews=everyone, voice=own.voice)
            return await agent.ask(in_voice(replace(request, sections=[heard]), own.voice), Review)

        async def decide(reviews: list[Position[Review]], _: object) -> Judged:
            return verdict_of(agent, work, [position.view for position in reviews])

        panel = voices(agent, METHODS, REVIEWER, mixed=True)
        return await deliberate(
            agent, panel, lambda voice: agent.ask(in_voice(request, voice), Review), decide, revise=revise
        )
