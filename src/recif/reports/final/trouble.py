"""The report's sections on what failed, what remains and what the guards denied."""

from __future__ import annotations

from collections.abc import Iterator

from recif.core.formats.text import (
    code_span,
    headline,
    plain_markdown,
)
from recif.core.session import ALLOW_WRITES, Denial
from recif.core.steps import step
from recif.core.translation import shown, term, tr
from recif.reports.markup import heading, prose, quoted, table
from recif.reports.narration import question_text
from recif.reports.state import RunState


def setbacks(state: RunState, live: bool) -> Iterator[str]:
    troubled = [
        agent for agent in state.root.walk() if agent.rejections or (agent.ended and agent.ended.reason)
    ]
    if troubled:
        yield heading(tr("What failed, and why"))
    for agent in troubled:
        yield "### " + tr("{name}: {text}", name=agent.path, text=term(state.status_of(agent, live)))
        for rejected in agent.rejections:
            sent = tr(
                "Attempt {attempt} was sent back ({judge}).",
                attempt=rejected.attempt,
                judge=term(rejected.judge),
            )
            yield sent + " " + tr("Kept on `{ref}`.", ref=rejected.ref) if rejected.ref else sent
            yield quoted(shown(rejected.reason), 1000 if agent.status == "delivered" else 4000)
        already_said = {"", *(rejected.reason for rejected in agent.rejections)}
        if agent.ended and agent.ended.reason not in already_said:
            yield quoted(shown(agent.ended.reason))
            yield tr("Its work is kept on `{ref}`.", ref=agent.ref) if agent.ref else ""


def remaining(state: RunState) -> Iterator[str]:
    if unfinished := [agent for agent in state.root.walk() if not agent.ended]:
        yield heading(tr("What remains"))
        yield "\n".join(
            "- "
            + tr("{name}: {text}", name=f"**{agent.path}**", text=plain_markdown(headline(agent.brief.goal)))
            + (" " + tr("(work so far on `{ref}`)", ref=agent.ref) if agent.ref else "")
            for agent in unfinished
        )
    for asked in state.questions.values():
        yield "### " + tr("Waiting for you: {question}", question=plain_markdown(shown(asked.title)))
        yield quoted(question_text(asked), 8000)


def _can_allow(denial: Denial, at: str) -> bool:
    """No setting lets a step that only reads, such as a review, write."""
    return bool(denial.setting) and (denial.setting != ALLOW_WRITES or step(at).writes)


def denials(state: RunState) -> Iterator[str]:
    rows = dict.fromkeys(
        (
            each.started.agent,
            code_span(headline(denial.action)),
            prose(denial.reason),
            code_span(denial.setting) if _can_allow(denial, each.started.step) else tr("nothing"),
        )
        for each in state.sessions
        if each.result
        for denial in each.result.denials
    )
    if rows:
        yield heading(tr("Denied by the guards"))
        yield table((tr("Agent"), tr("Action"), tr("Why"), tr("What would allow it")), list(rows)[:50])
