"""Puts a run's question to the person at the terminal."""

from __future__ import annotations

import signal

import typer

from recif.app.steering import reply_to
from recif.cli.output import say
from recif.core.events import Answered, Asked


def _converse(asked: Asked) -> Answered | None:
    say(f"\n{asked.text}\n\n{asked.title}", error=True)
    while True:
        choice = (
            typer.prompt("[y]es, [n]o, or [l]ater", default="", show_default=False, err=True)
            .strip()
            .lower()[:1]
        )
        if choice == "y":
            return reply_to(asked, True)
        if choice == "n":
            return reply_to(
                asked, False, typer.prompt("Why, for the agent", default="", show_default=False, err=True)
            )
        if choice == "l":
            return None


def put(asked: Asked) -> Answered | None:
    """None if they would rather answer later. No agent is at work meanwhile, so blocking is harmless."""
    usual = {
        number: signal.signal(number, signal.default_int_handler)
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        return _converse(asked)
    except (typer.Abort, KeyboardInterrupt):
        return None
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
