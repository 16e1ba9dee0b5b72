"""Reads a run together with the rounds that added to its branch, and how that stands to the user's."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from recif.app.monitor.follow import RunFollower
from recif.app.pulls.record import PullRecord, PullState
from recif.app.run import rounds
from recif.app.run.results import Fit, fit
from recif.core.brief import Charter
from recif.core.errors import GitError
from recif.core.formats.text import digest, headline, one_line
from recif.kernel.folder import RunFolder
from recif.reports.proof import Caveat, caveats, proof_line, proof_of
from recif.reports.result import warnings
from recif.reports.state import SessionState
from recif.web.dashboard import Dashboard
from recif.web.documents import cost_of, still_at_work
from recif.web.encoding import Json


@dataclass(frozen=True)
class Position:
    """The repository as it is now, read once for all the branches on a page."""

    commit: str | None
    branch: str
    heads: dict[str, str]


@dataclass(frozen=True)
class Summary:
    """What is needed of one run, copied so that no run's lock is held while another's is taken."""

    folder: RunFolder
    charter: Charter
    status: str
    over: bool
    """Whether it needs neither an answer nor resuming."""
    asks: bool
    unattended: bool
    """Whether its agents have outlived its coordinator."""
    reason: str
    head: str
    proof: str | None
    proof_line: str
    caveats: list[Caveat]
    warnings: list[str]
    """Those that are not among the caveats."""
    sessions: list[SessionState]

    @classmethod
    def of(cls, watch: RunFollower) -> Summary:
        state, ended = watch.state, watch.state.ended
        status = state.status(watch.live)
        return cls(
            folder=watch.folder,
            charter=state.charter,
            status=status,
            over=bool(ended and ended.is_closed),
            asks=bool(state.questions),
            unattended=bool(still_at_work(watch)),
            reason=headline(one_line(ended.reason.partition("\n```")[0]), 300) if ended else "",
            head=state.head,
            proof=proof_of(state).level if status == "delivered" else None,
            proof_line=proof_line(state),
            caveats=(said := caveats(state)),
            warnings=[text for text in warnings(state) if all(text != each.text for each in said)],
            sessions=state.sessions,
        )


@dataclass(frozen=True)
class Branch:
    runs: list[Summary]
    """The oldest first."""
    result: Summary
    """The newest that delivered, or else the first."""
    tip: str
    mine: str | None
    """The commit that the user is on."""
    my_branch: str
    fit: Fit | None
    """None where there is no work, no checkout or no way to tell."""
    pull: PullState
    pushed: bool
    """Whether the pull request has all of the branch."""
    deleted: bool

    @property
    def unfinished(self) -> Summary | None:
        return None if self.runs[-1].over else self.runs[-1]

    @property
    def span(self) -> tuple[str, str]:
        return (self.fit and self.fit.since) or self.result.charter.origin, self.tip

    @property
    def seen(self) -> str:
        return digest(*self.span, self.my_branch, self.runs[-1].folder.run, self.result.status)

    @property
    def aside_mark(self) -> Path:
        """The file that says that a person has set it aside. A later round brings it back."""
        return self.runs[-1].folder.path / "set-aside"

    @property
    def is_dealt_with(self) -> bool:
        """Whether the person has taken the work, or has shown that they do not want it."""
        unwanted = self.deleted or self.result.status == "cancelled" or self.aside_mark.exists()
        taken = bool(self.fit and self.fit.applied) or self.pull.state != "open"
        return not self.unfinished and (unwanted or taken)

    @property
    def row(self) -> Json:
        result, last, link = self.result, self.runs[-1], self.pull.link
        return {
            "run": result.folder.run,
            "title": result.charter.title or headline(result.charter.brief.goal, 160),
            "status": result.status,
            "asks": last.asks,
            "unattended": last.unattended,
            "reason": result.reason,
            "proof": result.proof,
            "proof_line": result.proof_line,
            "caveats": result.caveats,
            "warnings": result.warnings,
            "unchecked_commits": self.tip != result.head and not self.unfinished,
            "set_aside": self.aside_mark.exists(),
            "dealt_with": self.is_dealt_with,
            "cost": cost_of([session for each in self.runs for session in each.sessions]),
            "fit": self.fit,
            "round": None if last is result else {"run": last.folder.run, "status": last.status},
            "pull": link and {**vars(link), "state": self.pull.state, "behind": not self.pushed},
        }


class Branches:
    def __init__(self, dashboard: Dashboard) -> None:
        self._dashboard, self._project = dashboard, dashboard.project
        self._fits: dict[str, tuple[tuple[str, str], Fit | None]] = {}
        self._is_ancestor = lru_cache(256)(self._project.repository.is_ancestor)
        self._tips: dict[tuple[str, str, str | None], str] = {}

    def _summary(self, run: str) -> Summary:
        with self._dashboard.watching(run) as watch:
            return Summary.of(watch)

    def _tip(self, charter: Charter, work: str, head: str | None) -> str:
        """Keeps the answer, since it may be a merge that would get another id each time."""
        if (key := (charter.run, work, head)) not in self._tips:
            self._tips[key] = self._project.branch(charter).result(work)
        return self._tips[key]

    def _fit(self, result: Summary, mine: str | None, tip: str) -> Fit | None:
        charter = result.charter
        if tip == charter.origin or not self._project.has_checkout:
            return None
        if not mine:
            return Fit()
        if mine == charter.origin == charter.base and tip == result.head and not charter.follows:
            return Fit(since=mine)  # Nothing has moved, as on most mornings, so git need not be asked.
        commits, found = self._fits.get(charter.run, (None, None))
        if commits != (mine, tip):
            try:
                found = fit(self._project.repository, charter, mine, tip)
            except GitError:
                found = None
            self._fits[charter.run] = (mine, tip), found
        return found

    def position(self) -> Position:
        repository = self._project.repository
        return Position(
            repository.resolve("HEAD"), repository.current_branch(), repository.refs("refs/heads")
        )

    def of(self, run: str, position: Position | None = None) -> Branch:
        first = self._summary(run)
        while first.charter.is_round:
            first = self._summary(first.charter.follows)
        runs = [first, *map(self._summary, sorted(each.run for each in rounds.every(first.folder)[1:]))]
        result = next((each for each in reversed(runs) if each.status == "delivered"), first)
        now = position or self.position()
        head = now.heads.get(f"refs/heads/{result.charter.branch}")
        tip = head if head == result.head else self._tip(result.charter, result.head, head)
        pull = PullRecord(first.folder).now if first.folder.pull.exists() else PullState()
        pushed = bool(pull.pushed) and (pull.pushed == tip or self._is_ancestor(tip, pull.pushed))
        fit = self._fit(result, now.commit, tip)
        return Branch(runs, result, tip, now.commit, now.branch, fit, pull, pushed, deleted=not head)
