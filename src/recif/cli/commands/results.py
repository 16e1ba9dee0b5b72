"""Commands for what runs leave behind."""

from __future__ import annotations

import os
import re
import sys
from typing import Annotated

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.choices import confirm
from recif.cli.views.output import at_terminal, columns, say, say_json
from recif.core.formats.text import strip_controls
from recif.core.system.places import MEMORY
from recif.core.translation import shown, tr, tr_count

app = typer.Typer()


@app.command()
def diff(
    run: flags.RunId = None,
    stat: Annotated[bool, flag("--stat", "Only list the files.")] = False,
    wip: Annotated[bool, flag("--wip", "Add the work in progress, or that was not accepted.")] = False,
    agent: Annotated[str | None, flag("--agent", "Only this agent's latest work.", "PATH")] = None,
) -> None:
    """Show what a run changed."""
    from recif.app.run import results

    text = results.diff(run, stat=stat, wip=wip, agent=agent)
    if not text:
        hint = (
            tr("No file is changed yet.")
            if wip or agent
            else tr("Nothing is on this run's branch. For work in progress, add --wip.")
        )
        say(hint, error=True)
    elif sys.stdout.isatty():
        text = re.sub(r"(?m)^GIT binary patch\n(?:(?!diff --git ).*\n?)*", "", text)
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
    from recif.app.run.results import BehindError

    try:
        applied = api.apply(run, squash=squash, partial=partial)
    except BehindError as behind:
        if partial or not at_terminal():
            raise
        say(shown(behind.problem), error=True)
        if not confirm(tr("Have an agent bring the run up to date, and then apply it?")):
            raise typer.Exit(behind.exit_code) from None
        try:
            update(behind.run, behind.onto)
        except typer.Exit as ended:
            if ended.exit_code:
                raise
        applied = api.apply(behind.run, squash=squash)
    if not applied.changed:
        return say(tr("Your branch already has all of run {run}.", run=applied.run))
    done = tr("Applied run {run} as {commit}.", run=applied.run, commit=applied.commit[:12])
    rechecked = tr_count(
        "Your branch had moved, and {n} check passed again.",
        "Your branch had moved, and {n} checks passed again.",
        applied.rechecked,
    )
    remembered = tr("What was learned is now in {folder}.", folder=MEMORY)
    return say(" ".join([done, *[rechecked] * bool(applied.rechecked), *[remembered] * applied.remembered]))


@app.command()
def update(
    run: flags.RunId = None,
    onto: Annotated[
        str | None, flag("--onto", "The base. By default, the branch that the run began on.", "BRANCH")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Merge a moved base into a run's branch, resolve any conflict, and check it again."""
    from recif.app.modules import registry
    from recif.app.run.update import update
    from recif.cli.views.live import attend

    attend(lambda observer: update(run, onto, observer, registry()), json)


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
