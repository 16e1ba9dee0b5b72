"""A fresh, read-only reviewer scores each delivery. It can object, never pass a failing check."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import Any

from pydantic import Field, field_validator, model_validator

from recif.core.config.roles import REVIEWER
from recif.core.events import Judged
from recif.core.formats.replies import caveats
from recif.core.model import Document, Texts, as_list
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request, Work
from recif.modules.reading import describe_change, note_unread


class Mark(Document):
    criterion: str
    score: float = Field(ge=0, le=10)


def _is_marked(problem: object) -> bool:
    if isinstance(problem, dict):
        return problem.get("blocking") in (True, "true") or problem.get("severity") in ("blocking", "blocker")
    return bool(re.match(r"(?i)\W*blocking(\]|\)|\W*:)", str(problem)))


class Review(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    score: float = Field(ge=0, le=10, description="From 0 to 10.")
    problems: Texts = Field([], description="What is wrong, where, and what would fix it.")
    blocking: Texts = Field([], description="The problems that must be fixed first, whatever the score.")
    rubric: list[Mark] = Field([], description="A mark for each criterion of the rubric, if there is one.")

    @property
    def lowest(self) -> float:
        return min([self.score, *(mark.score for mark in self.rubric)])

    @property
    def remarks(self) -> list[str]:
        return list(dict.fromkeys([*self.blocking, *self.problems]))

    def accepts(self, threshold: float) -> bool:
        return self.lowest >= threshold and not self.blocking

    @model_validator(mode="before")
    @classmethod
    def _gather_blocking(cls, reply: Any) -> Any:
        """Also takes a mark on a problem itself, or on the whole review."""
        if not isinstance(reply, dict):
            return reply
        problems, blocking = as_list(reply.get("problems") or []), as_list(reply.get("blocking") or [])
        if not isinstance(problems, list):
            return reply
        blocking = (problems or ["The reviewer gave no reason."]) if blocking is True else blocking
        marked = [each for each in problems if _is_marked(each)]
        return reply | {"blocking": blocking + marked if isinstance(blocking, list) else blocking}

    @field_validator("score", mode="before")
    @classmethod
    def _not_a_truth_value(cls, score: Any) -> Any:
        return str(score) if isinstance(score, bool) else score

    @field_validator("problems", "blocking", mode="before")
    @classmethod
    def _as_sentences(cls, problems: Any) -> Any:
        if not isinstance(problems, list):
            return problems
        return [
            ": ".join(str(part) for part in each.values() if not isinstance(part, bool))
            if isinstance(each, dict)
            else each
            for each in problems
            if each
        ]


def _found_below(agent: Agent) -> Iterator[tuple[str, str]]:
    """Yields what the reviewers of its team's tasks left standing, and what their authors warned of."""
    for child in agent.children:
        reviews = [each for each in agent.run.events(Judged, child.path) if each.score is not None]
        if (ended := child.ended) and ended.status in ("delivered", "partial"):
            yield from (
                (f"The reviewer of {child.path}", text) for each in reviews[-1:] for text in each.problems
            )
            yield from ((f"The author of {child.path}", text) for text in caveats(ended.summary))
            yield from _found_below(child)


async def review_request(agent: Agent, work: Work, label: str = "", sections: Sequence[str] = ()) -> Request:
    await note_unread(agent, work)
    change, found = await in_thread(describe_change, agent, work), list(_found_below(agent))
    prompt = agent.prompt("review", work=work, change=change, found=found)
    return Request("review", prompt, work.commit, REVIEWER, label, sections=[*sections])


def verdict_of(agent: Agent, work: Work, reviews: Sequence[Review]) -> Judged:
    """Goes by the median score, of two the lower, unless any reviewer found a blocking problem."""
    if agent.parent:  # The rubric is for the final deliverable.
        reviews = [review.model_copy(update={"rubric": []}) for review in reviews]
    threshold, score = agent.run.config.threshold, median_low(review.lowest for review in reviews)
    feedback = render("review_feedback", reviews=reviews, score=score, threshold=threshold)
    passed = score >= threshold and not any(review.blocking for review in reviews)
    problems = list(dict.fromkeys(problem for review in reviews for problem in review.remarks))
    return agent.verdict("review", work.commit, passed, feedback, score=score, problems=problems)


def is_rival(agent: Agent) -> bool:
    """One of several tries at a task. Only the winner of the vote is reviewed, as its parent's work."""
    return bool(agent.parent and agent.parent.plan.copies > 1)


def needs_review(agent: Agent, work: Work) -> bool:
    """Tells whether work is new. Accepted work that merges cleanly is left to its checks, if it has any."""
    start = agent.run.charter.head_start
    was_accepted = start and work.commit == start.accepted and not (start.conflicts or start.feedback)
    return not is_rival(agent) and not (was_accepted and work.checks)


class Reviewer(Module):
    """A fresh, read-only reviewer scores each delivery."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        if not needs_review(agent, work):
            return None
        return verdict_of(agent, work, [await agent.ask(await review_request(agent, work), Review)])
