"""Shows one run in the terminal, and follows it while it is live."""

from __future__ import annotations

import time
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from recif.app.watching import Watch
from recif.cli.grid import Cell, Column, Grid
from recif.cli.tree import draw, mark_of
from recif.core.text import headline, inert
from recif.reports.markdown import next_commands, outcome
from recif.reports.result import Result, result_of
from recif.reports.state import RunState

_PAUSE = 0.2
_MOST_LISTED = 5
_LABEL = len("Warning")
_OUTCOMES = {"passed": ("✓ ", "green"), "failed": ("✗ ", "red")}


def console() -> Console:
    """Only a terminal has an edge, so lines that go to a file or a pipe are not cut."""
    screen = Console(highlight=False, markup=False, emoji=False)
    if not screen.is_terminal:
        screen.width = max(screen.width, 400)
    return screen


def _facts(result: Result) -> Iterator[list[Cell]]:
    failed_first = sorted(
        (check for check in result.checks if check.after), key=lambda check: str(check.after)
    )
    for check in failed_first[:_MOST_LISTED]:
        yield [(f"{'Check':{_LABEL}}", "dim"), [_OUTCOMES[str(check.after)], (check.command, "")]]
    for warning in result.warnings[:_MOST_LISTED]:
        yield [("Warning", "yellow"), warning]
    for asked in result.questions:
        yield [("Waiting", "bold yellow"), f"{asked.agent}: {asked.title}"]


def _steps(state: RunState, result: Result) -> Iterator[Text]:
    """The terminal is left to fold these, since a command that is cut or broken cannot be pasted."""
    label = "To stop" if result.status == "running" else "Next"
    for command in next_commands(state, result):
        yield Text.assemble((f"{label:{_LABEL}}  ", "dim"), command, no_wrap=True, overflow="ignore")
        label = ""


def picture(watch: Watch, height: int | None = None) -> RenderableType:
    state = watch.state
    result = result_of(state, str(watch.folder.report), watch.live)
    colour = mark_of(result.status)[1]
    heading = Text.assemble(
        (result.status, f"bold {colour}"),
        (f" · {' · '.join(filter(None, (result.run, headline(result.team or ''), result.topology)))}", "dim"),
    )
    facts = list(_facts(result))
    steps = list(_steps(state, result))
    said = result.status == "running" or (
        result.status == "waiting" and result.questions and not result.reset_at
    )
    room = height and max(3, height - 9 - len(facts) - len(steps))
    return Group(
        Text(headline(state.charter.brief.goal, 200), "bold"),
        heading,
        Text(),
        draw(state, watch.live, room),
        Text(),
        *([] if said else [Text(inert(outcome(result)))]),
        Grid((Column(), Column(least=10)), facts),
        *steps,
    )


def show_run(watch: Watch, follow: bool) -> None:
    screen = console()
    if follow and watch.active and screen.is_terminal and not screen.is_dumb_terminal:
        with Live(console=screen, auto_refresh=False, transient=True) as live:
            while watch.refresh().active:
                live.update(picture(watch, screen.height), refresh=True)
                time.sleep(_PAUSE)
    screen.print(picture(watch), crop=False)
