"""Draws a run as a tree."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.table import Table
from rich.text import Text

from recif.core.text import counted, dollars, duration, headline
from recif.reports.state import AgentState, RunState

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_RESTING = {
    "delivered": ("✓", "green"),
    "pending": ("·", "dim"),
    "blocked": ("·", "red"),
    "failed": ("✗", "red"),
    **dict.fromkeys(("partial", "waiting", "exhausted", "interrupted", "cancelled"), ("!", "yellow")),
}


def _branches(agent: AgentState, lead: str = "", indent: str = "") -> Iterator[tuple[str, AgentState]]:
    yield lead, agent
    for child in agent.children:
        last = child is agent.children[-1]
        yield from _branches(child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "))


def _detail(agent: AgentState) -> str:
    attempt = (
        f"attempt {len(agent.rejections) + 1}"
        if agent.rejections and not (agent.ended and agent.ended.reason)
        else ""
    )
    score = "" if agent.score is None else f"review {agent.score:g}/10"
    return headline(
        " · ".join(filter(None, (attempt, score, agent.ended.reason if agent.ended else agent.action))), 200
    )


def draw(state: RunState, live: bool, height: int | None = None) -> RenderableType:
    rows = list(_branches(state.root))
    hidden = 0
    if height and len(rows) > height:  # Keep those at work in view.
        busy = sorted(rows, key=lambda row: bool(row[1].ended) or row[1].status == "pending")[:height]
        shown = {agent.path for _, agent in busy}
        rows, hidden = [row for row in rows if row[1].path in shown], len(rows) - height
    table = Table.grid(padding=(0, 2), expand=True)
    for ratio in (None, None, None, 1):
        table.add_column(no_wrap=True, overflow="ellipsis", ratio=ratio)
    for lead, agent in rows:
        status = state.status_of(agent, live)
        symbol, colour = _RESTING.get(status) or (_SPINNER[int(time.time() * 8) % len(_SPINNER)], "cyan")
        name = Text.assemble((lead, "dim"), (f"{symbol} ", colour), agent.path.rpartition("/")[2])
        cost = str(agent.cost) if agent.cost.usage.cost_usd else ""
        table.add_row(name, Text(status, colour), Text(cost), Text(_detail(agent), "dim"))
    seconds = state.seconds + (time.time() - state.updated if live and not state.ended else 0)
    spent = state.cost
    totals = [
        state.phase,
        f"{spent} of {dollars(state.limits.budget_usd)}",
        counted(spent.usage.tokens, "token"),
        duration(round(seconds)),
        *([counted(hidden, "more agent")] if hidden else []),
    ]
    return Group(table, Text(" · ".join(totals), "dim"))


class LiveTree:
    """Redraws from the event loop, so that it never sees the state half changed."""

    def __init__(self, state: RunState, to_stderr: bool) -> None:
        self._state = state
        self._live = Live(
            console=Console(stderr=to_stderr),
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()
        self._refresh()

    def _refresh(self) -> None:
        with suppress(OSError):
            self._live.update(draw(self._state, True, max(3, self._live.console.height - 3)), refresh=True)
        self._timer = asyncio.get_running_loop().call_later(0.125, self._refresh)

    def print(self, line: str) -> None:
        self._live.console.print(Text(line))

    def close(self) -> None:
        self._timer.cancel()
        with suppress(OSError):
            self._live.update(draw(self._state, True, 200))
            self._live.stop()
