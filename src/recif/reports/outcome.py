"""Says how a run ended and what to do next, for the report, the terminal and notifications."""

from __future__ import annotations

from datetime import datetime

from recif.core.formats.text import (
    headline,
)
from recif.reports.result import Result
from recif.reports.state import RunState

_VERIFIED = {
    "checks": "verified by checks",
    "review": "verified by review only: no check vouches for it",
    "nothing": "not verified: no check vouches for it and no reviewer read it",
}


def outcome(result: Result) -> str:
    if result.status == "delivered":
        return f"Delivered, {_VERIFIED[result.verified_by]}."
    reason = result.reason or ""
    said = headline(reason, 200) if "```" in reason else " ".join(reason.split())[:600]
    if result.reset_at:
        reset = datetime.fromtimestamp(result.reset_at).astimezone()
        said += f" The limit lifts at {reset:%Y-%m-%d %H:%M %Z}."
    return f"{result.status.capitalize()}. {said}".strip()


def remarks(result: Result) -> list[str]:
    """Lists the caveats and warnings as lines for a terminal."""
    caveats = [each for each in result.caveats if each.text not in result.warnings]
    lines = [f"Caveat ({each.source}, {each.agent}): {headline(each.text, 400)}" for each in caveats]
    return [*lines, *(f"Warning: {warning}" for warning in result.warnings)]


def next_commands(state: RunState, result: Result) -> list[str]:
    run = result.run
    if result.questions:
        oldest = next(iter(state.questions.values()))
        first = f"recif answer {run} TEXT" if oldest.wants_text else f"recif approve {run}"
        return [first, f"recif reject {run} --comment TEXT", f"recif resume {run}"]
    if state.ended and (limit := state.ended.limit):
        return [f"recif resume {run} --{limit.replace('_', '-')} {getattr(state.limits, limit) * 2:.10g}"]
    if result.status == "running":
        return [f"recif cancel {run}"]
    if not (state.ended and state.ended.final):
        return [f"recif resume {run}" + (" --wait" if result.reset_at else "")]
    if result.status == "delivered" and result.out:
        return [f'recif run --from {run} "what to change"']
    if result.status == "delivered":
        return [f"recif diff {run}", f"recif apply {run}"]
    kept = next((agent.ref for agent in reversed(result.agents) if agent.ref), None)
    look = [f"git diff {state.charter.base[:12]} {kept}"] if kept and not result.out else []
    return [*look, f'recif run --from {run} "what remains, and how to go about it"']
