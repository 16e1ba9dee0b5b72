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
from recif.reports.markup import prose, quoted, table
from recif.reports.state import RunState


def setbacks(state: RunState, live: bool) -> Iterator[str]:
    troubled = [
        agent for agent in state.root.walk() if agent.rejections or (agent.ended and agent.ended.reason)
    ]
    if troubled:
        yield "## What failed, and why"
    for agent in troubled:
        yield f"### {agent.path}: {state.status_of(agent, live)}"
        for rejected in agent.rejections:
            kept = f" Kept on `{rejected.ref}`." if rejected.ref else ""
            yield f"Attempt {rejected.attempt} was sent back ({rejected.judge}).{kept}"
            yield quoted(rejected.reason, 1000 if agent.status == "delivered" else 4000)
        already_said = {"", *(rejected.reason for rejected in agent.rejections)}
        if agent.ended and agent.ended.reason not in already_said:
            yield quoted(agent.ended.reason)
            yield f"Its work is kept on `{agent.ref}`." if agent.ref else ""


def remaining(state: RunState) -> Iterator[str]:
    if unfinished := [agent for agent in state.root.walk() if not agent.ended]:
        yield "## What remains"
        yield "\n".join(
            f"- **{agent.path}**: {plain_markdown(headline(agent.brief.goal))}"
            + (f" (work so far on `{agent.ref}`)" if agent.ref else "")
            for agent in unfinished
        )
    for asked in state.questions.values():
        yield f"### Waiting for you: {plain_markdown(asked.title)}"
        yield quoted(asked.text, 8000)


def _can_allow(denial: Denial, at: str) -> bool:
    """No setting lets a step that only reads, such as a review, write."""
    return bool(denial.setting) and (denial.setting != ALLOW_WRITES or step(at).writes)


def denials(state: RunState) -> Iterator[str]:
    rows = dict.fromkeys(
        (
            each.started.agent,
            code_span(headline(denial.action)),
            prose(denial.reason),
            code_span(denial.setting) if _can_allow(denial, each.started.step) else "nothing",
        )
        for each in state.sessions
        if each.result
        for denial in each.result.denials
    )
    if rows:
        yield "## Denied by the guards"
        yield table(("Agent", "Action", "Why", "What would allow it"), list(rows)[:50])
