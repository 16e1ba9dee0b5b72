"""`recif team`."""

import typer

from recif.cli import sharing

app = typer.Typer()
team = typer.Typer(help="Create, inspect and share teams.", no_args_is_help=True)
app.add_typer(team, name="team")
team.add_typer(sharing.team)
