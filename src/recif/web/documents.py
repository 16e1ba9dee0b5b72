"""What the pages show of one run, as JSON."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

from pydantic_core import to_json

from recif.app.monitor.follow import RunFollower
from recif.app.monitor.transcripts import SessionLog
from recif.app.run.drafts import draft_of, plan_text
from recif.app.run.outputs import report_of
from recif.core import events as e
from recif.core.brief import ROOT, parent_of
from recif.core.errors import GitError, InputError, suggestion
from recif.core.formats.text import headline, strip_controls
from recif.core.prompts import clip
from recif.core.secrets.masking import Masker
from recif.memory.records import digest
from recif.reports.outcome import next_commands, outcome
from recif.reports.proof import proof_line
from recif.reports.state import AgentState, Cost, SessionState
from recif.reports.trail import message_of
from recif.web import markup
from recif.workspace.repository import Repository

Document = dict[str, Any]
_LONGEST_DIFF, _LONGEST_ENTRY, _MOST_ENTRIES = 300_000, 40_000, 1000


def encode(document: object) -> str:
    """Turns a document into JSON, dropping terminal colours and reversed text for every page at once."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(item) for key, item in value.items()}
        if isinstance(value, list):
            return [cleaned(item) for item in value]
        return strip_controls(value) if isinstance(value, str) else value

    text = to_json(document).decode()
    suspect = re.search(r"\\[bfru]", text) or strip_controls(text) != text
    return json.dumps(cleaned(json.loads(text)), ensure_ascii=False) if suspect else text


def _clock(events: list[e.Event]) -> Callable[[float], float]:
    """Turns a moment into seconds of work, so that a night spent waiting does not flatten the charts."""
    moments, seconds = [event.at for event in events if event.at], [0.0]
    for last, later in pairwise(event for event in events if event.at):
        seconds.append(e.seconds_worked(seconds[-1], last.at, later))
    return lambda at: round(seconds[max(0, bisect_right(moments, at) - 1)], 3)


def plan_to_edit(watch: RunFollower, asked: e.Asked) -> Document | None:
    """The text of a plan in question. It is the run's draft, which someone may have changed already."""
    if not asked.plan:
        return None
    proposed, draft = plan_text(asked.plan), draft_of(watch.folder, asked)
    text = Masker().text(draft.read_text("utf-8", "replace")) if draft else proposed
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    return {"text": text, "edited": lines != proposed.splitlines()}


def is_called_off(watch: RunFollower) -> bool:
    """Whether the run is over, cancelled or being cancelled, so that no answer may set it going."""
    ended = watch.state.ended
    return watch.folder.cancel.exists() or bool(ended and (ended.final or ended.status == "cancelled"))


def run_seen(watch: RunFollower) -> str:
    """Changes whenever the run is resumed, which outdates a decision to resume or to cancel it."""
    return str(sum(isinstance(event, e.RunResumed) for event in watch.events))


def questions(watch: RunFollower) -> list[Document]:
    """The open questions. A decision on one gives back its `seen`."""
    state = watch.state
    return [
        {
            "run": state.charter.run,
            "goal": state.charter.brief.goal,
            "id": asked.question,
            "agent": asked.agent,
            "title": asked.title,
            "text": asked.text,  # Not as Markdown: whoever approves a command must see every character.
            "wants_text": asked.wants_text,
            "plan": (plan := plan_to_edit(watch, asked)),
            "seen": digest(asked.question, plan),
            "at": asked.at,
        }
        for asked in state.questions.values()
        if not is_called_off(watch)
    ]


def run(watch: RunFollower) -> Document:
    state, overview, clock = watch.state, watch.overview, _clock(watch.events)
    sessions = [
        {
            "agent": each.started.agent,
            "name": each.started.session,
            "step": each.started.step,
            "start": clock(each.started.at),
            "end": clock(each.ended.at) if each.ended else overview.seconds,
            "ending": each.result.ending if each.result else None,
            "cost_usd": each.usage.cost_usd,
            "tokens": each.usage.tokens,
        }
        for each in state.sessions
    ]
    return {
        **vars(overview),
        "seen": run_seen(watch),
        "limit": state.ended.limit if state.ended else "",
        "cost": str(state.cost),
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
    return report_of(repository, watch.state, watch.live)


def report(watch: RunFollower, repository: Repository) -> Document:
    return {"text": markup.tree(report_text(watch, repository))}


def graveyard(watch: RunFollower) -> Document:
    """Agents that ended without delivering, and attempts that were sent back."""
    graves: list[Document] = []
    for event in watch.events:
        if isinstance(event, e.Rejected):
            graves.append({**vars(event), "status": "sent back"})
        elif isinstance(event, e.AgentEnded) and event.status != "delivered":
            heir = event.succession
            handover = {"successor": heir.brief.path, "note": heir.note} if heir else {}
            graves.append({**event.model_dump(exclude={"succession"}), **handover})
    return {"graves": graves}


def _span(watch: RunFollower, agent: AgentState) -> tuple[str, str]:
    """The commits before and after an agent's work: as it was merged, or as it last stood."""
    state, parent = watch.state, watch.state.agents.get(parent_of(agent.path))
    base = commit = state.charter.base
    line = parent.started.base if parent and parent.started else base
    for event in watch.events:
        own = event.agent == agent.path
        match event:
            case e.Merged() if own:
                return line, event.commit
            case e.Merged() if parent_of(event.agent) == agent.path:
                commit = event.commit
            case e.Merged() if agent.path != ROOT and parent_of(event.agent) == parent_of(agent.path):
                line = event.commit
            case e.AgentStarted() if own:
                base = commit = event.base
            case e.Bounced() if own:
                base, commit = event.base, event.commit
            case e.SessionEnded() if own and event.ref:
                commit = event.commit
    return base, commit


def _diff(watch: RunFollower, repository: Repository, agent: AgentState) -> Document:
    try:
        patch = repository.diff(*_span(watch, agent))
    except GitError:
        return {"patch": "", "problem": "Its commits are no longer in the repository."}
    return {"patch": Masker().text(clip(patch, _LONGEST_DIFF))}


def _session(watch: RunFollower, session: SessionState) -> Document:
    started, entries = session.started, SessionLog(watch, session).read()
    left_out = max(0, len(entries) - _MOST_ENTRIES)
    del entries[1 : 1 + left_out]
    return {
        "name": started.session,
        "role": started.role,
        "runtime": f"{started.runtime} {(session.result and session.result.model) or started.model}".strip(),
        "ending": session.result and session.result.ending,
        "seconds": session.result and session.result.seconds,
        "cost": str(Cost.of([session])),
        "left_out": left_out,
        "entries": [{"kind": entry.kind, "text": clip(entry.text, _LONGEST_ENTRY)} for entry in entries],
    }


def _messages(watch: RunFollower, path: str) -> Iterator[Document]:
    for event in [*watch.events, *watch.posted]:
        match event:
            case e.Told() if f"{path}/".startswith(f"{event.agent}/"):
                yield {"from": e.PERSON, "to": event.agent, "kind": "instruction", "text": event.text}
            case e.Asked() if event.agent == path:
                yield {"from": path, "to": e.PERSON, "kind": "question", "text": event.title}
            case e.Answered() if event.agent == path:
                kind = "approved" if event.approved else "rejected"
                yield {"from": e.PERSON, "to": path, "kind": kind, "text": event.text}
            case _ if path in (event.agent, parent_of(event.agent), getattr(event, "to", None)):
                if (sent := message_of(event)) and path in (sent.agent, sent.to):
                    yield {"from": sent.agent, "to": sent.to, "kind": sent.kind, "text": sent.text}


def agent(watch: RunFollower, path: str, repository: Repository) -> Document:
    state = watch.state
    if not (found := state.agents.get(path)):
        raise InputError(f"Run {state.charter.run} has no agent '{path}'.", suggestion(path, state.agents))
    return {
        "run": state.charter.run,
        "path": path,
        "status": state.status_of(found, watch.live),
        "live": watch.live,
        "ended": bool(found.ended),
        "action": found.action if watch.live else "",
        "cost": str(found.cost),
        "tokens": found.cost.usage.tokens,
        "reason": found.ended.reason if found.ended else "",
        "ref": found.ref,
        "brief": found.brief.model_dump(exclude={"plan"}),
        "children": [child.path for child in found.children],
        "sessions": [_session(watch, session) for session in found.sessions.values()],
        "diff": _diff(watch, repository, found),
        "checks": [
            {**vars(ran), "before": ran.commit == state.charter.base}
            for ran in state.check_runs
            if ran.agent == path
        ],
        "verdicts": [
            each for each in found.verdicts if not each.passed or each.judge in ("review", "person")
        ],
        "messages": list(_messages(watch, path)),
    }
