"""Shows one run in the terminal, and follows it while it is live."""

from __future__ import annotations

import time
from collections.abc import Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from recif.app.monitor.follow import RunFollower
from recif.cli.views.grid import Cell, Column, Grid
from recif.cli.views.tree import draw, mark_of
from recif.core.formats.text import headline, listing, strip_controls
from recif.reports.outcome import next_commands, outcome
from recif.reports.result import Result, result_of
from recif.reports.state import RunState

_PAUSE = 0.2
_MOST_LISTED = 5
_LABEL = len("Warning")
_TOTALS = 3
"""The lines that the totals under the tree may take."""
_OUTCOMES = {"passed": ("✓ ", "green"), "failed": ("✗ ", "red")}


def console() -> Console:
    """Makes a console that cuts lines only on a terminal, never in a file or a pipe."""
    screen = Console(highlight=False, markup=False, emoji=False)
    if not screen.is_terminal:
        screen.width = max(screen.width, 400)
    return screen


def _facts(result: Result) -> Iterator[list[Cell]]:
    if result.status == "delivered":
        yield [
            ("Proof", "dim"),
            ": ".join(filter(None, [result.proof.level, listing(result.proof.shown_by, 3)])),
        ]
    for caveat in [each for each in result.caveats if each.text not in result.warnings][:_MOST_LISTED]:
        yield [("Caveat", "yellow"), caveat.text]
    failed_first = sorted(
        (check for check in result.checks if check.after), key=lambda check: str(check.after)
    )
    for check in failed_first[:_MOST_LISTED]:
        yield [(f"{'Check':{_LABEL}}", "dim"), [_OUTCOMES[str(check.after)], (check.command, "")]]
    for warning in result.warnings[:_MOST_LISTED]:
        yield [("Warning", "yellow"), warning]
    for asked in result.questions:
        yield [("Waiting", "bold yellow"), f"{asked.agent}: {asked.title}"]


def _head(state: RunState, result: Result) -> Iterator[Text]:
    about = " · ".join(filter(None, (result.run, headline(result.team or ""), result.topology)))
    yield Text(headline(state.charter.brief.goal, 200), "bold")
    yield Text.assemble((result.status, f"bold {mark_of(result.status)[1]}"), (f" · {about}", "dim"))
    yield Text()


def _foot(state: RunState, result: Result, following: bool) -> Iterator[RenderableType]:
    running = result.status == "running"
    asking = result.status == "waiting" and result.questions and not result.reset_at
    yield Text()
    if not (running or asking):
        yield Text(strip_controls(outcome(result)))
    yield Grid((Column(), Column(least=10)), list(_facts(result)))
    label = "To stop" if running else "Next"
    for command in next_commands(state, result):
        line = Text.assemble((f"{label:{_LABEL}}  ", "dim"), command)
        if not following:  # The terminal is left to fold it, since one broken into lines cannot be pasted.
            line.no_wrap, line.overflow = True, "ignore"
        yield line
        label = ""


def picture(watch: RunFollower, screen: Console | None = None) -> RenderableType:
    """Draws a run. Given the screen that it is followed on, it leaves out the agents that do not fit."""
    state = watch.state
    result = result_of(state, str(watch.folder.report), watch.live)
    head, foot = Group(*_head(state, result)), Group(*_foot(state, result, following=bool(screen)))
    room = max(3, screen.height - _TOTALS - len(screen.render_lines(Group(head, foot)))) if screen else None
    return Group(head, draw(state, watch.live, room), foot)


def show_run(watch: RunFollower, follow: bool) -> None:
    screen = console()
    if follow and watch.active and screen.is_terminal and not screen.is_dumb_terminal:
        with Live(console=screen, auto_refresh=False, transient=True) as live:
            while watch.refresh().active:
                live.update(picture(watch, screen), refresh=True)
                time.sleep(_PAUSE)
    screen.print(picture(watch), crop=False)
