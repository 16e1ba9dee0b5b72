"""Draws a run as a tree."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from contextlib import suppress

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from recif.cli.views.grid import Cell, Column, Grid, StyledText
from recif.core.brief import ROOT
from recif.core.formats.text import dollars, duration, headline, tokens
from recif.core.translation import shown, term, tr, tr_count
from recif.reports.overview import check_outcomes, retries, working_seconds
from recif.reports.state import AgentState, RunState

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_RESTING = {
    "delivered": ("✓", "green"),
    **dict.fromkeys(("pending", "skipped", "retired", "outvoted"), ("·", "dim")),
    "blocked": ("·", "red"),
    "failed": ("✗", "red"),
    **dict.fromkeys(("partial", "waiting", "exhausted", "interrupted", "cancelled"), ("!", "yellow")),
}
_GAUGE = 10
_COLUMNS = (
    Column(least=20),
    Column(spare=6, least=12),
    Column(),
    Column(right=True, spare=1),
    Column(spare=3),
    Column(spare=5),
    Column(spare=4),
    Column(spare=2, least=14),
)


def _branches(agent: AgentState, lead: str = "", indent: str = "") -> Iterator[tuple[str, AgentState]]:
    yield lead, agent
    for child in agent.children:
        last = child is agent.children[-1]
        yield from _branches(child, indent + ("└─ " if last else "├─ "), indent + ("   " if last else "│  "))


def mark_of(status: str) -> StyledText:
    return _RESTING.get(status) or (_SPINNER[int(time.time() * 8) % len(_SPINNER)], "cyan")


def _checks(outcomes: list[bool | None]) -> Cell:
    if all(outcome is None for outcome in outcomes):
        return ""
    said = tr("checks {passed}/{all}", passed=outcomes.count(True), all=len(outcomes))
    return said, "red" if False in outcomes else "dim"


def _row(state: RunState, live: bool, lead: str, agent: AgentState, checks: list[bool | None]) -> list[Cell]:
    status, cost, again = state.status_of(agent, live), agent.cost, retries(agent)
    symbol, colour = mark_of(status)
    detail = shown(agent.ended.reason[:1600]) if agent.ended else shown(agent.action) if live else ""
    return [
        [(lead, "dim"), (f"{symbol} ", colour), (agent.path.rpartition("/")[2], "")],
        (agent.brief.role, "dim"),
        (term(status), colour),
        shown(cost) if cost.usage.cost_usd else "",
        _checks(checks),
        ("" if agent.score is None else tr("review {score:g}/10", score=agent.score), "dim"),
        (tr_count("{n} retry", "{n} retries", again) if again else "", "yellow"),
        (headline(detail, 200), "dim"),
    ]


def _spend(state: RunState) -> tuple[float, list[str]]:
    """The share of the budget that is used, and that in words. With no price, tokens are what is limited."""
    cost, limits = state.cost, state.limits
    usd, used = cost.usage.cost_usd, cost.usage.tokens
    if usd is None and not cost.complete:
        words = [tr("{used:,} of {limit:,} tokens", used=used, limit=limits.max_tokens), tr("cost unknown")]
        return used / limits.max_tokens, words
    words = [
        tr("{cost} of {budget}", cost=shown(cost), budget=shown(dollars(limits.budget_usd))),
        shown(tokens(used)),
    ]
    return (usd or 0) / limits.budget_usd, words


def _totals(state: RunState, live: bool, hidden: int) -> Text:
    share, spend = _spend(state)
    filled = min(_GAUGE, math.ceil(_GAUGE * share))
    totals = [
        *spend,
        shown(duration(round(working_seconds(state, live, time.time())))),
        term(state.phase),
        *([tr_count("{n} more agent", "{n} more agents", hidden)] if hidden else []),
    ]
    gauge = ("━" * filled, "yellow" if filled == _GAUGE else "cyan"), ("─" * (_GAUGE - filled), "dim")
    return Text.assemble(*gauge, (f" {' · '.join(totals)}", "dim"))


def draw(state: RunState, live: bool, height: int | None = None, roles: bool = True) -> RenderableType:
    rows = list(_branches(state.root))
    hidden = 0
    if height and len(rows) > height:  # Keep in view those that wait for a person, then those at work.
        asking = {ROOT, *(asked.agent for asked in state.questions.values())}
        by_interest = sorted(
            (agent for _, agent in rows),
            key=lambda agent: (agent.path not in asking, bool(agent.ended) or agent.status == "pending"),
        )
        kept = {agent.path for agent in by_interest[:height]}
        rows, hidden = [row for row in rows if row[1].path in kept], len(rows) - height
    checks = check_outcomes(state)
    cells = [_row(state, live, lead, agent, checks[agent.path]) for lead, agent in rows]
    return Group(
        Grid(_COLUMNS, cells if roles else [[name, "", *rest] for name, _, *rest in cells]),
        _totals(state, live, hidden),
    )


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

    def _draw(self, height: int) -> RenderableType:
        roles = {agent.brief.role for agent in self._state.agents.values()}
        return draw(self._state, True, height, roles=len(roles) > 1)

    def _refresh(self) -> None:
        import asyncio

        with suppress(OSError):
            self._live.update(self._draw(max(3, self._live.console.height - 3)), refresh=True)
        self._timer = asyncio.get_running_loop().call_later(0.125, self._refresh)

    def print(self, line: str) -> None:
        self._live.console.print(Text(line))

    def close(self) -> None:
        self._timer.cancel()
        with suppress(OSError):
            self._live.update(self._draw(200))
            self._live.stop()
