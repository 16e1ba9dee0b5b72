"""Puts a run's question to the person at the terminal."""

from __future__ import annotations

import signal
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import typer

from recif.app.run.control import reply_to
from recif.app.run.drafts import DRAFT, edited_plan, plan_text
from recif.cli.views.choices import confirm, line, pick, yes_or_no
from recif.cli.views.editor import open_editor
from recif.cli.views.output import say
from recif.core.errors import InputError
from recif.core.events import Answered, Asked
from recif.core.translation import shown, tr
from recif.reports.narration import question_text
from recif.reports.state import RunState

T = TypeVar("T")


def _edit(asked: Asked, state: RunState) -> Answered | None:
    assert asked.plan
    with TemporaryDirectory() as folder:
        (file := Path(folder, DRAFT)).write_text(plan_text(asked.plan))
        while True:
            try:
                open_editor(file)
                return reply_to(asked, True, plan=edited_plan(file, state, asked))
            except InputError as error:
                say(shown(error), error=True)
            if not confirm(tr("Edit it again?"), default=True):
                return None


def _converse(asked: Asked, state: RunState) -> Answered | None:
    def labels() -> dict[str, str]:
        answer = {"answer": tr("[a]nswer")} if asked.wants_text else {}
        edit = {"edit": tr("[e]dit")} if asked.plan else {}
        return answer | yes_or_no() | edit | {"later": tr("[l]ater")}

    say(f"\n{question_text(asked)}\n\n{shown(asked.title)}", error=True)
    while (choice := pick(labels, unlisted="yes" if asked.wants_text else "")) != "later":
        if choice == "no":
            return reply_to(asked, False, line(tr("Why, for the agent")))
        if choice != "edit":
            return reply_to(asked, True, line(tr("Your answer")) if asked.wants_text else "")
        if answer := _edit(asked, state):
            return answer
    return None


def interruptibly(converse: Callable[[], T]) -> T | None:
    """Gives Ctrl-C back to the person while they are asked. None if they press it."""
    usual = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        return converse()
    except (typer.Abort, KeyboardInterrupt):
        return None
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def put(asked: Asked, state: RunState) -> Answered | None:
    """Asks a person a question, blocking while no agent works. None if they would rather answer later."""
    return interruptibly(lambda: _converse(asked, state))
