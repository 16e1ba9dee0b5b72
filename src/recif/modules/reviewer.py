"""A fresh, read-only reviewer scores each delivery. It can object, never pass a failing check."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median_low
from typing import Any

from pydantic import Field, field_validator

from recif.core.config.roles import REVIEWER
from recif.core.events import Judged
from recif.core.formats.manifests import LOCK_FILES
from recif.core.model import Document, Texts
from recif.core.prompts import clip, fenced, render
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request, Work

_SHOWN = 120_000


class Mark(Document):
    criterion: str
    score: float = Field(ge=0, le=10)


class Review(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    score: float = Field(ge=0, le=10, description="From 0 to 10.")
    problems: Texts = Field([], description="What is wrong, where, and what would fix it.")

    rubric: list[Mark] = Field([], description="A mark for each criterion of the rubric, if there is one.")

    @property
    def lowest(self) -> float:
        return min([self.score, *(mark.score for mark in self.rubric)])

    @field_validator("score", mode="before")
    @classmethod
    def _not_a_truth_value(cls, score: Any) -> Any:
        return str(score) if isinstance(score, bool) else score

    @field_validator("problems", mode="before")
    @classmethod
    def _as_sentences(cls, problems: Any) -> Any:
        if not isinstance(problems, list):
            return problems
        return [
            ": ".join(map(str, each.values())) if isinstance(each, dict) else each
            for each in problems
            if each
        ]


def _documents(agent: Agent, work: Work) -> str:
    repository = agent.run.repository
    paths = [change.path for change in repository.changes(work.base, work.commit) if change.status != "D"]
    texts = {path: repository.read(work.commit, path) or "" for path in paths}
    shown = {
        path: "(not text)" if "\0" in text else text.encode(errors="replace").decode()
        for path, text in texts.items()
    }
    return "\n\n".join(f"### {path}\n\n{fenced(text)}" for path, text in shown.items())


def describe_change(agent: Agent, work: Work) -> str:
    """Documents whole, code as a diff. Whatever is too long to show can still be read in the worktree."""
    repository = agent.run.repository
    summary = fenced(clip(repository.diff(work.base, work.commit, "--stat=200") or "No file changed.", 8000))
    if agent.run.charter.out:
        return f"{summary}\n\n{clip(_documents(agent, work), 4 * _SHOWN)}"
    patch = repository.diff(work.base, work.commit, without=[f"**/{name}" for name in LOCK_FILES])
    return f"{summary}\n\n{fenced(clip(patch, _SHOWN), 'diff')}"


async def review_request(agent: Agent, work: Work, label: str = "", sections: Sequence[str] = ()) -> Request:
    prompt = agent.prompt("review", work=work, change=await in_thread(describe_change, agent, work))
    return Request("review", prompt, work.commit, REVIEWER, label, sections=[*sections])


def verdict_of(agent: Agent, work: Work, reviews: Sequence[Review]) -> Judged:
    """The median decides; of two, the lower."""
    threshold, score = agent.run.config.threshold, median_low(review.lowest for review in reviews)
    feedback = render("review_feedback", reviews=reviews, score=score, threshold=threshold)
    return agent.verdict("review", work.commit, score >= threshold, feedback, score=score)


def is_rival(agent: Agent) -> bool:
    """One of several tries at a task. Only the winner of the vote is reviewed, as its parent's work."""
    return bool(agent.parent and agent.parent.plan.copies > 1)


class Reviewer(Module):
    """A fresh, read-only reviewer scores each delivery."""

    async def judge(self, agent: Agent, work: Work) -> Judged | None:
        if is_rival(agent):
            return None
        return verdict_of(agent, work, [await agent.ask(await review_request(agent, work), Review)])
