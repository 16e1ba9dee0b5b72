"""What the pages show of one run."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Callable, Collection
from itertools import pairwise

from recif.app.monitor.follow import RunFollower
from recif.app.run.outputs import report_of
from recif.core import events as e
from recif.core.formats.text import headline
from recif.core.system.locks import is_locked
from recif.reports.outcome import next_commands, outcome
from recif.reports.overview import AgentOverview, working_seconds
from recif.reports.proof import proof_line
from recif.reports.state import Cost, SessionState
from recif.runtimes.folder import SessionFolder
from recif.web import markup
from recif.web.encoding import Json
from recif.web.questions import backlog_of, questions, run_seen
from recif.workspace.repository import Repository


def _clock(events: list[e.Event]) -> Callable[[float], float]:
    """Turns a moment into seconds of work, so that a night spent waiting does not flatten the charts."""
    moments, seconds = [event.at for event in events if event.at], [0.0]
    for last, later in pairwise(event for event in events if event.at):
        seconds.append(e.seconds_worked(seconds[-1], last.at, later))
    return lambda at: round(seconds[max(0, bisect_right(moments, at) - 1)], 3)


def cost_of(sessions: Collection[SessionState]) -> str:
    """Puts a cost in words. A session that has given no price, or none yet, is never said to be free."""
    cost = Cost.of(sessions)
    known = cost.usage.cost_usd or (cost.complete and all(each.ended for each in sessions))
    return str(cost) if known else "unknown"


def still_at_work(watch: RunFollower) -> set[str]:
    """The agents whose sessions have outlived the run's coordinator, and go on spending."""
    unended = [] if watch.live else [each.started for each in watch.state.sessions if not each.ended]
    return {
        each.agent
        for each in unended
        if is_locked(SessionFolder(watch.folder.session(each.agent, each.session)).supervisor_lock)
    }


def run(watch: RunFollower) -> Json:
    state, overview, clock = watch.state, watch.overview, _clock(watch.events)
    at_work = still_at_work(watch)
    seconds = working_seconds(state, True, time.time()) if at_work else overview.seconds

    def row(shown: AgentOverview) -> Json:
        agent = state.agents[shown.path]
        doing = {"status": agent.status, "action": agent.action} if shown.path in at_work else {}
        return {**vars(shown), **doing, "cost": cost_of(agent.sessions.values())}

    sessions = [
        {
            "agent": each.started.agent,
            "name": each.started.session,
            "step": each.started.step,
            "start": clock(each.started.at),
            "end": clock(each.ended.at) if each.ended else seconds,
            "ending": each.result.ending if each.result else None,
            "cost_usd": each.usage.cost_usd,
            "tokens": each.usage.tokens,
        }
        for each in state.sessions
    ]
    return {
        **vars(overview),
        "agents": [*map(row, overview.agents)],
        "seconds": seconds,
        "at_work": sorted(at_work),
        "title": state.charter.title,
        "follows": state.charter.follows,
        "backlog": (backlog := backlog_of(watch)) and backlog.run,
        "remarks": state.charter.remarks,
        "seen": run_seen(watch),
        "limit": state.ended.limit if state.ended else "",
        "cost": cost_of(state.sessions),
        "proof_line": proof_line(state),
        "outcome": "" if overview.status == "running" else outcome(overview),
        "next": next_commands(state, overview),
        "questions": questions(watch),
        "graves": len(graveyard(watch)["graves"]),
        "sessions": sessions,
        "goals": {path: headline(each.brief.goal, 160) for path, each in state.agents.items()},
    }


def report_text(watch: RunFollower, repository: Repository) -> str:
    """The final report, or for a run that has not written one, the report as it would stand."""
    if watch.state.ended and watch.folder.summary.exists() and watch.folder.report.exists():
        return watch.folder.report.read_text("utf-8", "replace")
    return report_of(repository, watch.state, watch.live or bool(still_at_work(watch)))


def report(watch: RunFollower, repository: Repository, applied: bool = False) -> Json:
    """Once the work is applied, the report's last section, which says how to apply it, is left out."""
    nodes = markup.tree(report_text(watch, repository))
    is_moot = applied and "recif apply" in str(nodes[-1])
    return {"text": nodes[:-2] if is_moot else nodes}


def graveyard(watch: RunFollower) -> Json:
    """Agents that ended without delivering, and attempts that were sent back."""
    graves: list[Json] = []
    for event in watch.events:
        if isinstance(event, e.Rejected):
            graves.append({**vars(event), "status": "sent back"})
        elif isinstance(event, e.AgentEnded) and event.status != "delivered":
            heir = event.succession
            handover = {"successor": heir.brief.path, "note": heir.note} if heir else {}
            graves.append({**event.model_dump(exclude={"succession"}), **handover})
    return {"graves": graves}
