"""Propose, critique, judge: the one function behind storming, debate, voting and panel review."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import Generic, TypeVar

from recif.core.config.roles import PLANNER
from recif.core.formats.replies import without_memory_events
from recif.core.prompts import render
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.delivery import together
from recif.kernel.hooks import Request
from recif.kernel.signals import Failure, NoReply

V = TypeVar("V")
R = TypeVar("R")


@dataclass(frozen=True)
class Voice:
    name: str
    """Also names its way of reasoning, in prompts/methods."""
    role: str = PLANNER
    runtime: str = ""

    def request(self, step: str, prompt: str, commit: str) -> Request:
        return Request(
            step,
            prompt,
            commit,
            self.role,
            self.name,
            sections=[render(f"methods/{self.name}")],
            runtime=self.runtime,
        )


@dataclass(frozen=True)
class Position(Generic[V]):
    voice: Voice
    view: V


def voices(agent: Agent, names: Sequence[str], role: str, mixed: bool = False) -> list[Voice]:
    """`mixed` spreads them over the run's vendors."""
    vendors = agent.run.charter.vendors if mixed and len(agent.run.charter.vendors) > 1 else [""]
    return [Voice(name, role, runtime) for name, runtime in zip(names, cycle(vendors))]


async def _round(
    agent: Agent, speakers: Sequence[Voice], speak: Callable[[Voice], Awaitable[V]]
) -> list[Position[V]]:
    """All speak at once, so none can hear another. One that has nothing usable to say is left out."""

    async def hear(voice: Voice) -> list[Position[V]]:
        try:
            return [Position(voice, await speak(voice))]
        except Failure:
            return []

    return [position for heard in await together(agent, map(hear, speakers)) for position in heard]


async def deliberate(
    agent: Agent,
    speakers: Sequence[Voice],
    propose: Callable[[Voice], Awaitable[V]],
    judge: Callable[[list[Position[V]], list[Position[str]]], Awaitable[R]],
    *,
    critics: Sequence[Voice] = (),
    critique: Callable[[Voice, list[Position[V]]], Awaitable[str]] | None = None,
    revise: Callable[[Position[V], list[Position[V]], list[Position[str]]], Awaitable[V]] | None = None,
) -> R:
    """Raises `NoReply` unless most of the speakers were heard."""
    positions = await _round(agent, speakers, propose)
    if 2 * len(positions) <= len(speakers):
        raise NoReply(
            stored(
                "Only {usable} of {voices} voices gave a usable reply.",
                usable=len(positions),
                voices=len(speakers),
            )
        )
    critiques = await _round(agent, critics, lambda voice: critique(voice, positions)) if critique else []
    if revise:
        first = {position.voice: position for position in positions}
        revised = await _round(agent, list(first), lambda voice: revise(first[voice], positions, critiques))
        positions = list((first | {position.voice: position for position in revised}).values())
    return await judge(positions, critiques)


async def speak(agent: Agent, voice: Voice, step: str, **values: object) -> str:
    """One read-only session in prose."""
    request = voice.request(step, agent.prompt(f"deliberation/{step}", voice=voice, **values), agent.base)
    result = (await agent.session(request)).result
    if result.ending != "done" or not result.reply:
        raise Failure(result.detail)
    return without_memory_events(result.reply)


def in_voice(request: Request, voice: Voice) -> Request:
    spoken = voice.request(request.step, request.prompt, request.commit)
    return replace(spoken, sections=[*request.sections, *spoken.sections])
