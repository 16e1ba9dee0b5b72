"""Puts a run's question to the person at the terminal."""

from __future__ import annotations

import signal
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from recif.app.run.control import reply_to
from recif.app.run.drafts import DRAFT, edited_plan, plan_text
from recif.cli.views.editor import open_editor
from recif.cli.views.output import say
from recif.core.errors import InputError
from recif.core.events import Answered, Asked
from recif.reports.state import RunState


def _edit(asked: Asked, state: RunState) -> Answered | None:
    assert asked.plan
    with TemporaryDirectory() as folder:
        (file := Path(folder, DRAFT)).write_text(plan_text(asked.plan))
        while True:
            try:
                open_editor(file)
                return reply_to(asked, True, plan=edited_plan(file, state, asked))
            except InputError as error:
                say(str(error), error=True)
            if not typer.confirm("Edit it again?", default=True, err=True):
                return None


def _line(prompt: str) -> str:
    return str(typer.prompt(prompt, default="", show_default=False, err=True)).strip()


def _converse(asked: Asked, state: RunState) -> Answered | None:
    say(f"\n{asked.text}\n\n{asked.title}", error=True)
    choices = [
        "[a]nswer" if asked.wants_text else "[y]es",
        "[n]o",
        *(["[e]dit"] if asked.plan else []),
        "[l]ater",
    ]
    while (choice := _line(", ".join(choices)).lower()[:1]) != "l":
        if choice in ("y", "a"):
            return reply_to(asked, True, _line("Your answer") if asked.wants_text else "")
        if choice == "n":
            return reply_to(asked, False, _line("Why, for the agent"))
        if choice == "e" and asked.plan and (answer := _edit(asked, state)):
            return answer
    return None


def put(asked: Asked, state: RunState) -> Answered | None:
    """Asks a person a question, blocking while no agent works. None if they would rather answer later."""
    usual = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        return _converse(asked, state)
    except (typer.Abort, KeyboardInterrupt):
        return None
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
