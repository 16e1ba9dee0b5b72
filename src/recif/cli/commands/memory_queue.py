"""Commands that decide on tickets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.memory_review import admission, walk
from recif.cli.views.memory_text import decision_card, ticket_lines
from recif.cli.views.output import at_terminal, say, say_json
from recif.core.errors import RecifError
from recif.core.translation import shown, tr, tr_count

if TYPE_CHECKING:
    from recif.app.memory.facade import Memory, Ticket
    from recif.app.options import Options

commands = typer.Typer()

Id = Annotated[str, typer.Argument(help="An id, or its start.")]
Always = Annotated[bool, flag("--always", "Make it a standing rule, told to every agent whatever its goal.")]
Team = Annotated[str | None, flag("--team", "Use this team's memory and settings too.", "TEAM")]


@contextmanager
def open_memory(**options: Any) -> Iterator[Memory]:
    """Whatever could not be read is named at the end, on standard error."""
    from recif.app.memory.facade import Memory

    memory = Memory(options=cast("Options", {name: value for name, value in options.items() if value}))
    try:
        yield memory
    finally:
        for problem in memory.damage():
            say(f"recif: {shown(problem)}", error=True)


@commands.command()
def review(team: Team = None, json: flags.Json = False) -> None:
    """Walk through the tickets that wait for a person."""
    with open_memory(team=team) as memory:
        memory.require_person()
        memory.settle()
        queue = memory.queue()
        if json:
            return say_json(queue)
        behind = len(memory.library.undecided()) - len(queue)
        if not queue:
            say(tr("No ticket waits for you."))
        elif at_terminal():
            walk(memory, queue)
        else:
            say("\n\n".join(decision_card(memory, ticket) for ticket in queue))
            say("\n" + tr("Decide with: recif memory approve ID, or recif memory reject ID"))
        if behind:
            say(
                tr_count(
                    "{n} weaker claim waits behind these: recif memory tickets --status pending",
                    "{n} weaker claims wait behind these: recif memory tickets --status pending",
                    behind,
                )
            )
    return None


@commands.command()
def approve(
    id: Id,
    replaces: Annotated[list[str] | None, flag("--replaces", "An entry that it supersedes.", "ID")] = None,
    keep_both: Annotated[bool, flag("--keep-both", "It supersedes nothing.")] = False,
    always: Always = False,
    text: Annotated[str, flag("--text", "Keep it in these words.", "TEXT")] = "",
    team: Team = None,
) -> None:
    """Let a ticket in. It supersedes what it contradicts or shares a subject with."""
    with open_memory(team=team) as memory:
        ticket = memory.approve(id, [] if keep_both else replaces or None, always=always, text=text)
        say(admission(memory, ticket))


@commands.command()
def reject(id: Id, reason: Annotated[str, flag("--reason", "For the record.", "TEXT")] = "") -> None:
    """Refuse a ticket. The same words will not be put to you again."""
    with open_memory() as memory:
        say(tr("Rejected {id}.", id=memory.reject(id, reason).id))


def _outcomes(memory: Memory, before: Sequence[Ticket], json: bool, nothing: str) -> None:
    ids = {ticket.id for ticket in before}
    tickets = [ticket for ticket in memory.tickets() if ticket.id in ids]
    if json:
        return say_json(tickets)
    say(ticket_lines(tickets) or nothing)
    if waiting := sum(ticket.status == "pending" for ticket in tickets):
        say(
            tr_count(
                "{n} ticket for you to decide: recif memory review",
                "{n} tickets for you to decide: recif memory review",
                waiting,
            )
        )
    return None


@commands.command()
def curate(
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    config: flags.ConfigFile = None,
    team: Team = None,
    json: flags.Json = False,
) -> None:
    """Have the curator judge tickets, and stale or unchecked entries."""
    import asyncio

    from recif.app.memory import upkeep
    from recif.memory import rechecks

    with open_memory(runtime=runtime, model=model, config=config, team=team) as memory:
        memory.require_person()
        queue = memory.library.undecided()
        decided = len(memory.store.decisions())
        try:
            asyncio.run(upkeep.curate(memory.library, memory.options))
        except RecifError as error:
            say(f"recif: {tr('The curator gave no verdict.')} {shown(error)}", error=True)
        _outcomes(memory, queue, json, tr("There is no ticket to curate."))
        if (again := rechecks.summary(memory.store.decisions()[decided:])) and not json:
            say(shown(again))


@commands.command()
def refresh(
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    config: flags.ConfigFile = None,
    team: Team = None,
    json: flags.Json = False,
) -> None:
    """Have an agent re-examine old entries and declared sources."""
    import asyncio

    from recif.app.memory import upkeep

    with open_memory(runtime=runtime, model=model, config=config, team=team) as memory:
        memory.require_person()
        done = asyncio.run(upkeep.refresh(memory.library, memory.options, memory.team, everything=True))
        _outcomes(
            memory,
            done.tickets if done else [],
            json,
            tr("Nothing is stale or dated, and no source is declared.")
            if done is None
            else tr("It found nothing to propose."),
        )
        if done:
            say(done.spent, error=True)
