"""Commands for what runs leave behind."""

from __future__ import annotations

import os
import sys
from typing import Annotated

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.output import columns, say, say_json
from recif.core.formats.text import counted, strip_controls

app = typer.Typer()


@app.command()
def diff(
    run: flags.RunId = None, stat: Annotated[bool, flag("--stat", "Only list the files.")] = False
) -> None:
    """Show what a run changed."""
    from recif.app.run import results

    text = results.diff(run, stat=stat)
    if not text:
        say("Nothing is on this run's branch.", error=True)
    elif sys.stdout.isatty():
        colours = {"+": "green", "-": "red", "@": "cyan"}
        typer.echo(
            "\n".join(
                typer.style(line, fg=colours.get(line[:1])) for line in strip_controls(text).splitlines()
            )
        )
    else:
        sys.stdout.buffer.write(os.fsencode(f"{text}\n"))  # As git wrote it, so that it can be applied.


@app.command()
def apply(
    run: flags.RunId = None,
    squash: Annotated[bool, flag("--squash", "Make it one commit.")] = False,
    partial: Annotated[
        bool, flag("--partial", "Take the accepted work of a run that was not delivered.")
    ] = False,
) -> None:
    """Merge a run's result into your branch, checking again if that has moved."""
    from recif.app import api

    applied = api.apply(run, squash=squash, partial=partial)
    if not applied.changed:
        return say(f"Your branch already has all of run {applied.run}.")
    rechecked = f" Your branch had moved, and {counted(applied.rechecked, 'check')} passed again."
    return say(f"Applied run {applied.run} as {applied.commit[:12]}.{rechecked if applied.rechecked else ''}")


def _size(count: int) -> str:
    return f"{count / 1e6:,.1f} MB" if count >= 100_000 else f"{count / 1e3:.1f} kB"


@app.command()
def clean(
    dry_run: Annotated[bool, flag("--dry-run", "Only show what would be freed.")] = False,
    older_than: Annotated[float, flag("--older-than", "Spare the transcripts of newer runs.", "DAYS")] = 0,
    json: flags.Json = False,
) -> None:
    """Free the disk that worktrees and old transcripts take. Work is never lost."""
    from recif.app.run import clean

    items = clean.clean(dry_run=dry_run, older_than=older_than)
    if json:
        return say_json(items)
    if not items:
        return say("There is nothing to clean.")
    verb = "remove" if dry_run else "removed"
    rows = [
        (verb if item.removed else "kept", _size(item.bytes), item.what, item.note or item.path)
        for item in items
    ]
    freed = _size(sum(item.bytes for item in items if item.removed))
    return say(f"{columns(rows)}\n{'This would free' if dry_run else 'Freed'} {freed}.")
