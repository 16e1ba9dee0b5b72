"""Says how a run ended and what to do next, for the report, the terminal and notifications."""

from __future__ import annotations

from datetime import datetime

from recif.core.formats.text import headline, one_line
from recif.core.translation import in_language, shown, stored, term, tr
from recif.reports.proof import EARLIER, Caveat
from recif.reports.result import Result
from recif.reports.state import RunState

_VERIFIED = {
    "checks": stored("Delivered, verified by checks."),
    "review": stored("Delivered, verified by review only: no check vouches for it."),
    "nothing": stored("Delivered, not verified: no check vouches for it and no reviewer read it."),
}
_UNDELIVERED = {
    "running": stored("Running."),
    "waiting": stored("Waiting."),
    "partial": stored("Partial."),
    "failed": stored("Failed."),
    "cancelled": stored("Cancelled."),
    "exhausted": stored("Exhausted."),
    "interrupted": stored("Interrupted."),
}


def outcome(result: Result) -> str:
    if result.status == "delivered":
        return shown(_VERIFIED[result.verified_by])
    reason = shown(result.reason or "")
    said = headline(reason, 200) if "```" in reason else one_line(reason)[:600]
    if result.reset_at:
        reset = datetime.fromtimestamp(result.reset_at).astimezone()
        said += " " + tr("The limit lifts at {time}.", time=f"{reset:%Y-%m-%d %H:%M %Z}")
    return f"{shown(_UNDELIVERED[result.status])} {said}".strip()


@in_language("en")
def stored_outcome(result: Result) -> str:
    """Gives the outcome in English, for JSON and for errors."""
    return outcome(result)


def caveat_text(caveat: Caveat) -> str:
    """Translates a caveat of Récif's own. An agent's words stay as they are."""
    return shown(caveat.text) if caveat.source == "tests" or caveat.text.startswith(EARLIER) else caveat.text


def remarks(result: Result) -> list[str]:
    """Lists the caveats and warnings as lines for a terminal."""
    lines = [
        tr(
            "Caveat ({source}, {agent}): {text}",
            source=term(each.source),
            agent=each.agent,
            text=headline(caveat_text(each), 400),
        )
        for each in result.caveats
        if each.text not in result.warnings
    ]
    lines += [tr("No pull request: {error}", error=shown(result.pr_error))] if result.pr_error else []
    return [*lines, *(tr("Warning: {text}", text=shown(warning)) for warning in result.warnings)]


def next_commands(state: RunState, result: Result) -> list[str]:
    run = result.run
    if result.questions:
        oldest = next(iter(state.questions.values()))
        text = tr("TEXT")
        first = f"recif answer {run} {text}" if oldest.wants_text else f"recif approve {run}"
        return [first, f"recif reject {run} --comment {text}", f"recif resume {run}"]
    if state.ended and (limit := state.ended.limit):
        return [f"recif resume {run} --{limit.replace('_', '-')} {getattr(state.limits, limit) * 2:.10g}"]
    if result.status == "running":
        return [f"recif cancel {run}"]
    if not (state.ended and state.ended.final):
        return [f"recif resume {run}" + (" --wait" if result.reset_at else "")]
    if result.status == "delivered" and (result.pr or result.pr_error):
        return [f"recif {'pr' if result.pr_error else 'follow'} {run}"]
    if result.status == "delivered" and result.out:
        return [tr('recif run --from {run} "what to change"', run=run)]
    if result.status == "delivered":
        return [f"recif diff {run}", f"recif apply {run}"]
    kept = next((agent.ref for agent in reversed(result.agents) if agent.ref), None)
    look = [f"git diff {state.charter.base[:12]} {kept}"] if kept and not result.out else []
    return [*look, tr('recif run --from {run} "what remains, and how to go about it"', run=run)]
