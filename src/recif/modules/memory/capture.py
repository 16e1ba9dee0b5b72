"""Files a run's tickets and has them curated, once it is known which work was accepted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from recif.core.config.roles import REVIEWER
from recif.core.errors import InputError
from recif.core.events import Event, Noted, RunEnded
from recif.core.formats.text import counted, headline
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.kernel.agent import Agent, structured_answer
from recif.kernel.hooks import Module, Request
from recif.kernel.run import Run
from recif.kernel.signals import Failure, Pause
from recif.memory.records import ADJOURNING, CHANGES, MALFORMED, Ticket
from recif.memory.rules import WITHHELD
from recif.memory.verdicts import BATCH, Case, Verdicts, question
from recif.memory.writer import MemoryWriter
from recif.modules.memory import findings
from recif.modules.memory.history import RunHistory
from recif.modules.memory.project import memory_at_end

_CURATOR = "memory-curator"
_SHOWN = 12


def _close_loops(run: Run, memory: MemoryWriter, history: RunHistory) -> None:
    goals = [history.briefs[path].goal for path in history.merged if history.accepted(path)]
    subjects = {findings.loop_subject(goal) for goal in goals}
    finished = run.charter.follows if run.root.ended and run.root.ended.status == "delivered" else ""
    closed = [
        entry
        for entry in memory.store.entries("kind = 'open-loop' and not retired")
        if entry.subject in subjects
        or (finished and entry.source.endswith(finished) and entry.subject.startswith(findings.LOOP))
    ]
    if closed:
        with memory.curating() as curator:
            curator.forget(closed, f"Run {run.charter.run} delivered it.", by="rules")


def _file(run: Run, memory: MemoryWriter, final: bool) -> list[Case]:
    history = RunHistory(run.events(Event), memory.code())
    memory.store.sync()
    found = [*findings.said(run)]
    if final:
        _close_loops(run, memory, history)
        seen = findings.observed(run, history)
        found += [(source, proposal) for source, proposal in seen if not memory.store.about(proposal.subject)]
    if found:
        with memory.curating() as curator:
            curator.file(found)
    if not final or not any(
        ticket.status == "open" or ticket.source.run == run.charter.run for ticket in memory.store.tickets()
    ):
        return []
    return [case for case in memory.settle(run.charter.run) if case.ticket.source.run == run.charter.run]


def _line(ticket: Ticket) -> str:
    text = '"' + headline(ticket.text, 110).rstrip(".") + '"'
    if ticket.status == "accepted" and ticket.kind in CHANGES:
        return f"Candidate {ticket.kind} {ticket.subject}: recif skill show {ticket.id}"
    if ticket.status == "accepted":
        return f"Kept the {ticket.kind} {text} ({ticket.trust})"
    if ticket.status == "pending":
        return f"The {ticket.kind} {text} waits for you: recif memory review"
    unread = ticket.kind == MALFORMED or ticket.text == WITHHELD
    return f"Refused {'a ticket' if unread else text}. {ticket.reason}"


def _summary(tickets: Sequence[Ticket]) -> Iterator[tuple[str, str, str]]:
    """A key, an agent and a line for each of the first few, the kept ones first."""
    order = ["accepted", "pending", "rejected"]
    shown = sorted(
        (each for each in tickets if each.status in order), key=lambda each: order.index(each.status)
    )
    yield from ((ticket.id, ticket.source.agent, _line(ticket)) for ticket in shown[:_SHOWN])
    if rest := Counter(ticket.status for ticket in shown[_SHOWN:]):
        more = ", ".join(f"{number} {status}" for status, number in rest.items())
        yield "more", "root", f"And {counted(rest.total(), 'more ticket')} ({more}): recif memory tickets"


class Capture(Module):
    """Turns what agents say they learned into tickets, for the curator."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if request.step == "work":
            request.sections.append(render("memory/invitation"))

    async def on_run_end(self, run: Run, ended: RunEnded) -> None:
        memory = memory_at_end(run)
        cases = (await in_thread(_file, run, memory, ended.final))[:BATCH]
        # What Récif filed by itself is not worth a session, though it may share one.
        if any(case.ticket.source.session != ADJOURNING for case in cases):
            with suppress(Failure, Pause, InputError):
                await self._consult(run, memory, cases)
        if ended.final:
            ours = [
                each
                for each in memory.tickets()
                if each.source.run == run.charter.run and each.scope != "session"
            ]
            for key, agent, line in _summary(ours):
                run.record(f"memory:{key}", Noted(agent=agent, kind="memory", text=line))

    async def _consult(self, run: Run, memory: MemoryWriter, cases: Sequence[Case]) -> None:
        """One session, never repeated: without a usable verdict, the tickets wait for a person."""
        commit = RunHistory(run.events(Event), memory.code()).code.commit
        role = _CURATOR if _CURATOR in run.config.roles else REVIEWER
        request = Request(findings.CURATE, question(cases), commit, role, schema=Verdicts.model_json_schema())
        ended = await run.root.session(request)
        await in_thread(memory.hear, cases, structured_answer(ended.result, Verdicts).verdicts)
