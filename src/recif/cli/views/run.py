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
from recif.core.translation import shown, term, tr
from recif.reports.outcome import caveat_text, next_commands, outcome
from recif.reports.result import Result
from recif.reports.state import RunState

_PAUSE = 0.2
_MOST_LISTED = 5
_TOTALS = 3
"""The lines that the totals under the tree may take."""
_OUTCOMES = {"passed": ("✓ ", "green"), "failed": ("✗ ", "red")}


def console() -> Console:
    """Makes a console that cuts lines only on a terminal, never in a file or a pipe."""
    screen = Console(highlight=False, markup=False, emoji=False)
    if not screen.is_terminal:
        screen.width = max(screen.width, 400)
    return screen


def _padded(label: str) -> str:
    """Pads a label, so that the facts and the commands under them start in one column."""
    return label.ljust(max(map(len, (tr("Warning"), tr("Check"), tr("To stop")))))


def _facts(result: Result) -> Iterator[list[Cell]]:
    if result.status == "delivered":
        level, tests = term(result.proof.level), shown(listing(result.proof.shown_by, 3))
        yield [
            (_padded(tr("Proof")), "dim"),
            tr("{name}: {text}", name=level, text=tests) if tests else level,
        ]
    for caveat in [each for each in result.caveats if each.text not in result.warnings][:_MOST_LISTED]:
        yield [(tr("Caveat"), "yellow"), caveat_text(caveat)]
    failed_first = sorted(
        (check for check in result.checks if check.after), key=lambda check: str(check.after)
    )
    for check in failed_first[:_MOST_LISTED]:
        yield [(_padded(tr("Check")), "dim"), [_OUTCOMES[str(check.after)], (check.command, "")]]
    for warning in result.warnings[:_MOST_LISTED]:
        yield [(tr("Warning"), "yellow"), shown(warning)]
    if result.pr:
        yield [(tr("Pull request"), "dim"), result.pr.url]
    for asked in result.questions:
        yield [
            (_padded(tr("Waiting")), "bold yellow"),
            tr("{name}: {text}", name=asked.agent, text=shown(asked.title)),
        ]


def _head(state: RunState, result: Result) -> Iterator[Text]:
    about = " · ".join(filter(None, (result.run, headline(result.team or ""), term(result.topology))))
    yield Text(headline(state.charter.brief.goal, 200), "bold")
    yield Text.assemble((term(result.status), f"bold {mark_of(result.status)[1]}"), (f" · {about}", "dim"))
    yield Text()


def _foot(state: RunState, result: Result, following: bool) -> Iterator[RenderableType]:
    running = result.status == "running"
    asking = result.status == "waiting" and result.questions and not result.reset_at
    yield Text()
    if not (running or asking):
        yield Text(strip_controls(outcome(result)))
    yield Grid((Column(), Column(least=10)), list(_facts(result)))
    label = tr("To stop") if running else tr("Next")
    for command in next_commands(state, result):
        line = Text.assemble((f"{_padded(label)}  ", "dim"), command)
        if not following:  # The terminal is left to fold it, since one broken into lines cannot be pasted.
            line.no_wrap, line.overflow = True, "ignore"
        yield line
        label = ""


def picture(watch: RunFollower, screen: Console | None = None) -> RenderableType:
    """Draws a run. Given the screen that it is followed on, it leaves out the agents that do not fit."""
    state, result = watch.state, watch.result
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
