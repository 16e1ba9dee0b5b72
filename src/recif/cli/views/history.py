"""Shows past runs, and the metrics drawn from them, in the terminal."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime

from recif.app.monitor.history import History
from recif.cli.views.grid import Cell, Column, Grid
from recif.cli.views.output import say
from recif.cli.views.run import console
from recif.cli.views.tree import mark_of
from recif.core.formats.text import counted, dollars, duration
from recif.core.translation import language, number, shown, stored, term, tr
from recif.reports.facts import NO_TEAM
from recif.reports.metrics import Intelligence, Metrics, Rates

_NO_RUNS = stored('Start one: recif run "your goal"')
_RATES: dict[str, tuple[str, Callable[[float], str]]] = {
    "delivery_rate": ("Delivered", "{:.0%}".format),
    "first_pass_rate": ("First pass", "{:.0%}".format),
    "rework": ("Rework", "{:.2f}".format),
    "cost_per_delivery": ("$/delivery", dollars),
    "lead_seconds": ("Lead time", duration),
    "cache_share": ("Cached", "{:.0%}".format),
    "speed_up": ("Speed-up", "{:.1f}x".format),
    "review_miss_rate": ("Review misses", "{:.0%}".format),
}


def _figure(value: float | None, form: Callable[[float], str] = "{:.2f}".format) -> str:
    return "-" if value is None else form(value)


def _warn(damaged: Sequence[str]) -> None:
    for problem in damaged:
        say(f"Left out: {problem}", error=True)


def show_history(history: History, limit: int) -> None:
    columns = (
        Column(tr("Run")),
        Column(tr("Started"), spare=6),
        Column(tr("Status")),
        Column(tr("Team"), spare=4, least=10),
        Column(tr("Agents"), right=True, spare=5),
        Column(tr("Time"), right=True, spare=3),
        Column(tr("Cost"), right=True, spare=1),
        Column(tr("Goal"), spare=2, least=16),
    )
    moment = "%Y-%m-%d %H:%M" if language() else "%b %d %H:%M"
    rows: list[list[Cell]] = [
        [
            run.run,
            (format(datetime.fromtimestamp(run.began), moment), "dim"),
            (term(run.status), mark_of(run.status)[1]),
            "-" if run.team == NO_TEAM else run.team,
            number(run.agents),
            shown(duration(round(run.seconds))),
            shown(run.cost),
            run.goal,
        ]
        for run in history.runs[:limit]
    ]
    nothing = tr("There is no run yet.") + " " + shown(_NO_RUNS)
    console().print(Grid(columns, rows) if rows else nothing, crop=False)
    if (total := len(history.runs)) > limit:
        command = f"recif monitor history --limit {total}"
        say(
            "\n"
            + tr(
                "The latest {limit:,} of {total:,}. See them all: {command}",
                limit=limit,
                total=total,
                command=command,
            )
        )
    _warn(history.damaged)


def _tables(columns: list[Column], rows: list[list[str]], room: int) -> list[Grid]:
    """As many tables as it takes to show every figure, each beginning with the names."""
    widths = [
        max(len(column.title), *(len(row[at]) for row in rows)) + 2 for at, column in enumerate(columns)
    ]
    parts = [[0]]
    for at in range(1, len(columns)):
        if len(parts[-1]) > 1 and sum(widths[each] for each in [*parts[-1], at]) - 2 > room:
            parts.append([0])
        parts[-1].append(at)
    return [Grid([columns[at] for at in part], [[row[at] for at in part] for row in rows]) for part in parts]


def _rates(title: str, unit: str, groups: list[Rates], room: int) -> list[Grid]:
    figures = [Column(name, right=True) for name in (unit, *(name for name, _ in _RATES.values()))]
    rows = [
        [
            group.name,
            f"{group.count:,}",
            *(_figure(getattr(group, key), form) for key, (_, form) in _RATES.items()),
        ]
        for group in groups
    ]
    return _tables([Column(title, least=10), *figures], rows, room) if rows else []


def _intelligence(teams: list[Intelligence], room: int) -> list[Grid]:
    titles = ("c", "Sample", "Evenness", "Role diversity", "Model diversity")
    rows = [
        [
            each.team,
            "too few runs" if each.c is None else f"{each.c:+.2f}",
            f"{counted(each.runs, 'run')}, {counted(each.kinds, 'kind')}",
            *map(_figure, (each.evenness, each.role_diversity, each.model_diversity)),
        ]
        for each in teams
    ]
    return _tables([Column("Team", least=10), *(Column(title, right=True) for title in titles)], rows, room)


def show_metrics(metrics: Metrics) -> None:
    screen = console()
    if not metrics.runs:
        say(f"No run has finished yet. {_NO_RUNS}")
        return _warn(metrics.damaged)
    left_out = f", leaving out {metrics.unsettled:,} unfinished" if metrics.unsettled else ""
    screen.print(f"{counted(metrics.runs, 'run')}{left_out}. A dash means that nothing is known.")
    for grid in (
        *_rates("Team", "Runs", metrics.by_team, screen.width),
        *_rates("Topology", "Runs", metrics.by_topology, screen.width),
        *_rates("Role", "Tasks", metrics.by_role, screen.width),
        *_rates("Model", "Tasks", metrics.by_model, screen.width),
        *_intelligence(metrics.intelligence, screen.width),
    ):
        screen.line()
        screen.print(grid)
    screen.print(f"\n{metrics.formula}", style="dim", width=min(screen.width, 100))
    return _warn(metrics.damaged)
