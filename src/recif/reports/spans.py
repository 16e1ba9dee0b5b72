"""A journal as trees of spans, named after OpenTelemetry's conventions for generative AI."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from recif.core import events as e
from recif.core.brief import parent_of
from recif.reports.state import RunState

Attributes = dict[str, str | int | float | bool | None]
PromptOf = Callable[[str, str], str]
"""Gives the prompt of an agent's session."""

_LONGEST_TEXT = 30_000
_BROKEN = ("crashed", "timeout", "idle", "capped", "lost", "refused", "overloaded")


@dataclass
class Span:
    name: str
    start: float
    end: float
    attributes: Attributes
    error: str = ""
    children: list[Span] = field(default_factory=list)


def _message(role: str, text: str) -> str:
    return json.dumps([{"role": role, "parts": [{"type": "text", "content": text[:_LONGEST_TEXT]}]}])


def _session(state: RunState, ended: e.SessionEnded, prompt_of: PromptOf | None) -> Span:
    started, result = state.agents[ended.agent].sessions[ended.session].started, ended.result
    usage = result.usage
    attributes: Attributes = {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.id": ended.agent,
        "gen_ai.agent.name": started.role,
        "gen_ai.conversation.id": f"{state.charter.run}/{ended.key}",
        "gen_ai.request.model": started.model or None,
        "gen_ai.response.model": result.model or None,
        "gen_ai.usage.input_tokens": usage.input_tokens + usage.cached_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "recif.session": ended.session,
        "recif.step": started.step,
        "recif.attempt": started.attempt,
        "recif.runtime": started.runtime,
        "recif.status": result.ending,
        "recif.cost_usd": usage.cost_usd,
    }
    if prompt_of:
        attributes["gen_ai.input.messages"] = _message("user", prompt_of(ended.agent, ended.session))
        attributes["gen_ai.output.messages"] = _message("assistant", result.reply)
    # An adopted session may be recorded long after it ended.
    end = min(ended.at, started.at + result.seconds) if result.seconds else ended.at
    error = result.ending if result.ending in _BROKEN else ""
    return Span(f"invoke_agent {started.role}", started.at, end, attributes, error)


def _check(ran: e.CheckRan) -> Span:
    attributes: Attributes = {
        "recif.check.command": ran.check.command,
        "recif.check.origin": ran.check.origin,
        "recif.check.flaky": ran.flaky,
        "recif.commit": ran.commit,
        "process.exit.code": ran.exit_code,
    }
    return Span("check", ran.at - ran.seconds, ran.at, attributes, "" if ran.passed else "failed")


class _Trace:
    def __init__(self, state: RunState, start: float, prompt_of: PromptOf | None) -> None:
        self._state, self._prompt_of = state, prompt_of
        self._run = Span("run", start, start, {})
        self._agents: dict[str, Span] = {}

    def _agent(self, path: str) -> Span:
        if path not in self._agents:
            parent = self._agent(parent_of(path)) if "/" in path else self._run
            started = self._state.agents[path].started
            start = max(parent.start, started.at if started and "/" in path else 0)
            parent.children.append(span := Span(f"agent {path}", start, start, {}))
            self._agents[path] = span
        return self._agents[path]

    def add(self, event: e.Event) -> None:
        match event:
            case e.SessionEnded():
                self._agent(event.agent).children.append(_session(self._state, event, self._prompt_of))
            case e.CheckRan():
                self._agent(event.agent).children.append(_check(event))
            case e.AgentEnded():
                self._agent(event.agent)

    def close(self, ended: e.RunEnded) -> Span:
        state, run = self._state, self._run
        for path, span in self._agents.items():
            agent = state.agents[path]
            status = state.status_of(agent, live=False)
            span.end = agent.ended.at if agent.ended and "/" in path else ended.at
            span.error = "failed" if status == "failed" else ""
            span.attributes = {"recif.agent": path, "recif.role": agent.brief.role, "recif.status": status}
        run.end, run.error = ended.at, ended.status if ended.status in ("failed", "partial") else ""
        run.attributes = {
            "recif.run": state.charter.run,
            "recif.status": ended.status,
            "recif.branch": state.charter.branch,
            "recif.topology": state.topology,
            "recif.team": state.charter.team.name if state.charter.team else None,
            "recif.cost_usd": state.cost.usd,
            "recif.tokens": state.cost.usage.tokens,
        }
        return run


def traces(events: Sequence[e.Event], prompt_of: PromptOf | None = None) -> Iterator[Span]:
    """Makes a trace for each time that the run stopped. Every session and check is in exactly one."""
    state = RunState(events[:1])
    trace: _Trace | None = _Trace(state, state.began, prompt_of)
    for event in events[1:]:
        state.apply(event)
        trace = trace or _Trace(state, event.at, prompt_of)
        trace.add(event)
        if isinstance(event, e.RunEnded):
            yield trace.close(event)
            trace = None
