"""Commands for memory. Those that decide on tickets, and those for skills, are in files beside this."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recif.cli import flags
from recif.cli.commands import memory_queue, skills
from recif.cli.commands.memory_queue import Always, Id, Team, open_memory
from recif.cli.flags import flag
from recif.cli.views.choices import confirm as agrees
from recif.cli.views.memory_text import entry_lines, ticket_lines, trace_text, with_effects
from recif.cli.views.output import at_terminal, columns, say, say_json
from recif.core.errors import InputError
from recif.core.translation import shown, stored, stored_count, tr, tr_count

if TYPE_CHECKING:
    from recif.app.memory.facade import Entry, Memory, Ticket

commands = typer.Typer(help="See and manage what the project has learned.", no_args_is_help=True)
commands.add_typer(memory_queue.commands)
app = typer.Typer()
app.add_typer(commands, name="memory")
app.add_typer(skills.commands, name="skill")

Everything = Annotated[bool, flag("--all", "Also what agents are not told: stale, waiting or retired.")]
Evidence = Annotated[
    list[str] | None, flag("--evidence", "Tie it to lines of code. Repeatable.", "PATH:LINE")
]


def _list(entries: Sequence[Entry], everything: bool, json: bool, nothing: str) -> None:
    if json:
        say_json(entries)
    else:
        say(entry_lines(entries, everything) or nothing)


@commands.command()
def show(
    type: Annotated[
        str | None,
        typer.Argument(metavar="[TYPE]", help="episodic, semantic, procedural, rules, soul or routing."),
    ] = None,
    everything: Everything = False,
    team: Team = None,
    json: flags.Json = False,
) -> None:
    """List what agents would be told."""
    from recif.app.memory.facade import learned_routes

    with open_memory(team=team) as memory:
        if type == "soul":
            return say_json({"soul": memory.soul()}) if json else say(memory.soul().rstrip())
        if type == "routing":
            routes = learned_routes(memory.root)
            rows = columns((domain, ", ".join(roles)) for domain, roles in routes.items())
            return say_json(routes) if json else say(rows or tr("No role has a track record yet."))
        entries = memory.entries(None if type == "rules" else type, everything=True)
        entries = [entry for entry in entries if entry.always or type != "rules"]
        listed = [entry for entry in entries if everything or entry.status == "active"]
        _list(listed, everything, json, tr("There is nothing that agents would be told."))
        held = sum(entry.status in ("stale", "waiting", "disputed") for entry in entries)
        if held and not everything and not json:
            say(
                tr(
                    "Stale, disputed or waiting for their code: {count}. See: recif memory show --all",
                    count=held,
                )
            )
    return None


@commands.command(context_settings={"ignore_unknown_options": True})
def search(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="Any text.")],
    limit: Annotated[int, typer.Option("--limit", min=0, metavar="N", help="The most entries to give.")] = 10,
    everything: Everything = False,
    team: Team = None,
    json: flags.Json = False,
) -> None:
    """Find entries, in English, in French or by identifier."""
    with open_memory(team=team) as memory:
        _list(
            memory.search(" ".join(query), limit, everything=everything),
            everything,
            json,
            tr("Nothing matches."),
        )


def _report(memory: Memory, ticket: Ticket, json: bool) -> None:
    entry = memory.why(ticket.id).entry
    if ticket.status == "rejected":
        raise InputError(
            stored("It was not added.") + f" {ticket.reason}", stored("Correct that, and add it again.")
        )
    if json:
        say_json(entry or ticket)
    elif entry:
        say(with_effects(tr("Added {id}.", id=entry.id), entry))
        if near := memory.near(entry):
            say(
                tr("If it contradicts one of these, `recif memory forget` that one:")
                + f"\n{entry_lines(near)}"
            )
    else:
        say(shown(ticket.reason))


@commands.command()
def add(
    type: Annotated[
        str, typer.Argument(help="episodic, semantic or procedural; or a kind, such as decision.")
    ],
    text: Annotated[str, typer.Argument(help="What to remember.")],
    subject: Annotated[str, flag("--subject", "A key. It replaces an entry with the same.", "TEXT")] = "",
    evidence: Evidence = None,
    replaces: Annotated[list[str] | None, flag("--replaces", "An entry that it supersedes.", "ID")] = None,
    role: Annotated[str, flag("--role", "Tell only this role.", "NAME")] = "",
    always: Always = False,
    team: Team = None,
    json: flags.Json = False,
) -> None:
    """Add an entry of your own. It is recorded like any other, and approved at once."""
    with open_memory(team=team) as memory:
        scope = "agent" if role else "team" if team else "project"
        fields = {"subject": subject, "evidence": evidence, "replaces": replaces, "scope": scope}
        ticket = memory.add(type, text, team=memory.team if team else "", role=role, always=always, **fields)
        _report(memory, ticket, json)


@commands.command("import")
def import_(
    file: Annotated[Path, typer.Argument(help='JSON Lines, each like {"text": "...", "type": "semantic"}.')],
    json: flags.Json = False,
) -> None:
    """Add many entries of your own."""
    from recif.app.memory.files import read_proposals

    places, proposals = zip(*read_proposals(file), strict=True)
    with open_memory() as memory:
        tickets = memory.add_all(proposals)
    for place, ticket in zip(places, tickets, strict=True):
        if ticket.status == "rejected":
            say(tr("{place}: refused. {reason}", place=place, reason=shown(ticket.reason)), error=True)
    added = len({ticket.id for ticket in tickets if ticket.status == "accepted"})
    refused = sum(ticket.status == "rejected" for ticket in tickets)
    counts = {"added": added, "already_known": len(tickets) - added - refused, "refused": refused}
    summary = tr("{added:,} added, {already_known:,} already known, {refused:,} refused.", **counts)
    return say_json(counts) if json else say(summary)


@commands.command()
def confirm(
    id: Id, evidence: Evidence = None, always: Always = False, team: Team = None, json: flags.Json = False
) -> None:
    """Say that a stale, disputed or unchecked entry is true now."""
    with open_memory(team=team) as memory:
        ticket = memory.confirm(id, evidence or (), always=always)
        _report(memory, ticket, json)


@commands.command()
def tickets(
    status: Annotated[
        str | None, flag("--status", "open, pending, accepted, duplicate or rejected.", "S")
    ] = None,
    json: flags.Json = False,
) -> None:
    """List what was proposed, and what became of it."""
    known = ("open", "pending", "accepted", "duplicate", "rejected")
    if status and status not in known:
        raise InputError(f"No ticket can be '{status}'.", f"Choose from: {', '.join(known)}.")
    with open_memory() as memory:
        found = [ticket for ticket in memory.tickets() if status in (None, ticket.status)]
        return say_json(found) if json else say(ticket_lines(found) or tr("There is no ticket."))


@commands.command()
def why(id: Id, team: Team = None, json: flags.Json = False) -> None:
    """Trace an entry to its ticket, evidence and decisions."""
    with open_memory(team=team) as memory:
        trace = memory.why(id)
        return say_json(trace) if json else say(trace_text(trace))


@commands.command()
def forget(id: Id, team: Team = None) -> None:
    """Stop recalling an entry. It stays in the history."""
    with open_memory(team=team) as memory:
        say(tr("Forgot {id}.", id=memory.forget(id).id))


@commands.command()
def clear(
    type: Annotated[str, typer.Argument(help="episodic, semantic, procedural or all.")],
    yes: Annotated[bool, flag("--yes", "Do not ask.")] = False,
) -> None:
    """Forget every entry of one type."""
    with open_memory() as memory:
        chosen = None if type == "all" else type
        found = len(memory.live(chosen))
        if found and not yes and not at_terminal():
            problem = stored_count("This would forget {n} item.", "This would forget {n} items.", found)
            raise InputError(problem, stored("To go ahead: recif memory clear {type} --yes", type=type))
        if not found or yes or agrees(tr_count("Forget {n} item?", "Forget {n} items?", found)):
            say(tr_count("Forgot {n} item.", "Forgot {n} items.", len(memory.clear(chosen))))


@commands.command()
def export(
    out: Annotated[Path | None, flag("--out", "Write this file, not standard output.", "FILE")] = None,
    everything: Everything = False,
    team: Team = None,
) -> None:
    """Write memory as one Markdown page."""
    from recif.app.memory import files

    with open_memory(team=team) as memory:
        page = files.export(memory.entries(everything=everything))
    if not out:
        return say(page.rstrip())
    try:
        out.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}.", "Give --out a file in a folder that exists.") from None
    return say(tr("Wrote {file}.", file=out))
