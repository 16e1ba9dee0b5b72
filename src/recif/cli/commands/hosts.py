"""Commands that put Récif inside Claude Code, Codex and Gemini CLI."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.output import say, say_json
from recif.core.formats.text import counted

if TYPE_CHECKING:
    from recif.teams.placement import PlacedChange

app = typer.Typer()
Clis = Annotated[list[str] | None, flag("--cli", "Only claude, codex or gemini. Repeatable.", "NAME")]


def show_changes(changes: Sequence[PlacedChange]) -> None:
    """Names what touched the user's own files, and counts the rest."""
    for change in changes:
        if change.why:
            say(f"{change.action:<9} {change.path}: {change.why}")
    for action, number in Counter(change.action for change in changes if not change.why).items():
        say(f"{action:<9} {counted(number, 'file')}")


@app.command()
def install(
    clis: Clis = None,
    no_hooks: Annotated[bool, flag("--no-hooks", "Do not share memory between conversations.")] = False,
    force: Annotated[bool, flag("--force", "Overwrite your edits to an earlier install.")] = False,
    json: flags.Json = False,
) -> None:
    """Put /recif and shared memory in your agent CLIs."""
    from recif.app.hosts import plugin

    done = plugin.install(clis or (), hooks=not no_hooks, force=force)
    if json:
        return say_json(done)
    show_changes(done.changes)
    return say("\n".join([*done.notices, "Start a new conversation and type /recif ($recif in Codex)."]))


@app.command()
def uninstall(json: flags.Json = False) -> None:
    """Undo `recif install`."""
    from recif.app.hosts import plugin

    changes = plugin.uninstall()
    if json:
        return say_json(changes)
    show_changes(changes)
    return say("Récif is no longer in your CLIs." if changes else "Récif was not installed in any CLI.")


@app.command()
def mcp() -> None:
    """Serve runs and memory to an MCP client, on standard input and output."""
    from recif.mcp.server import serve

    serve()


@app.command(hidden=True)
def hook() -> None:
    """Called by an agent CLI when a conversation starts, and after each reply."""
    from recif.app.hosts.memory import answer

    if reply := answer(sys.stdin.buffer.read()):
        say_json(reply)
