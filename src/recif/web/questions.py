"""What a run asks of a person, and whether it can still be answered."""

from __future__ import annotations

from recif.app.backlog.store import BacklogFolder
from recif.app.monitor.follow import RunFollower
from recif.app.run.drafts import draft_of, plan_text
from recif.core import events as e
from recif.core.formats.text import digest
from recif.core.secrets.masking import Masker
from recif.web.encoding import Json


def plan_to_edit(watch: RunFollower, asked: e.Asked) -> Json | None:
    """The text of a plan in question. It is the run's draft, which someone may have changed already."""
    if not asked.plan:
        return None
    proposed, draft = plan_text(asked.plan), draft_of(watch.folder, asked)
    text = Masker().text(draft.read_text("utf-8", "replace")) if draft else proposed
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    return {"text": text, "edited": lines != proposed.splitlines()}


def backlog_of(watch: RunFollower) -> BacklogFolder | None:
    """The backlog that the run is a ticket of, if that is still kept."""
    folder = BacklogFolder(watch.folder.project, name := watch.state.charter.backlog)
    return folder if name and folder.path.exists() else None


def is_called_off(watch: RunFollower) -> bool:
    """Whether the run is over, or it or its backlog is cancelled, so that no answer may set it going."""
    ended, backlog = watch.state.ended, backlog_of(watch)
    if backlog and backlog.cancel.exists() and not watch.live:
        return True
    return watch.folder.cancel.exists() or bool(ended and ended.is_closed)


def run_seen(watch: RunFollower) -> str:
    """Changes whenever the run is resumed, which outdates a decision to resume or to cancel it."""
    return str(sum(isinstance(event, e.RunResumed) for event in watch.events))


def questions(watch: RunFollower) -> list[Json]:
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
