"""Files a run's tickets and has them curated, once it is known which work was accepted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress

from recif.core.brief import ROOT
from recif.core.config.roles import REVIEWER
from recif.core.errors import RecifError
from recif.core.events import Noted, RunEnded
from recif.core.formats.text import headline
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.core.translation import stored, stored_count
from recif.kernel.agent import Agent, structured_answer
from recif.kernel.hooks import Module, Request
from recif.kernel.run import Run
from recif.kernel.signals import Failure, Pause
from recif.memory import rechecks
from recif.memory.junk import WITHHELD
from recif.memory.records import ADJOURNING, CHANGES, MALFORMED, PERSON, REMARK, RULE, Decision, Ticket
from recif.memory.ruling import sentences
from recif.memory.verdicts import BATCH, Case, Verdict, Verdicts, question
from recif.memory.writer import MemoryWriter
from recif.modules.memory import findings
from recif.modules.memory.commands import try_commands
from recif.modules.memory.history import RunHistory
from recif.modules.memory.project import ProjectMemory, memory_at_end
from recif.modules.memory.recall import RECALL, STALE

_CURATOR = "memory-curator"
_SHOWN = 12
_NO_VERDICT = (Failure, Pause, RecifError)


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
            curator.forget(closed, stored("Run {run} delivered it.", run=run.charter.run), by="rules")


def _file(run: Run, memory: ProjectMemory, final: bool) -> None:
    history = memory.histories[run.charter.run]
    memory.store.sync()
    found = [*findings.said(run, history)]
    if final:
        _close_loops(run, memory, history)
        seen = findings.observed(run, history)
        found += [(source, proposal) for source, proposal in seen if not memory.store.about(proposal.subject)]
    if found:
        with memory.curating() as curator:
            curator.file(found)


def _tickets_to_judge(run: Run, memory: ProjectMemory) -> list[Case]:
    """Gives the run's own cases, a person's words first, then those of tickets that no run filed."""
    tickets = memory.store.tickets()
    if not any(ticket.status == "open" or ticket.source.run == run.charter.run for ticket in tickets):
        return []
    cases = memory.settle(run.charter.run, wait=True)
    return sorted(cases, key=lambda case: case.ticket.source.run != run.charter.run)


def _entries_to_judge(run: Run, memory: ProjectMemory, kind: str) -> list[Case]:
    """Gives cases for the entries that the run's notes of one kind name."""
    ids = dict.fromkeys(
        each for note in run.events(Noted) if note.kind == kind for each in note.data["entries"]
    )
    entries = [entry for each in ids for entry in memory.store.entries("id = ? and not retired", each)]
    return memory.rechecks(entries, memory.histories[run.charter.run].context) if entries else []


def _kept(ticket: Ticket, ruling: Decision, text: str) -> str:
    if ticket.kind in CHANGES:
        return stored(
            "Candidate {kind} {name}: recif skill show {id}",
            kind=ticket.kind,
            name=ticket.subject,
            id=ticket.id,
        )
    if ruling.rule == RULE:
        offer = f"recif memory confirm {ruling.entry} --always"
        return stored('Kept "{text}". To tell every agent: {command}', text=text, command=offer)
    if ticket.trust == "cited":
        return stored('Kept "{text}", which no one checked.', text=text)
    if ticket.trust == "reported":
        return stored('Kept "{text}", as the run reported it.', text=text)
    return stored('Kept "{text}", which the curator verified.', text=text)


def _line(ticket: Ticket, ruling: Decision) -> str:
    text, approve = headline(ticket.text, 110).rstrip("."), f"recif memory approve {ticket.id}"
    if ticket.status == "accepted":
        return _kept(ticket, ruling, text)
    if ticket.status == "pending" and ticket.kind == REMARK:
        return stored(
            'You said "{text}". If that is a rule for every task: {command}', text=text, command=approve
        )
    if ticket.status == "pending" and ticket.trust == PERSON:
        # The curator worded it, so a person who cannot see all of it must not be offered to approve it.
        command = approve if text == ticket.text.rstrip(".") else "recif memory review"
        return stored(
            'From your words, the curator drew "{text}". To keep it: {command}', text=text, command=command
        )
    if ticket.status == "pending":
        return stored('"{text}" waits for you: recif memory review', text=text)
    if ticket.kind == MALFORMED or ticket.text == WITHHELD:
        return sentences(stored("Refused a ticket."), ticket.reason)
    return sentences(stored('Did not keep "{text}".', text=text), ticket.reason)


def _summary(run: Run, memory: MemoryWriter) -> Iterator[tuple[str, str, str]]:
    """Yields a key, an agent and a line for each of the first few tickets, the kept ones first."""
    order, rulings = ["accepted", "pending", "rejected"], memory.store.rulings()
    ours = [
        each for each in memory.tickets() if each.source.run == run.charter.run and each.scope != "session"
    ]
    shown = sorted(
        (each for each in ours if each.status in order),
        key=lambda each: (each.trust != PERSON, order.index(each.status)),
    )
    for ticket in shown[:_SHOWN]:
        agent = ROOT if ticket.source.agent == PERSON else ticket.source.agent
        yield ticket.id, agent, _line(ticket, rulings[ticket.id])
    if again := rechecks.summary(each for each in memory.store.decisions() if each.run == run.charter.run):
        yield rechecks.RECHECK, ROOT, again
    if rest := len(shown[_SHOWN:]):
        more = stored_count(
            "And {n} more ticket: recif memory tickets", "And {n} more tickets: recif memory tickets", rest
        )
        yield "more", ROOT, more


class Capture(Module):
    """Turns what a person said, and what agents say they learned, into tickets, for the curator."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if request.step == "work":
            request.sections.append(render("memory/invitation"))

    async def on_run_end(self, run: Run, ended: RunEnded) -> None:
        memory = memory_at_end(run)
        await in_thread(_file, run, memory, ended.final)
        if not ended.final:
            return
        cases = await in_thread(_tickets_to_judge, run, memory)
        may_spend = ended.status != "cancelled"
        with suppress(*_NO_VERDICT):
            if may_spend and cases and await try_commands(run, memory.histories[run.charter.run], cases):
                memory = memory_at_end(run)
                cases = await in_thread(_tickets_to_judge, run, memory)
        stale, verdicts = await in_thread(_entries_to_judge, run, memory, STALE), list[Verdict]()
        own = [case.ticket.source for case in cases if case.ticket.source.run == run.charter.run]
        # What Récif filed by itself, or recalled unchecked, is not worth a session, though it may share one.
        if may_spend and (stale or any(source.session != ADJOURNING for source in own)):
            unchecked = await in_thread(_entries_to_judge, run, memory, RECALL)
            older = {case.ticket.id: case for case in (*stale, *unchecked)}
            cases += list(older.values())[: max(0, BATCH - len(cases))]
            with suppress(*_NO_VERDICT):
                verdicts = await self._consult(run, memory, cases[:BATCH])
        if cases:
            await in_thread(memory.hear, cases, verdicts)
        for key, agent, line in _summary(run, memory):
            run.record(f"memory:{key}", Noted(agent=agent, kind="memory", text=line))

    async def _consult(self, run: Run, memory: ProjectMemory, cases: Sequence[Case]) -> list[Verdict]:
        """Asks in one session, which is never repeated."""
        commit = memory.histories[run.charter.run].code.commit
        role = _CURATOR if _CURATOR in run.config.roles else REVIEWER
        request = Request(findings.CURATE, question(cases), commit, role, schema=Verdicts.model_json_schema())
        return structured_answer((await run.root.session(request)).result, Verdicts).verdicts
