"""Turns one attempt at a step into sessions, going on after each that was cut short."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count
from typing import TYPE_CHECKING

from recif.core.events import Noted, SessionEnded, SessionStarted, Told
from recif.core.prompts import render
from recif.core.session import Runtime, SessionResult, SessionSpec
from recif.core.steps import step
from recif.core.system.commands import Stopped
from recif.core.system.locks import is_locked
from recif.core.translation import stored
from recif.kernel.executor import SessionJob
from recif.kernel.hooks import Request
from recif.kernel.meter import BudgetMeter
from recif.kernel.signals import Pause, Relieved
from recif.runtimes.folder import SessionFolder

if TYPE_CHECKING:
    from recif.kernel.agent import Agent
    from recif.kernel.engine import Engine

_BACK_OFF = (1, 4, 15, 45)
_LONGEST_ASKED = 120
_MOST = {"lost": 4, "handover": 2, "overloaded": 12, "follow-up": 12}
"""How often in a row each may happen. For the first three, a change to the files starts the count again."""


@dataclass
class _Streaks:
    seen: Counter[str] = field(default_factory=Counter)
    overloads: int = 0


class Sessions:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._slots = engine.group.sessions
        self._earlier = {ended.key for ended in engine.journal.all(SessionEnded)}
        self._adopted: dict[str, asyncio.Task[None]] = {}
        self._providers = engine.group.providers

    def adopt_all(self) -> list[asyncio.Task[None]]:
        """Takes over the sessions that a dead coordinator left, before any new one can take their slots."""
        begun = {
            f"{event.agent}:{event.session}": event for event in self._engine.journal.all(SessionStarted)
        }
        left = {key: started for key, started in begun.items() if key not in self._earlier}
        self._engine.budget.reserve(self._engine.root.path, [started.agent for started in left.values()])
        self._adopted = {key: asyncio.create_task(self._adopt(key, started)) for key, started in left.items()}
        return list(self._adopted.values())

    async def _adopt(self, key: str, started: SessionStarted) -> None:
        engine, agent, name = self._engine, started.agent, started.session
        spec = SessionSpec(engine.charter.run, agent, started.step, started.attempt, goal="", prompt="")
        job = SessionJob(
            name, started.commit, engine.charter.ref(agent, name) if started.writes else "", spec
        )
        with (
            engine.budget.working(),
            BudgetMeter(engine, self._slots, agent, name).running(started.writes) as meter,
        ):
            if is_locked(SessionFolder(engine.folder.session(agent, name)).supervisor_lock):
                engine.journal.clock.count_downtime()
            await meter.take_slot()
            if outcome := await engine.executor.adopt(job, meter):
                engine.journal.clock.advance_to((started.clock or 0) + outcome[0].seconds)
                self._record(key, job, *outcome)
        self._earlier.add(key)

    async def attempt(self, agent: Agent, request: Request) -> SessionEnded:
        label = f"{request.step}.{request.label}" if request.label else request.step
        attempt, streaks, original = agent.count(label), _Streaks(), request
        for part in count(1):
            name = f"{label}-{attempt}" + (f".{part}" if part > 1 else "")
            ended = await self._session(agent, request, name, attempt)
            agent.ref = ended.ref or agent.ref
            if request.writes and ended.result.ending != "lost":
                agent.last_written = ended.result
            if ended.commit != request.commit:
                streaks.seen["lost"] = streaks.seen["handover"] = streaks.seen["overloaded"] = 0
            following = await self._following(agent, replace(original, commit=ended.commit), ended, streaks)
            if following is None:
                break
            if ended.result.ending == "done":
                original = request = following
            elif ended.result.ending == "handover" or ended.commit != request.commit:
                request = following
        return ended

    async def _following(
        self, agent: Agent, request: Request, ended: SessionEnded, streaks: _Streaks
    ) -> Request | None:
        """The request that goes on from this session, or None if the attempt is over."""
        ending = ended.result.ending
        if ending in ("crashed", "timeout", "idle", "capped"):
            return None
        cause = "follow-up" if ending == "done" else ending
        streaks.seen[cause] += 1
        if streaks.seen[cause] > _MOST.get(cause, float("inf")):
            return None
        if ending == "done":
            replies = [await module.on_session_end(agent, request, ended) for module in self._engine.modules]
            return next(filter(None, replies), None)
        # A resumed run tries again: the key may have been fixed, or the limit lifted.
        if ended.key not in self._earlier:
            await self._back_off(ended, streaks)
        note = ended.result.reply if ending == "handover" else ""
        return replace(request, sections=[*request.sections, render("continue", note=note)])

    async def _back_off(self, ended: SessionEnded, streaks: _Streaks) -> None:
        """Waits after an overload, and stops the run if the provider's refusal leaves no way on."""
        result, engine = ended.result, self._engine
        if result.usage.turns:  # The provider did answer.
            streaks.overloads = 0
        streaks.overloads = streaks.overloads + 1 if result.ending == "overloaded" else 0
        if result.unavailable_model:
            note = Noted(agent=ended.agent, kind="warning", text=result.warnings[-1])
            engine.journal.once(f"unavailable:{result.unavailable_model}", note)
        elif result.ending == "refused" and result.failure != "credit":
            engine.halt(Pause("failed", result.detail))
        elif streaks.overloads > len(_BACK_OFF):
            raise Pause(
                "failed",
                stored(
                    "The model could not be reached in {tries} tries. {detail}",
                    tries=streaks.overloads,
                    detail=result.detail,
                ),
            )
        elif streaks.overloads:
            asked = (result.reset_at or 0) - time.time()
            until = time.monotonic() + max(_BACK_OFF[streaks.overloads - 1], min(asked, _LONGEST_ASKED))
            while time.monotonic() < until and not engine.halted:
                await asyncio.sleep(0.1)

    async def _session(self, agent: Agent, request: Request, name: str, attempt: int) -> SessionEnded:
        engine, key = self._engine, agent.key(name)
        if key in self._adopted:
            with engine.budget.waiting():
                await self._adopted[key]
        if ended := engine.journal.find(key, SessionEnded):
            started = engine.journal.find(f"{key}:started", SessionStarted)
            if not started or started.commit != request.commit:
                raise engine.journal.mismatch(key)
            return ended
        self._earlier.discard(key)
        with BudgetMeter(engine, self._slots, agent.path, name).running(request.writes) as meter:
            if not await meter.top_up():
                raise self._reason_to_stop(agent)
            request = await self._briefed(agent, request)
            chain = engine.config.runtimes_for(agent.role(request.role).profile, request.runtime)
            if isinstance(runtime_name := self._providers.choose(chain), Pause):
                raise runtime_name
            runtime, lacking = chain[runtime_name], self._providers.unavailable_models[runtime_name]
            job = self._job(agent, request, name, attempt, runtime)
            job = replace(job, spec=replace(job.spec, unavailable_models=[*lacking]))
            started = SessionStarted(
                agent=agent.path,
                session=name,
                step=request.step,
                attempt=attempt,
                role=request.role,
                runtime=runtime_name,
                model=runtime.model,
                commit=request.commit,
                writes=bool(job.ref),
            )
            engine.journal.append(started, f"{key}:started")
            try:
                result, commit = await self._execute(job, meter)
            except Stopped:
                raise self._reason_to_stop(agent) from None
            self._providers.record(runtime_name, result)
            return self._record(key, job, result, commit)

    def _reason_to_stop(self, agent: Agent) -> Exception:
        return self._engine.halted or (Relieved() if agent.takeover else self._engine.exhaustion())

    async def _execute(self, job: SessionJob, meter: BudgetMeter) -> tuple[SessionResult, str]:
        """A session that has a folder already lost the record of its start. Its work is where it began."""
        executor, begun = (
            self._engine.executor,
            self._engine.folder.session(job.spec.agent, job.name).exists(),
        )
        return (await executor.adopt(job, meter) if begun else None) or await executor.session(job, meter)

    async def _briefed(self, agent: Agent, request: Request) -> Request:
        request = replace(request, sections=[*request.sections], instructions=[*request.instructions])
        for module in self._engine.modules:
            await module.on_brief(agent, request)
        return request

    def _job(self, agent: Agent, request: Request, name: str, attempt: int, runtime: Runtime) -> SessionJob:
        engine, config, role = self._engine, self._engine.config, agent.role(request.role)
        permissions = config.permissions(role.model_copy(update={"writes": role.writes and request.writes}))
        permissions = replace(permissions, scratch=request.step == "review" and not permissions.writes)
        words = engine.journal.all(Told) if step(request.step).phase != "adjourning" else []
        told = [word.text for word in words if f"{agent.path}/".startswith(f"{word.agent}/")]
        spec = SessionSpec(
            engine.charter.run,
            agent.path,
            request.step,
            attempt,
            agent.brief.goal,
            prompt=render("session", request=request, told=told),
            instructions=render(
                "instructions", role=role, permissions=permissions, more=request.instructions
            ),
            feedback=request.feedback,
            schema=request.schema,
            profile=role.profile or "build",
            runtime=replace(runtime, effort=role.effort or runtime.effort),
            permissions=permissions,
            # The coordinator stops a run whose time is up; the margin is for when it is dead.
            caps=replace(config.session, max_time=min(config.session.max_time, engine.seconds_left + 2)),
            checkout=str(engine.folder.project),
            folder=engine.charter.started_in or engine.charter.folder,
            owns=agent.brief.owns,
            mcp_servers=config.servers_named(role.mcp),
        )
        ref = engine.charter.ref(agent.path, name) if permissions.writes else ""
        left_out = agent.last_written.left_out_commit if agent.last_written and ref else ""
        return SessionJob(name, request.commit, ref, spec, request.fresh_setup, left_out)

    def _record(self, key: str, job: SessionJob, result: SessionResult, commit: str) -> SessionEnded:
        ref = job.ref if commit != job.commit else ""
        ended = SessionEnded(agent=job.spec.agent, session=job.name, result=result, commit=commit, ref=ref)
        return self._engine.journal.append(ended, key)
