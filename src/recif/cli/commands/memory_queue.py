"""Commands that decide on tickets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.memory_text import ticket_card, ticket_lines
from recif.cli.views.output import at_terminal, say, say_json
from recif.core.errors import RecifError
from recif.core.formats.text import counted

if TYPE_CHECKING:
    from recif.app.memory.facade import Memory, Ticket
    from recif.app.options import Options

commands = typer.Typer()

Id = Annotated[str, typer.Argument(help="An id, or its start.")]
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
            say(f"recif: {problem}", error=True)


def _card(memory: Memory, ticket: Ticket) -> str:
    replaced = memory.replaced_by(ticket)
    near = [entry for entry in memory.similar_to(ticket) if entry not in replaced]
    lines = [f"  Would replace {entry.id}: {entry.text}" for entry in replaced]
    return "\n".join(
        [ticket_card(ticket), *lines, *(f"  Close to {entry.id}: {entry.text}" for entry in near)]
    )


def _decide(memory: Memory, ticket: Ticket) -> bool:
    """False once the person has had enough."""
    say(f"\n{_card(memory, ticket)}")
    choice = ""
    while choice not in ("a", "r", "s", "q"):
        choice = typer.prompt("[a]pprove, [r]eject, [s]kip or [q]uit").strip().lower()[:1]
    if choice == "a":
        usual = {entry.id for entry in memory.replaced_by(ticket)}
        others = dict.fromkeys([*usual, *(entry.id for entry in memory.similar_to(ticket))])
        replaces = [
            each for each in others if typer.confirm(f"Does it replace {each}?", default=each in usual)
        ]
        say(memory.approve(ticket.id, replaces).reason)
    elif choice == "r":
        memory.reject(ticket.id, typer.prompt("Why", default="", show_default=False))
    return choice != "q"


@commands.command()
def review(team: Team = None, json: flags.Json = False) -> None:
    """Walk through the tickets that wait for a person."""
    with open_memory(team=team) as memory:
        memory.require_person()
        memory.settle()
        queue = memory.queue()
        if json:
            say_json(queue)
        elif not queue:
            say("No ticket waits for you.")
        elif not at_terminal():
            say("\n\n".join(_card(memory, ticket) for ticket in queue))
            say("\nDecide with: recif memory approve ID, or recif memory reject ID")
        else:
            for ticket in queue:
                if not _decide(memory, ticket):
                    break


@commands.command()
def approve(
    id: Id,
    replaces: Annotated[list[str] | None, flag("--replaces", "An entry that it supersedes.", "ID")] = None,
    keep_both: Annotated[bool, flag("--keep-both", "It supersedes nothing.")] = False,
    team: Team = None,
) -> None:
    """Let a ticket in. It supersedes what it contradicts or shares a subject with."""
    with open_memory(team=team) as memory:
        ticket = memory.approve(id, [] if keep_both else replaces or None)
        entry = memory.why(ticket.id).entry
        replaced = "".join(f" It supersedes {old}." for old in entry.supersedes) if entry else ""
        say(f"Approved as {entry.id}.{replaced}" if entry else ticket.reason)


@commands.command()
def reject(id: Id, reason: Annotated[str, flag("--reason", "For the record.", "TEXT")] = "") -> None:
    """Refuse a ticket. The same words will not be put to you again."""
    with open_memory() as memory:
        say(f"Rejected {memory.reject(id, reason).id}.")


def _outcomes(memory: Memory, before: Sequence[Ticket], json: bool, nothing: str) -> None:
    ids = {ticket.id for ticket in before}
    tickets = [ticket for ticket in memory.tickets() if ticket.id in ids]
    if json:
        return say_json(tickets)
    say(ticket_lines(tickets) or nothing)
    if waiting := sum(ticket.status == "pending" for ticket in tickets):
        say(f"{counted(waiting, 'ticket')} for you to decide: recif memory review")
    return None


@commands.command()
def curate(
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    config: flags.ConfigFile = None,
    team: Team = None,
    json: flags.Json = False,
) -> None:
    """Have the curator decide on open tickets. Only unclear ones cost a model call."""
    import asyncio

    from recif.app.memory import upkeep

    with open_memory(runtime=runtime, model=model, config=config, team=team) as memory:
        memory.require_person()
        queue = memory.queue()
        try:
            asyncio.run(upkeep.curate(memory.library, memory.options))
        except RecifError as error:
            say(f"recif: the unclear tickets have no verdict. {error}", error=True)
        _outcomes(memory, queue, json, "There is no ticket to curate.")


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
            "Nothing is stale or dated, and no source is declared."
            if done is None
            else "It found nothing to propose.",
        )
        if done:
            say(done.spent, error=True)
