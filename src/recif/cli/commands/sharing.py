"""Commands that check, import, scan, install and publish teams."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recif.cli import flags
from recif.cli.commands import hosts
from recif.cli.commands.hosts import Clis, show_changes
from recif.cli.flags import flag
from recif.cli.views.choices import confirm
from recif.cli.views.output import at_terminal, columns, say, say_json
from recif.core.errors import InputError
from recif.core.formats.text import counted, listing
from recif.core.translation import tr

if TYPE_CHECKING:
    from recif.teams.importing.draft import Note
    from recif.teams.scan import ScanFinding
    from recif.teams.trust import Privilege

app = typer.Typer()
app.add_typer(hosts.app)
team = typer.Typer()
"""Joins `recif team`."""

Team = Annotated[str, typer.Argument(metavar="[TEAM]", help="A team's name or folder.")]
User = Annotated[bool, flag("--user", "For you, in every project.")]


@team.command()
def check(name: Team = ".", json: flags.Json = False) -> None:
    """Validate a team, and find adapters that have drifted."""
    from recif.app.teams import share

    problems = share.check(name)
    valid = all(problem.level == "warning" for problem in problems)
    if json:
        say_json({"valid": valid, "problems": problems})
    else:
        for each in problems:
            say(f"{each.level}: {each.path}: {each.problem} {each.fix}")
        say("The team is valid." if valid else "The team is not valid.")
    raise typer.Exit(0 if valid else 1)


@team.command()
def sync(name: Team = ".", json: flags.Json = False) -> None:
    """Rewrite the files that Claude Code, Codex and Gemini CLI read."""
    from recif.app.teams import share

    paths = share.sync(name)
    if json:
        return say_json(paths)
    return say(
        "\n".join([*paths, f"Synced {counted(len(paths), 'file')}."]) if paths else "Nothing had drifted."
    )


def _show_notes(notes: Sequence[Note]) -> None:
    """Says once what holds for many files. Changes of meaning come last, and name every file."""
    alike: dict[tuple[str, str], list[str]] = {}
    for note in sorted(notes, key=lambda note: note.action == "changed"):
        if note.action != "imported":
            alike.setdefault((note.action, note.detail), []).append(note.path)
    for (action, detail), paths in alike.items():
        say(f"{action:<9} {listing(paths, len(paths) if action == 'changed' else 5)}: {detail}")


@team.command("import")
def import_(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A folder of agents, or one file.")],
    out: Annotated[str, flag("--out", "The new team's folder.", "DIR")],
    name: Annotated[str | None, flag("--name", "The team's name. By default, that of DIR.", "NAME")] = None,
    delivers: Annotated[
        str | None, flag("--delivers", "code or documents. By default, told from the descriptions.", "WHAT")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Make a team of the agents, skills and commands that you already have."""
    from recif.app.teams import share

    made = share.import_team(source, out, name, delivers)
    if json:
        return say_json(made)
    _show_notes(made.notes)
    sizes = {"role": len(made.roles), "skill": len(made.skills), "ticket": made.tickets}
    held = ", ".join(counted(number, noun) for noun, number in sizes.items() if number) or "instructions"
    say(f"Imported {held} as '{made.name}', which delivers {made.delivers}.")
    if not delivers:
        other = "code" if made.delivers == "documents" else "documents"
        say(f'If that is wrong, set delivers = "{other}" in {Path(out, "team.toml")}.')
    return say(columns([("Next", f'recif run --team {out} "GOAL"'), ("", f"recif team install {out}")]))


def _show_left_out(left_out: Mapping[str, str]) -> None:
    for path, why in left_out.items():
        say(f"left out  {path}: {why}")


@team.command()
def install(
    source: Annotated[
        str, typer.Argument(metavar="PATH|GIT_URL", help="Or a team's name. A URL may end in #TAG.")
    ],
    user: User = False,
    clis: Clis = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", "--trust", help="Trust what it would run.")] = False,
    force: Annotated[bool, flag("--force", "Overwrite your edits to an earlier install.")] = False,
    json: flags.Json = False,
) -> None:
    """Install a team for Récif, Claude Code, Codex and Gemini CLI."""
    from recif.app.teams import installation

    def consent(name: str, powers: Sequence[Privilege]) -> bool:
        say(f"The team '{name}':", error=True)
        # Control characters are spelled out, so that what is shown is what would run.
        rows = [
            (f"  {each.what}", each.command if each.command.isprintable() else repr(each.command))
            for each in powers
        ]
        say(columns(rows), error=True)
        return yes or (at_terminal() and confirm(tr("Do you trust it?")))

    done = installation.install(source, consent, user=user, clis=clis or (), force=force)
    if json:
        return say_json(done)
    _show_left_out(done.left_out)
    show_changes(done.changes)
    say(f"{done.name} {done.release} is installed {'for you' if user else 'in this project'}.")
    undo = f"recif team uninstall {done.name}{' --user' if user else ''}"
    return say(columns([("Next", f'recif run --team {done.name} "GOAL", or ask your CLI'), ("Undo", undo)]))


@team.command()
def uninstall(
    name: Annotated[str, typer.Argument(metavar="NAME")], user: User = False, json: flags.Json = False
) -> None:
    """Restore what was there before a team was installed. What you edited stays."""
    from recif.app.teams import installation

    changes = installation.uninstall(name, user=user)
    if json:
        return say_json(changes)
    show_changes(changes)
    return say(f"{name} is uninstalled.")


def _show_findings(findings: Sequence[ScanFinding], folder: object) -> None:
    for each in findings:
        where = f" (in commit {each.commit})" if each.commit else ""
        say(f"{each.path}:{each.line}: {each.rule} [{each.id}]{where}: {each.excerpt}")
    rules = ", ".join(f"{number} {rule}" for rule, number in Counter(each.rule for each in findings).items())
    say(f"\n{counted(len(findings), 'finding')}: {rules}.")
    if any(each.commit for each in findings):
        say("What is in a commit stays in the history: revoke it, and publish from a new repository.")
    say(f'Remove each, or if one is harmless: recif scan {folder} --allow ID --reason "why"')


@team.command()
def publish(
    name: Team = ".",
    out: Annotated[str | None, flag("--out", "Where to write it. dist/NAME by default.", "DIR")] = None,
    url: Annotated[str | None, flag("--url", "Its future address, for the README.", "GIT_URL")] = None,
    json: flags.Json = False,
) -> None:
    """Write a team's public package, if the scan is clean. Nothing is pushed."""
    from recif.app.teams import share

    done = share.publish(name, out, url)
    if json:
        say_json(done)
    elif done.findings:
        _show_findings(done.findings, share.team_folder(name))
        say("Nothing was written.")
    else:
        _show_left_out(done.left_out)
        show_changes(done.changes)
        say(f"The scan is clean, and the package is in {done.folder}. Push it when you are ready.")
        if "GIT_URL" in (done.folder / "README.md").read_text(errors="replace"):
            say("Its README says GIT_URL for its address: publish again with --url to fill that in.")
    raise typer.Exit(1 if done.findings else 0)


@app.command()
def scan(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="What you mean to publish.")] = Path(),
    no_history: Annotated[bool, flag("--no-history", "Leave out a repository's git history.")] = False,
    skip_ignored: Annotated[bool, flag("--skip-ignored", "Leave out the files that git ignores.")] = False,
    allow: Annotated[
        list[str] | None, flag("--allow", "Record that this finding is harmless. Repeatable.", "ID")
    ] = None,
    reason: Annotated[str, flag("--reason", "Why it is harmless.", "TEXT")] = "",
    json: flags.Json = False,
) -> None:
    """Find secrets and machine paths before you publish. Exits 1 if there are any."""
    from recif.teams import scan as scanning

    if allow and not reason.strip():
        raise InputError("An allowed finding needs a reason.", 'Add --reason "why it is harmless".')
    found = scanning.scan(folder, with_history=not no_history, skip_ignored=skip_ignored)
    if allow:
        found = scanning.allow(folder, found, allow, reason)
    if json:
        say_json(found.findings)
    elif found.findings:
        _show_findings(found.findings, folder)
    else:
        history = " or in their history" if found.history else ""
        say(f"Nothing was found in {counted(found.files, 'file')}{history}.")
    if found.allowed:
        say(f"{scanning.ALLOW_LIST} allows {counted(len(found.allowed), 'finding')}:", error=True)
        say(columns((f"  {each.path}:{each.line}", each.rule) for each in found.allowed), error=True)
    raise typer.Exit(1 if found.findings else 0)
