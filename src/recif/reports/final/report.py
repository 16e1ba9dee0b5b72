"""Writes `final.md`: the outcome, the proof and the caveats, then the goal, the change and the details."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence

from recif.core.brief import Charter
from recif.core.formats.text import (
    code_span,
    duration,
    headline,
    plain_markdown,
)
from recif.core.prompts import fenced
from recif.core.translation import in_language, shown, tr
from recif.reports.final.documents import checked_facts
from recif.reports.final.team import details, executive_summary
from recif.reports.final.trouble import denials, remaining, setbacks
from recif.reports.final.work import changes, checks, read_first
from recif.reports.markup import block_quote, heading, prose
from recif.reports.outcome import next_commands, outcome
from recif.reports.proof import proof_line
from recif.reports.result import Result
from recif.reports.state import RunState

_LONGEST_GOAL = 20_000


def title_of(charter: Charter) -> str:
    goal = charter.title or charter.brief.goal
    return headline(goal if len(goal) <= 100 else re.split(r"(?<=[.!?]) ", goal[:800])[0], 100)


def findings(
    state: RunState, result: Result, stat: str, earlier: Sequence[RunState] = (), with_goal: bool = True
) -> list[str]:
    """Lists the blocks on the work itself. `earlier` are the runs that delivered on the branch before."""
    form, goal, live = state.charter.config.report, state.charter.brief.goal, result.status == "running"
    return [
        f"**{prose(outcome(result))}**",
        prose(proof_line(state)),
        *read_first(result),
        *(
            (heading(tr("The goal")), block_quote(goal, _LONGEST_GOAL))
            if with_goal and goal != title_of(state.charter)
            else ()
        ),
        *(executive_summary(state, result) if form == "executive" else ()),
        *changes(state, stat, earlier),
        *checks(result),
        *checked_facts(state, result),
        *(details(state, live) if form != "short" else ()),
        *setbacks(state, live),
        *remaining(state),
        *denials(state),
    ]


def _the_run(state: RunState, result: Result, repository: str) -> Iterator[str]:
    facts = {"run": f"`{result.run}`", "time": shown(duration(state.seconds)), "cost": shown(state.cost)}
    yield heading(tr("The run"))
    if result.out and result.status != "delivered":
        yield tr(
            "Nothing was written to {folder}. Run {run}, {time}, cost {cost}.",
            folder=code_span(result.out),
            **facts,
        )
    elif result.out:
        yield tr("Result in {folder}, run {run}, {time}, cost {cost}.", folder=code_span(result.out), **facts)
    else:
        yield tr("Branch {branch}, run {run}, {time}, cost {cost}.", branch=f"`{result.branch}`", **facts)
    if branch := state.charter.audit_branch:
        command = shlex.join(["git", *(["-C", repository] if repository else []), "log", "--reverse", branch])
        yield tr("Its audit trail: {command}", command=code_span(command))
    notices = [*state.charter.notices, *(note.text for note in state.notes if note.kind == "notice")]
    yield "\n".join(f"- {prose(shown(notice))}" for notice in notices)


def final_report(state: RunState, result: Result, stat: str, repository: str = "") -> str:
    """Writes the report in the run's language. `repository` holds the trail of a document."""
    with in_language(state.language):
        blocks = [
            f"# {plain_markdown(title_of(state.charter))}",
            *findings(state, result, stat),
            *_the_run(state, result, repository),
            heading(tr("Next")),
            fenced("\n".join(next_commands(state, result)), "sh"),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"
