"""`final.md`: the outcome, what changed, the checks, the cost, what failed, and what to do next."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from recif.core.formats.text import (
    code_span,
    counted,
    dollars,
    duration,
    headline,
    plain_markdown,
    strip_controls,
)
from recif.core.prompts import clip, fenced
from recif.reports.phases import sessions_by_phase
from recif.reports.result import Result
from recif.reports.state import AgentState, Cost, RunState

_VERIFIED = {
    "checks": "verified by checks",
    "review": "verified by review only: no check vouches for it",
    "nothing": "not verified: no check vouches for it and no reviewer read it",
}
_ORIGINS = {"user": "you", "detected": "detected", "model": "a model"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def quoted(text: str, limit: int = 4000) -> str:
    return fenced(clip(strip_controls(text), limit), "text")


def prose(text: str) -> str:
    """Escapes one of Récif's own sentences, which may quote a command in backticks or an agent's words."""
    parts = re.split(r"(`[^`\n]+`)", text)
    safe = (code_span(part[1:-1]) if index % 2 else plain_markdown(part) for index, part in enumerate(parts))
    return " ".join(filter(None, safe))


def outcome(result: Result) -> str:
    if result.status == "delivered":
        return f"Delivered, {_VERIFIED[result.verified_by]}."
    reason = result.reason or ""
    said = headline(reason, 200) if "```" in reason else " ".join(reason.split())[:600]
    if result.reset_at:
        reset = datetime.fromtimestamp(result.reset_at).astimezone()
        said += f" The limit lifts at {reset:%Y-%m-%d %H:%M %Z}."
    return f"{result.status.capitalize()}. {said}".strip()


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


def _changes(state: RunState, stat: str) -> Iterator[str]:
    yield "## What changed"
    if state.head == state.charter.base:
        yield "Nothing is on the branch."
        return
    accepted = [agent for agent in state.root.walk() if agent.merged and not agent.children]
    yield "\n".join(
        f"- **{agent.path}**: {plain_markdown(agent.merged.summary)}" for agent in accepted if agent.merged
    )
    yield quoted(stat)


def _checks(result: Result) -> Iterator[str]:
    yield "## Checks"
    rows = [
        (
            code_span(check.command),
            _ORIGINS[check.origin],
            check.before or "not run",
            (check.after or "not run") + ", flaky" * check.flaky,
        )
        for check in result.checks
    ]
    yield table(("Check", "From", "Before", "After"), rows) if rows else "There were none."


def _agents(state: RunState) -> Iterator[str]:
    def row(agent: AgentState) -> tuple[object, ...]:
        score, cost = "" if agent.score is None else f"{agent.score:g}", agent.cost
        return (
            agent.path,
            state.status_of(agent, False),
            len(agent.sessions),
            score,
            f"{cost.usage.tokens:,}",
            cost,
        )

    yield "## Agents"
    if state.root.plan and state.root.plan.reason:
        yield f"Why this shape: {plain_markdown(state.root.plan.reason)}"
    total = ("**Total**", "", len(state.sessions), "", f"{state.cost.usage.tokens:,}", state.cost)
    yield table(
        ("Agent", "Status", "Sessions", "Review", "Tokens", "Cost"), [*map(row, state.root.walk()), total]
    )
    used = dict.fromkeys(
        f"{each.started.runtime} {(each.result and each.result.model) or ''}".strip()
        for each in state.sessions
    )
    if used:
        cached = counted(state.cost.usage.cached_tokens, "token")
        yield f"Run on {plain_markdown(', '.join(used))}. Cached reads, not counted above: {cached}."


def _phases(state: RunState) -> Iterator[str]:
    sessions = sessions_by_phase(
        {path: [each.started for each in agent.sessions.values()] for path, agent in state.agents.items()}
    )
    rows = [
        (
            phase,
            len(found),
            duration(state.phase_seconds[phase]),
            Cost.of([state.agents[each.agent].sessions[each.session] for each in found]),
        )
        for phase, found in sessions.items()
    ]
    yield "## Phases"
    yield table(("Phase", "Sessions", "Time", "Cost"), rows)


def _listed(title: str, items: Iterable[str]) -> Iterator[str]:
    if lines := [f"- {prose(item)}" for item in items]:
        yield f"## {title}"
        yield "\n".join(lines)


def _executive_summary(state: RunState, result: Result) -> Iterator[str]:
    tasks = [
        agent
        for agent in state.root.walk()
        if not agent.children and agent.status not in ("retired", "outvoted")
    ]
    done = sum(agent.status == "delivered" for agent in tasks)
    reworked = sum(bool(agent.rejections) for agent in tasks)
    passing = sum(check.after == "passed" for check in result.checks)
    yield "## Executive summary"
    yield (
        f"Tasks delivered: {done} of {len(tasks)}, with {reworked} sent back at least once. "
        f"Checks passing on the branch: {passing} of {len(result.checks)}. "
        f"Cost: {state.cost} of a budget of {dollars(state.limits.budget_usd)}."
    )


def _setbacks(state: RunState) -> Iterator[str]:
    troubled = [
        agent for agent in state.root.walk() if agent.rejections or (agent.ended and agent.ended.reason)
    ]
    if troubled:
        yield "## What failed, and why"
    for agent in troubled:
        yield f"### {agent.path}: {state.status_of(agent, False)}"
        for rejected in agent.rejections:
            kept = f" Kept on `{rejected.ref}`." if rejected.ref else ""
            yield f"Attempt {rejected.attempt} was sent back ({rejected.judge}).{kept}"
            yield quoted(rejected.reason, 1000 if agent.status == "delivered" else 4000)
        already_said = {"", *(rejected.reason for rejected in agent.rejections)}
        if agent.ended and agent.ended.reason not in already_said:
            yield quoted(agent.ended.reason)
            yield f"Its work is kept on `{agent.ref}`." if agent.ref else ""


def _remaining(state: RunState) -> Iterator[str]:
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


def _denials(state: RunState) -> Iterator[str]:
    rows = dict.fromkeys(
        (
            each.started.agent,
            code_span(headline(denial.action)),
            prose(denial.reason),
            code_span(denial.setting) if denial.setting else "nothing",
        )
        for each in state.sessions
        if each.result
        for denial in each.result.denials
    )
    if rows:
        yield "## Denied by the guards"
        yield table(("Agent", "Action", "Why", "What would allow it"), list(rows)[:50])


def _details(state: RunState) -> Iterator[str]:
    plans = [agent.plan for agent in state.root.walk() if agent.plan]
    yield from _listed("Decisions", (decision for plan in plans for decision in plan.decisions))
    yield from _agents(state)
    yield from _phases(state)
    yield from _listed("What was learned", (note.text for note in state.notes if note.kind == "memory"))


def final_report(state: RunState, result: Result, stat: str) -> str:
    form = state.charter.config.report
    place = f"Result in {code_span(result.out)}" if result.out else f"Branch `{result.branch}`"
    notices = [*state.charter.notices, *(note.text for note in state.notes if note.kind == "notice")]
    blocks = [
        f"# {plain_markdown(headline(state.charter.brief.goal, 100))}",
        *(f"> {prose(warning)}" for warning in result.warnings),
        f"**{prose(outcome(result))}**",
        f"{place}, run `{result.run}`, {duration(state.seconds)}, cost {state.cost}.",
        "\n".join(f"- {prose(notice)}" for notice in notices),
        *(_executive_summary(state, result) if form == "executive" else ()),
        *_changes(state, stat),
        *_checks(result),
        *(_details(state) if form != "short" else ()),
        *_setbacks(state),
        *_remaining(state),
        *_denials(state),
        "## Next",
        fenced("\n".join(next_commands(state, result)), "sh"),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
