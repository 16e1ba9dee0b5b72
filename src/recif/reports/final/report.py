"""Writes `final.md`: the outcome, the proof and the caveats, then the goal, the change and the details."""

from __future__ import annotations

import re

from recif.core.formats.text import (
    code_span,
    duration,
    headline,
    plain_markdown,
)
from recif.core.prompts import fenced
from recif.reports.final.team import details, executive_summary
from recif.reports.final.trouble import denials, remaining, setbacks
from recif.reports.final.work import changes, checks, read_first
from recif.reports.markup import block_quote, prose
from recif.reports.outcome import next_commands, outcome
from recif.reports.proof import proof_line
from recif.reports.result import Result
from recif.reports.state import RunState

_LONGEST_GOAL = 20_000


def final_report(state: RunState, result: Result, stat: str) -> str:
    form = state.charter.config.report
    place = f"Result in {code_span(result.out)}" if result.out else f"Branch `{result.branch}`"
    notices = [*state.charter.notices, *(note.text for note in state.notes if note.kind == "notice")]
    goal, live = state.charter.brief.goal, result.status == "running"
    title = headline(goal if len(goal) <= 100 else re.split(r"(?<=[.!?]) ", goal[:800])[0], 100)
    blocks = [
        f"# {plain_markdown(title)}",
        f"**{prose(outcome(result))}**",
        prose(proof_line(state)),
        *read_first(result),
        *(("## The goal", block_quote(goal, _LONGEST_GOAL)) if goal != title else ()),
        *(executive_summary(state, result) if form == "executive" else ()),
        *changes(state, stat),
        *checks(result),
        *(details(state, live) if form != "short" else ()),
        *setbacks(state, live),
        *remaining(state),
        *denials(state),
        "## The run",
        f"{place}, run `{result.run}`, {duration(state.seconds)}, cost {state.cost}.",
        "\n".join(f"- {prose(notice)}" for notice in notices),
        "## Next",
        fenced("\n".join(next_commands(state, result)), "sh"),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
