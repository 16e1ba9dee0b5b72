"""The `recif` command."""

from __future__ import annotations

import io
import sys
from typing import Annotated

import typer

import recif
from recif.cli import memory, results, running, setup, sharing, teams
from recif.cli.output import say
from recif.core.errors import RecifError

# Plain help, since the decorated kind would double the start-up time.
app = typer.Typer(
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (running, results, setup, teams, memory, sharing):
    app.add_typer(commands.app)


def _version(wanted: bool) -> None:
    if wanted:
        say(f"recif {recif.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Give a goal to a team of AI agents, and get back a git branch that passed its checks."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        app(prog_name="recif")
    except RecifError as error:
        say(f"recif: {error}", error=True)
        sys.exit(error.exit_code)
    except OSError as error:
        say(f"recif: {error}", error=True)
        sys.exit(1)
