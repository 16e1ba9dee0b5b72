"""`recif team`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recif.cli import flags
from recif.cli.commands import sharing
from recif.cli.flags import flag
from recif.cli.views.choices import confirm
from recif.cli.views.output import at_terminal, columns, say, say_json
from recif.core.errors import InputError
from recif.core.formats.text import strip_controls
from recif.core.translation import shown, tr

if TYPE_CHECKING:
    from recif.app.options import Options
    from recif.core.config.roles import Role
    from recif.teams.catalogue import ListedTeam, TeamScope

app = typer.Typer()
team = typer.Typer(help="Create, inspect and share teams.", no_args_is_help=True)
app.add_typer(team, name="team")
team.add_typer(sharing.team)
Name = Annotated[str, typer.Argument(metavar="TEAM", help="A team's name or folder.", show_default=False)]


def _wizard(name: str | None) -> tuple[str, str | None, list[str], dict[str, Any]]:
    from recif.cli.views import wizard
    from recif.core.config.roles import BELBIN_DEFAULTS

    name = "-".join((name or wizard.write(tr("What is the team called?"))).lower().split())
    purpose = wizard.write(tr("What is it for, in a sentence?"), required=False)
    template, roles = (
        wizard.choose_team(tr("Start from which team?"), tr("None: I will name the roles")),
        list[str](),
    )
    while role := wizard.write(
        tr("Add a role (leave empty to finish):"), required=not template and not roles
    ):
        base = wizard.choose(
            tr("What is its part in the team?"), {each.replace("-", " "): each for each in BELBIN_DEFAULTS}
        )
        roles.append(f"{'-'.join(role.lower().split())}:{base}")
    settings = wizard.preferences("topology", "quality") | ({"description": purpose} if purpose else {})
    return name, template, roles, settings


def _generate(
    description: str, folder: Path, single: bool, evolve: bool, refresh: bool, options: Options
) -> None:
    import asyncio

    from recif.app.teams.generate import generate

    generated = asyncio.run(
        generate(description, folder, single=single, evolve=evolve, refresh=refresh, options=options)
    )
    for notice in generated.notices:
        say(notice)


@team.command()
def create(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Lower-case words joined by hyphens.")
    ] = None,
    template: Annotated[str | None, flag("--template", "Start from this team.", "T")] = None,
    roles: Annotated[
        list[str] | None,
        flag("--role", "Add a role, such as editor:completer-finisher. Repeatable.", "NAME:BELBIN"),
    ] = None,
    description: Annotated[str | None, flag("--description", "What the team is for.", "TEXT")] = None,
    topology: flags.Topology = None,
    quality: flags.Quality = None,
    wanted: Annotated[
        str | None, flag("--from", "Have a model write the team from this description.", "TEXT")
    ] = None,
    single: Annotated[bool, flag("--single", "With --from: one agent, not a team.")] = False,
    evolve: Annotated[bool, flag("--evolve", "With --from: try out the skills that it proposes.")] = False,
    refresh: Annotated[
        bool, flag("--refresh", "With --from: re-examine what it knows as that ages.")
    ] = False,
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    config: flags.ConfigFile = None,
    user: Annotated[bool, flag("--user", "Keep it for all your projects.")] = False,
    as_template: Annotated[bool, flag("--as-template", "Keep it among your templates.")] = False,
    out: Annotated[str | None, flag("--out", "Put it in this folder.", "DIR")] = None,
) -> None:
    """Make a team. With no flag, it asks."""
    from recif.app.teams import manage

    given = {"description": description, "topology": topology, "quality": quality}
    settings = {key: value for key, value in given.items() if value}
    if wanted is None and (single or evolve or refresh):
        raise InputError(
            "--single, --evolve and --refresh go with --from.", 'Add: --from "what it should do"'
        )
    if wanted is None and not (template or roles) and at_terminal():
        name, template, roles, answers = _wizard(name)
        settings = answers | settings
    name = name or manage.name_from(Path(out).resolve().name if out else wanted or "")
    scope: TeamScope = "template" if as_template else "user" if user else "project"
    folder = manage.new_team_folder(name, scope, out)
    if wanted is None:
        manage.create_team(name, folder, template, roles or [], settings)
    else:
        _generate(
            wanted, folder, single, evolve, refresh, {"runtime": runtime, "model": model, "config": config}
        )
    say(f'Created {folder}\nNext: recif run --team {out or name} "your goal"')


def _listing(entries: list[ListedTeam], json: bool) -> None:
    from recif.teams.folder import load

    rows = []
    for entry in entries:
        row: dict[str, Any] = {"name": entry.name, "scope": entry.scope, "folder": str(entry.folder)}
        try:
            found = load(entry.folder)
            rows.append(row | {"description": found.manifest.description, "roles": list(found.roles)})
        except InputError as error:
            rows.append(row | {"description": f"Broken. {error.problem}", "roles": []})
    if json:
        return say_json(rows)
    return say(columns([(row["name"], row["scope"], row["description"]) for row in rows]))


@team.command("list")
def list_teams(json: flags.Json = False) -> None:
    """List the teams that --team can name here."""
    from recif.app.teams.manage import here
    from recif.teams.catalogue import entries

    _listing(entries(here()), json)


@team.command()
def templates(json: flags.Json = False) -> None:
    """List the built-in templates and your own."""
    from recif.app.teams.manage import here
    from recif.teams.catalogue import entries

    _listing([entry for entry in entries(here()) if entry.scope == "template"], json)


def _rights(role: Role) -> str:
    rights = {"write": role.writes, "read": not role.writes, "web": role.web, "network": role.network}
    return "+".join(name for name, granted in rights.items() if granted)


@team.command()
def show(name: Name, json: flags.Json = False) -> None:
    """Show a team's roles, with what each may do."""
    from recif.app.teams.manage import find_team

    found = find_team(name)
    manifest, roles = found.manifest, {name: role.resolved() for name, role in found.roles.items()}
    skills = [skill.name for skill in found.skills]
    if json:
        return say_json(
            manifest.model_dump()
            | {"name": found.name, "folder": found.folder, "roles": roles, "skills": skills}
        )
    facts = {
        "Team": found.name,
        "For": manifest.description,
        "Folder": found.folder,
        "Delivers": manifest.delivers,
        "Topology": manifest.topology,
        "Quality": manifest.quality,
        "Skills": ", ".join(skills),
    }
    rows = [
        (name, role.belbin or "-", role.profile, _rights(role), role.description)
        for name, role in roles.items()
    ]
    known = [(label, text) for label, text in facts.items() if text]
    say(columns([*known, *(("Rubric", line) for line in manifest.rubric)]))
    return say(f"\n{columns([('Role', 'Belbin', 'Profile', 'May', 'For'), *rows])}")


@team.command()
def edit(
    name: Name, role: Annotated[str | None, flag("--role", "Edit this role's instructions.", "NAME")] = None
) -> None:
    """Edit a team in $EDITOR. The change is kept only if the team is still valid."""
    from recif.app.teams.manage import TeamEdit
    from recif.cli.views.editor import open_editor

    if not at_terminal() and not (os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise InputError("There is no terminal to edit in.", f"Edit its files, then: recif team check {name}")
    change = TeamEdit(name, role)
    while True:
        open_editor(change.draft)
        try:
            return say(f"Saved {change.keep()}")
        except InputError as error:
            if not at_terminal() or not confirm(
                strip_controls(f"{shown(error)}\n") + tr("Edit it again?"), default=True
            ):
                raise InputError(
                    error.problem, f"{error.fix}\nThe team is unchanged. Your edit is in {change.draft}"
                ) from None


@team.command()
def delete(name: Name, yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False) -> None:
    """Delete a team, after asking."""
    from recif.app.teams import manage

    folder = manage.own_team_folder(name)
    if not yes and not at_terminal():
        raise InputError(f"Deleting {folder} needs your confirmation.", "Add --yes.")
    if yes or confirm(tr("Delete {folder}, with its memory?", folder=folder)):
        say(f"Deleted {name}. A copy remains in {manage.delete_team(folder)}")
