"""Writes `final.md`: the outcome, the proof and the caveats, then the goal, the change and the details."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from recif.core.events import SuiteSummary
from recif.core.formats.replies import account
from recif.core.formats.text import (
    code_span,
    counted,
    dollars,
    duration,
    headline,
    listing,
    plain_markdown,
    strip_controls,
)
from recif.core.prompts import clip, fenced
from recif.core.session import ALLOW_WRITES, Denial
from recif.core.steps import step
from recif.reports.phases import sessions_by_phase
from recif.reports.proof import Caveat, proof_line
from recif.reports.result import CheckResult, Result
from recif.reports.state import AgentState, Cost, RunState

_VERIFIED = {
    "checks": "verified by checks",
    "review": "verified by review only: no check vouches for it",
    "nothing": "not verified: no check vouches for it and no reviewer read it",
}
_LONGEST_GOAL = 20_000
_ORIGINS = {"user": "you", "detected": "detected", "model": "a model"}


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def quoted(text: str, limit: int = 4000) -> str:
    return fenced(clip(strip_controls(text), limit), "text")


def prose(text: str) -> str:
    """Escapes one of Récif's own sentences, which may quote a command in backticks or an agent's words."""
    parts = re.split(r"( ?`[^`]+` ?)", " ".join(text.split()))
    return "".join(
        re.sub("`.*`", lambda code: code_span(code[0][1:-1]), part) if index % 2 else plain_markdown(part)
        for index, part in enumerate(parts)
    )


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


def _read_first(result: Result) -> Iterator[str]:
    def credit(caveat: Caveat) -> str:
        of = f" of {caveat.agent}" if len(result.agents) > 1 else ""
        return "" if caveat.source == "tests" else f"**The {caveat.source}{of}:** "

    said = {caveat.text for caveat in result.caveats}
    lines = [credit(caveat) + prose(caveat.text) for caveat in result.caveats]
    if lines := lines + [prose(warning) for warning in result.warnings if warning not in said]:
        yield "## Read this first"
        yield "\n".join(f"- {line}" for line in lines)


def _block_quote(text: str, limit: int) -> str:
    """Quotes a person's or an agent's words as text, keeping their paragraphs."""
    lines = clip(strip_controls(text).strip(), limit).splitlines()
    escaped = (re.sub(r"^[#>=~-]", r"\\\g<0>", prose(line)) for line in lines)
    return "\n".join(f"> {line}  " if line else ">" for line in escaped).rstrip()


def _changes(state: RunState, stat: str) -> Iterator[str]:
    if state.head == state.charter.base:
        yield "Nothing is on the branch."
        return
    yield "## What changed"
    for agent in state.root.walk():
        if agent.merged and not agent.children:
            name = f"**{agent.path}**: " if agent is not state.root else ""
            yield name + plain_markdown(agent.merged.summary)
            said = account(agent.replies[-1]).partition("\n")[2] if agent.replies else ""
            yield _block_quote(re.split(r"(?im)^#+ *caveats?\b", said)[0], 1500)
    yield quoted(stat)


def _result(outcome: str | None, tests: SuiteSummary | None) -> str:
    if not tests or tests.state != "complete":
        return (outcome or "not run") + (", results unknown" if tests else "")
    counts = {"passed": tests.passed, "failed": tests.failed, "skipped": tests.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in counts.items() if number) or "no tests"


def _checks(result: Result) -> Iterator[str]:
    def after(check: CheckResult) -> str:
        exit_code = ", but the command failed" * bool(
            check.after == "failed" and check.tests and not check.tests.failed
        )
        on_branch = _result(check.after, check.tests) + exit_code + ", flaky" * check.flaky
        return "failed on the last attempt" if check.failed_attempt else on_branch

    rows = [
        (
            code_span(check.command) + (f" in {code_span(check.folder)}" if check.folder else ""),
            _ORIGINS[check.origin],
            _result(check.before, check.tests_before),
            after(check),
        )
        for check in result.checks
    ]
    if rows:
        yield "## Checks"
        yield table(("Check", "From", "Before", "After"), rows)
    if bare := [code_span(check.command) for check in result.checks if check.after and not check.tests]:
        yield f"Only the exit code is known of {listing(bare)}: no runner reported its tests."


def _agents(state: RunState, live: bool) -> Iterator[str]:
    def row(agent: AgentState) -> tuple[object, ...]:
        score, cost = "" if agent.score is None else f"{agent.score:g}", agent.cost
        return (
            agent.path,
            state.status_of(agent, live),
            len(agent.sessions),
            score,
            f"{cost.usage.tokens:,}",
            cost,
        )

    yield "## Agents"
    if state.root.plan and state.root.plan.reason:
        yield f"Why this shape: {plain_markdown(state.root.plan.reason)}"
    total = ("**Total**", "", len(state.sessions), "", f"{state.cost.usage.tokens:,}", state.cost)
    rows = [*map(row, state.root.walk()), *[total] * bool(state.root.children)]
    yield table(("Agent", "Status", "Sessions", "Review", "Tokens", "Cost"), rows)
    used = dict.fromkeys(
        f"{each.started.runtime} {(each.result and each.result.model) or ''}".strip()
        for each in state.sessions
    )
    if used:
        cached = state.cost.usage.cached_tokens
        also = f" Cached reads, not counted above: {counted(cached, 'token')}." if cached else ""
        yield f"Run on {plain_markdown(', '.join(used))}.{also}"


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
        if found
    ]
    if len(rows) > 1:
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


def _setbacks(state: RunState, live: bool) -> Iterator[str]:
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


def _can_allow(denial: Denial, at: str) -> bool:
    """No setting lets a step that only reads, such as a review, write."""
    return bool(denial.setting) and (denial.setting != ALLOW_WRITES or step(at).writes)


def _denials(state: RunState) -> Iterator[str]:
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


def _details(state: RunState, live: bool) -> Iterator[str]:
    plans = [agent.plan for agent in state.root.walk() if agent.plan]
    yield from _listed("Decisions", (decision for plan in plans for decision in plan.decisions))
    yield from _agents(state, live)
    yield from _phases(state)
    yield from _listed("What was learned", (note.text for note in state.notes if note.kind == "memory"))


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
        *_read_first(result),
        *(("## The goal", _block_quote(goal, _LONGEST_GOAL)) if goal != title else ()),
        *(_executive_summary(state, result) if form == "executive" else ()),
        *_changes(state, stat),
        *_checks(result),
        *(_details(state, live) if form != "short" else ()),
        *_setbacks(state, live),
        *_remaining(state),
        *_denials(state),
        "## The run",
        f"{place}, run `{result.run}`, {duration(state.seconds)}, cost {state.cost}.",
        "\n".join(f"- {prose(notice)}" for notice in notices),
        "## Next",
        fenced("\n".join(next_commands(state, result)), "sh"),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"
