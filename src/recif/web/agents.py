"""What the pages show of one agent."""

from __future__ import annotations

from collections.abc import Iterator

from recif.app.monitor.follow import RunFollower
from recif.app.monitor.transcripts import SessionLog
from recif.core import events as e
from recif.core.brief import parent_of
from recif.core.errors import GitError, InputError, suggestion
from recif.core.prompts import clip
from recif.core.secrets.masking import Masker
from recif.documents.diff import text_patch
from recif.reports.state import SessionState
from recif.reports.trail.pages import message_of
from recif.web.attempts import attempts
from recif.web.diffs import GONE
from recif.web.documents import cost_of, still_at_work
from recif.web.encoding import Json
from recif.web.questions import questions
from recif.workspace.repository import Repository

_LONGEST_ENTRY, _MOST_ENTRIES = 40_000, 1000


def _session(watch: RunFollower, session: SessionState) -> Json:
    started, entries = session.started, SessionLog(watch, session).read()
    left_out = max(0, len(entries) - _MOST_ENTRIES)
    del entries[1 : 1 + left_out]
    return {
        "name": started.session,
        "role": started.role,
        "runtime": f"{started.runtime} {(session.result and session.result.model) or started.model}".strip(),
        "ending": session.result and session.result.ending,
        "seconds": session.result and session.result.seconds,
        "cost": cost_of([session]),
        "left_out": left_out,
        "entries": [{"kind": entry.kind, "text": clip(entry.text, _LONGEST_ENTRY)} for entry in entries],
    }


def _messages(watch: RunFollower, path: str) -> Iterator[Json]:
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


def agent(watch: RunFollower, path: str) -> Json:
    state = watch.state
    if not (found := state.agents.get(path)):
        raise InputError(f"Run {state.charter.run} has no agent '{path}'.", suggestion(path, state.agents))
    tried, at_work = attempts(watch, found), path in still_at_work(watch)
    return {
        "run": state.charter.run,
        "path": path,
        "status": found.status if at_work else state.status_of(found, watch.live),
        "at_work": at_work,
        "live": watch.live,
        "ended": bool(found.ended),
        "action": found.action if watch.live or at_work else "",
        "cost": cost_of(found.sessions.values()),
        "tokens": found.cost.usage.tokens,
        "reason": found.ended.reason if found.ended else "",
        "ref": found.ref,
        "brief": found.brief.model_dump(exclude={"plan"}),
        "children": [child.path for child in found.children],
        "sessions": [_session(watch, session) for session in found.sessions.values()],
        "questions": [each for each in questions(watch) if each["agent"] == path],
        "attempts": tried,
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


def with_patch(watch: RunFollower, path: str, repository: Repository) -> Json:
    """Adds the agent's last attempt as one patch, for scripts. The page reads it file by file."""
    last = (found := agent(watch, path))["attempts"][-1]
    try:
        return {**found, "diff": {"patch": Masker().text(text_patch(repository.git, last.old, last.new))}}
    except GitError:
        return {**found, "diff": {"patch": "", "problem": GONE}}
