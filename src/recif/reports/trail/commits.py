"""Divides a journal into the commits of the audit branch: one for each session, and one for each stop.

A session's commit waits for what comes of it, such as a verdict, so that the two are read together.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from recif.core import events as e
from recif.core.brief import lineage
from recif.core.formats.replies import last_json_object, without_memory_events
from recif.core.formats.text import headline
from recif.core.translation import in_language, number, term, tr, tr_count
from recif.reports.state import RunState
from recif.reports.trail.pages import Pages, decisions_in, session_facts


@dataclass(frozen=True)
class Commit:
    at: float
    message: str
    files: dict[str, str]
    """Those that changed since the commit before."""


@dataclass
class _Draft:
    """A commit that is not made yet."""

    ended: e.SessionEnded | e.RunEnded
    before: list[e.Event]
    """What was decided earlier, and came of no session."""
    after: list[e.Event] = field(default_factory=list)


def _lowest_mark(review: dict[str, object]) -> object:
    rubric = review.get("rubric")
    marks = (
        [each.get("score") for each in rubric if isinstance(each, dict)] if isinstance(rubric, list) else []
    )
    scores = [each for each in (review["score"], *marks) if isinstance(each, int | float)]
    return min(scores, default=review["score"])


def _gist(ended: e.SessionEnded, after: list[e.Event]) -> str:
    """Says what a session came to. A lone reviewer's score is the one that Récif acted on."""
    result, on_a_panel = ended.result, "." in ended.session
    if result.ending != "done":
        return term(result.ending)
    scores = [each.score for each in after if isinstance(each, e.Judged) and each.score is not None]
    if scores and not on_a_panel:
        return tr("score {score}", score=number(scores[0], "g"))
    answer = last_json_object(result.reply) if result.reply.lstrip().startswith(("{", "```")) else None
    if not answer:
        return headline(without_memory_events(result.reply))
    said = next((answer[key] for key in ("decision", "reason", "text", "best") if answer.get(key)), "")
    return headline(tr("score {score}", score=_lowest_mark(answer)) if "score" in answer else str(said))


def _section(title: str, events: list[e.Event]) -> str:
    lines = [line for event in events for line in decisions_in(event)]
    return "\n".join([title, *lines]) if lines else ""


def _follows_a_session(event: e.Event) -> bool:
    """A person's word comes at any time, and what is recalled is for the session that is about to start."""
    return not (isinstance(event, e.Told) or (isinstance(event, e.Noted) and event.kind == "recall"))


class Trail:
    def __init__(self, started: e.RunStarted, report: Callable[[RunState], str], made: int = 0) -> None:
        """`made` is how many of its commits are on the branch already."""
        self._state, self._report, self._to_skip = RunState([started]), report, made
        self._pages = Pages(self._state)
        self._language = self._state.language or "en"  # Never the terminal's, which a resume may change.
        self._loose: list[e.Event] = []
        """What came of no session. It goes with the next one to start, or with the next stop."""
        self._running: dict[tuple[str, str], list[e.Event]] = {}
        self._drafts: dict[str, _Draft] = {}
        """By agent, in the order in which their sessions ended."""

    def add(self, event: e.Event) -> list[Commit]:
        """Takes the next record, and returns the commits that it completes."""
        with in_language(self._language):
            commits = [self._commit(self._drafts.pop(path)) for path in self._moved_on(event)]
            self._state.apply(event)
            self._pages.add(event)
            commits += map(self._commit, self._take(event))
        return [commit for commit in commits if commit]

    def _moved_on(self, event: e.Event) -> list[str]:
        """Lists the agents whose last session, as this record shows, has had all its results."""
        match event:
            case e.RunEnded():
                return list(self._drafts)
            case e.SessionStarted() | e.AgentStarted():
                return [path for path in self._drafts if path in lineage(event.agent)]
            case e.SessionEnded() if event.agent in self._drafts:
                return [event.agent]
        return []

    def _take(self, event: e.Event) -> Iterator[_Draft]:
        """Puts a record in its draft, and yields the draft if that completes it."""
        match event:
            case e.SessionStarted():
                self._running.setdefault((event.agent, event.session), []).extend(self._loose)
                self._loose = []
            case e.SessionEnded():
                self._drafts[event.agent] = _Draft(event, self._running.pop((event.agent, event.session), []))
            case e.RunEnded():
                unplaced = [each for events in self._running.values() for each in events]
                yield _Draft(event, [*unplaced, *self._loose, event])
                self._running, self._loose = {}, []
            case _ if event.agent in self._drafts and _follows_a_session(event):
                self._drafts[event.agent].after.append(event)
                if isinstance(event, e.AgentEnded):
                    yield self._drafts.pop(event.agent)
            case _:
                self._loose.append(event)

    def _commit(self, draft: _Draft) -> Commit | None:
        if self._to_skip:
            self._to_skip -= 1
            return None
        files = self._pages.changed()
        if isinstance(draft.ended, e.RunEnded):
            files["final.md"] = self._report(self._state)
        return Commit(self._state.updated, self._message(draft), files)

    def _message(self, draft: _Draft) -> str:
        ended, state = draft.ended, self._state
        if isinstance(ended, e.SessionEnded):
            gist = _gist(ended, draft.after)
            subject = tr("{name}: {text}", name=ended.session, text=gist) if gist else ended.session
            if any(isinstance(each, e.Rejected) for each in draft.after):
                subject += " " + tr("(sent back)")
            with in_language("en"):  # Git reads these as trailers, and scripts read them through git.
                facts = session_facts(state, ended)
        else:
            subject = tr_count(
                "Run {status} after {n} session",
                "Run {status} after {n} sessions",
                len(state.sessions),
                status=term(ended.status),
            )
            facts = {"Total-Cost": str(state.cost)}
        blocks = [
            f"[{ended.agent}] {subject}",
            _section(tr("Before this:"), draft.before),
            _section(tr("What came of it:"), draft.after),
            "\n".join(f"{name}: {value}" for name, value in facts.items()),
        ]
        return "\n\n".join(filter(None, blocks))
