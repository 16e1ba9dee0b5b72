"""The `recif` command."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from copy import copy
from functools import wraps
from importlib import import_module
from itertools import pairwise
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

import recif
from recif.cli.commands import run
from recif.cli.flags import ASK
from recif.cli.views.output import at_terminal, say, say_json
from recif.core.errors import RecifError
from recif.core.translation import shown

_GROUPS = ("run", "results", "backlog", "monitor", "setup", "teams", "memory", "sharing", "compare", "worker")
_JOBS = {
    "Start here": "demo doctor run diff apply",
    "Many tickets and pull requests": "backlog pr follow update",
    "Steer a run": "approve reject answer tell takeover cancel resume",
    "Watch and look back": "monitor web logs report",
    "Teams and memory": "team memory skill scan compare",
    "Set up and maintain": "init modules install uninstall mcp worker clean",
}


class _HelpByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        left = {name: command for name, command in self.commands.items() if not command.hidden}
        width = max(map(len, left))
        for job, names in [*_JOBS.items(), ("Other", " ".join(left))]:
            rows = [
                (name.ljust(width), left.pop(name).get_short_help_str(formatter.width - 6 - width))
                for name in names.split()
                if name in left
            ]
            if rows:
                with formatter.section(job):
                    formatter.write_dl(rows)


def _version(wanted: bool) -> None:
    if wanted:
        say(f"recif {recif.__version__}")
        raise typer.Exit


def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Give a goal to a team of AI agents, and get back a git branch that passed its checks."""
    if context.invoked_subcommand:
        return
    if not at_terminal():
        say(context.get_help())
        return
    from recif.cli.views.wizard import interview

    run.start(*interview(), json=False)


def _names_only(group: typer.Typer) -> typer.Typer:
    """Copies a group without its commands' flags, which `--help` would build and never show."""
    light = copy(group)
    light.registered_commands = [copy(each) for each in group.registered_commands]
    light.registered_groups = [copy(each) for each in group.registered_groups]
    for command in light.registered_commands:
        assert command.callback
        command.callback = wraps(command.callback, ("__name__", "__doc__"), ())(lambda: None)
        del command.callback.__wrapped__
    for inner in light.registered_groups:
        inner.typer_instance = inner.typer_instance and _names_only(inner.typer_instance)
    return light


def application(command: str = "") -> typer.Typer:
    """Builds the commands. That takes a tenth of a small run, so those that start one skip the others."""
    app = typer.Typer(
        cls=_HelpByJob,
        rich_markup_mode=None,  # Decorated help would double the start-up time.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_root)
    for group in _GROUPS[:1] if command in ("run", "resume") else _GROUPS:
        commands = import_module(f"recif.cli.commands.{group}").app
        app.add_typer(_names_only(commands) if command in ("--help", "-h") else commands)
    return app


def _arguments() -> list[str]:
    """`--team` with no value asks for one."""
    arguments = []
    for argument, following in pairwise([*sys.argv[1:], "-"]):
        arguments += [argument, ASK] if argument == "--team" and following.startswith("-") else [argument]
    return arguments


def main() -> None:
    # Imports make many objects and no garbage: collecting as eagerly as usual, and at exit, only costs time.
    gc.set_threshold(300_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        application(*sys.argv[1:2])(_arguments(), prog_name="recif")
    except RecifError as error:
        _fail(error)
    except OSError as error:
        _fail(RecifError(str(error)))


def _fail(error: RecifError) -> NoReturn:
    say(f"recif: {shown(error)}", error=True)
    if "--json" in sys.argv:
        say_json({"status": "error", "code": error.code, "reason": error.problem, "fix": error.fix})
    sys.exit(error.exit_code)
