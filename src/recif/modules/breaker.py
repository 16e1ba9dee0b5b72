"""The circuit breaker: how retries change when sessions break, and what follows the last attempt."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from recif.core.events import AgentEnded
from recif.core.prompts import render
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request, Setback, Work
from recif.kernel.signals import Pause
from recif.modules.reviewer import is_rival

_LADDER = ("adjust", "narrow", "partial")


class CircuitBreaker(Module):
    """Adjusts the prompt after a broken session, then narrows the scope, then asks for a partial result."""

    def __init__(self) -> None:
        self._broken: Counter[str] = Counter()
        self._narrowed: set[str] = set()

    async def on_failure(self, agent: Agent, setback: Setback) -> Work | AgentEnded | None:
        if setback.last:
            return None if is_rival(agent) else await self._fall_back(agent, setback)
        if setback.verdict.judge != "session":  # A failed check or review never narrows the scope.
            return setback.work
        rung = _LADDER[min(self._broken[agent.path], len(_LADDER) - 1)]
        self._broken[agent.path] += 1
        if rung != "adjust" and not agent.shortfall:
            agent.shortfall = stored("Its sessions kept breaking, so it was asked for only part of its goal.")
            self._narrowed.add(agent.path)
        return replace(setback.work, feedback=render(f"breaker/{rung}", reason=setback.verdict.feedback))

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if self._is_narrowed(agent) and request.step == "review":
            request.sections.append(render("breaker/review"))

    def _is_narrowed(self, agent: Agent) -> bool:
        """A leader may fall short through its team instead. A successor inherits a narrowed goal."""
        return bool(agent.shortfall) and (agent.path in self._narrowed or not agent.children)

    async def _fall_back(self, agent: Agent, setback: Setback) -> Work | AgentEnded:
        run, circuit, reason = agent.run, agent.run.config.circuit, setback.verdict.feedback
        if circuit.fallback == "escalate":
            title = stored(
                "{agent} has failed {attempts} times. Should it try again?",
                agent=agent.path,
                attempts=setback.attempt,
            )
            answer = await agent.ask_person("escalation", title, reason, wants_text=True, halt=circuit.halt)
            if answer.approved:
                agent.max_attempts, self._broken[agent.path] = setback.attempt + circuit.attempts, 0
                agent.shortfall = "" if self._is_narrowed(agent) else agent.shortfall
                return replace(
                    setback.work, feedback=render("breaker/again", reason=reason, advice=answer.text)
                )
        if circuit.halt and agent.parent:
            why = stored(
                "{agent} failed, and the breaker halts the run. `resume` goes on without it.",
                agent=agent.path,
            )
            run.halt(Pause("failed", why))
        return agent.ending("skipped" if circuit.fallback == "skip" else "failed", reason)
