"""Skills and roles that agents propose: candidates until they earn their place, and reversible after."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal

from recif.core.errors import InputError
from recif.core.formats import frontmatter
from recif.core.formats.text import digest, headline, slug
from recif.core.model import Record
from recif.core.system.files import read_text, write_atomic
from recif.memory.ledger import Ledgers
from recif.memory.reader import one_of
from recif.memory.records import CHANGES, FORMAT, PERSON, Action, Decision, Ticket, now
from recif.memory.writer import MemoryWriter

TRIALS = "skill-trials.jsonl"

CandidateStatus = Literal["candidate", "promoted", "rolled back", "rejected"]
StaffOf = Callable[[str], Mapping[str, str]]
"""The role that has each duty in a team."""


class Score(Record):
    """One task, tried `tries` times each way."""

    task: str
    tries: int
    passed_without: int
    passed_with: int
    used: bool = True
    """Whether an agent was given the candidate. If none was, any difference is luck."""


class TrialRecord(Record):
    v: int = FORMAT
    time: str
    candidate: str
    incumbent: str
    """A digest of what the candidate was measured against."""
    scores: list[Score]
    attempts: list[dict[str, Any]] = []

    @property
    def verdict(self) -> Literal["gain", "regression", "no gain"]:
        changes = [score.passed_with - score.passed_without for score in self.scores if score.used]
        return "regression" if min(changes, default=0) < 0 else "gain" if any(changes) else "no gain"


class Candidate(Record):
    id: str
    kind: str
    name: str
    description: str
    text: str
    author: str
    team: str
    run: str
    status: CandidateStatus
    trials: list[TrialRecord]
    decisions: list[Decision]

    @property
    def path(self) -> str:
        return f"skills/{self.name}/SKILL.md" if self.kind == "skill" else f"agents/{self.name}.md"

    def last(self, action: Action) -> Decision | None:
        return next((decision for decision in reversed(self.decisions) if decision.action == action), None)


def promoted_in(memory_folder: Path, team: str) -> Path:
    """Where the project keeps what was promoted for a team that is only read, or for none."""
    return memory_folder / "teams" / slug(team) if team else memory_folder


def _candidate(
    ticket: Ticket, decisions: list[Decision], trials: list[TrialRecord], staff_of: StaffOf
) -> Candidate:
    name = slug(ticket.subject)
    standings: dict[str, CandidateStatus] = {
        "promote": "promoted",
        "rollback": "rolled back",
        "reject": "rejected",
    }
    return Candidate(
        id=ticket.id,
        kind=ticket.kind,
        name=staff_of(ticket.source.team).get(name, name) if ticket.kind == "role" else name,
        description=ticket.data.get("description") or headline(ticket.text, 200),
        text=ticket.text,
        author=str(ticket.source),
        team=ticket.source.team,
        run=ticket.source.run,
        status=next(
            (standings[each.action] for each in reversed(decisions) if each.action in standings), "candidate"
        ),
        trials=sorted(
            (trial for trial in trials if trial.candidate == ticket.id), key=lambda trial: trial.time
        ),
        decisions=decisions,
    )


def _text_of(path: Path) -> str | None:
    return read_text(path) if path.is_file() else None


class Skills:
    def __init__(
        self,
        memory: MemoryWriter,
        built_in: Mapping[str, Path] | None = None,
        staff_of: StaffOf = lambda _: {},
    ) -> None:
        """`built_in` gives the folders of teams that are only read. Their changes stay with the project."""
        self.memory, self._store, self._built_in = memory, memory.store, built_in or {}
        self._staff_of = staff_of
        self.trial_ledger = Ledgers(
            self._store.folder / TRIALS, self._store.local, TrialRecord.model_validate
        )

    def all(self) -> list[Candidate]:
        decisions, trials = self._store.decisions(), self.trial_ledger.records()
        admitted = {decision.ticket for decision in decisions if decision.rule == "candidate"}
        return [
            _candidate(
                ticket, [each for each in decisions if each.ticket == ticket.id], trials, self._staff_of
            )
            for ticket in self._store.tickets()
            if ticket.kind in CHANGES and ticket.id in admitted
        ]

    def find(self, name_or_id: str) -> Candidate:
        """Finds a candidate by id or by name. A name stands for its newest candidate."""
        every = {candidate.id: candidate for candidate in self.all()}
        if named := [candidate for candidate in every.values() if candidate.name == name_or_id]:
            return named[-1]
        return every[one_of(name_or_id, list(every), "proposed skill or role", "recif skill list")]

    def file_of(self, candidate: Candidate) -> Path:
        folder = self.memory.teams.get(candidate.team) or promoted_in(self._store.folder, candidate.team)
        return folder / candidate.path

    def incumbent(self, candidate: Candidate) -> str:
        """The text that it would replace."""
        original = self._built_in.get(candidate.team)
        return _text_of(self.file_of(candidate)) or (original and _text_of(original / candidate.path)) or ""

    def _page(self, candidate: Candidate) -> str:
        if header := frontmatter.split(self.incumbent(candidate))[0]:
            if candidate.kind == "role":
                return frontmatter.join(header, candidate.text)
            header = re.sub(r"(?m)^(?:name|description):.*\n(?:[ \t].*\n)*", "", header)
        page = frontmatter.write(
            {"name": candidate.name, "description": candidate.description}, candidate.text
        )
        return page.replace("\n---\n", f"\n{header}---\n", 1)

    def diff(self, candidate: Candidate) -> str:
        old, new = self.incumbent(candidate), self._page(candidate)
        if candidate.status == "promoted" and (promotion := candidate.last("promote")):
            old = promotion.data.get("previous") or ""
        paths = f"a/{candidate.path}", f"b/{candidate.path}"
        return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), *paths, lineterm=""))

    def _decide(self, candidate: Candidate, action: Action, by: str, reason: str, **data: Any) -> None:
        decision = Decision(
            time=now(), ticket=candidate.id, action=action, rule=action, reason=reason, by=by, data=data
        )
        self._store.record([decision])

    def record_trial(self, trial: TrialRecord) -> None:
        with self._store.writing():
            self.trial_ledger.append([trial], self._store.holds_back)

    def record_review(self, candidate: Candidate, by: str, passed: bool, reason: str) -> None:
        if by == PERSON:
            self.memory.require_person()
        if by == candidate.author:
            raise InputError(
                "No one may review their own skill.",
                f"Have the curator do it: recif skill review {candidate.id}",
            )
        with self._store.writing():
            self._decide(candidate, "review", by, reason, passed=passed)

    def obstacles(self, candidate: Candidate) -> list[str]:
        """What stands between it and promotion, beside approval. Each ends with what to do."""
        if candidate.status != "candidate":
            return [f"It is {candidate.status}, not a candidate."]
        found, review = [], candidate.last("review")
        trials = [trial for trial in candidate.trials if trial.incumbent == digest(self.incumbent(candidate))]
        verdicts = {trial.verdict for trial in trials}
        if not trials:
            why = (
                "What it replaces has changed since its trial" if candidate.trials else "It has had no trial"
            )
            found.append(f"{why}: recif skill trial {candidate.id}")
        elif "regression" in verdicts:  # Trying until it is lucky must not help.
            found.append(f"A trial showed a regression: recif skill reject {candidate.id}")
        elif "gain" not in verdicts:
            found.append(
                f"No trial showed a gain. Try other tasks: recif skill trial {candidate.id} --tasks FILE"
            )
        if review is None:
            found.append(f"It has had no review: recif skill review {candidate.id}")
        elif not review.data.get("passed"):
            found.append(f"Its review was against it: {review.reason}")
        return found

    def promote(self, name_or_id: str, by: str = PERSON) -> Candidate:
        self.memory.require_person()
        with self._store.writing():
            candidate = self.find(name_or_id)
            if obstacles := self.obstacles(candidate):
                raise InputError(
                    f"The {candidate.kind} {candidate.name} cannot be promoted.", "\n".join(obstacles)
                )
            file, page = self.file_of(candidate), self._page(candidate)
            # The decision holds what is replaced, so it is on disk before that is gone.
            reason = "It gained in its trial with no regression, and passed its review."
            self._decide(candidate, "promote", by, reason, previous=_text_of(file), written=digest(page))
            file.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(file, page, durable=True)
        return self.find(candidate.id)

    def rollback(self, name_or_id: str) -> Candidate:
        self.memory.require_person()
        with self._store.writing():
            promoted = [each for each in self.all() if each.name == name_or_id and each.status == "promoted"]
            candidate = promoted[-1] if promoted else self.find(name_or_id)
            if candidate.status != "promoted" or not (promotion := candidate.last("promote")):
                raise InputError(
                    f"The {candidate.kind} {candidate.name} is not promoted.", "See: recif skill list"
                )
            file, previous = self.file_of(candidate), promotion.data["previous"]
            current = _text_of(file)
            if current not in (None, previous) and digest(current) != promotion.data["written"]:
                fix = "Roll back any later promotion first, or undo the edit. Nothing was changed."
                raise InputError(f"{file} has changed since it was promoted.", fix)
            if previous is None:
                file.unlink(missing_ok=True)
            else:
                write_atomic(file, previous, durable=True)
            self._decide(candidate, "rollback", PERSON, "A person rolled it back.")
        return self.find(candidate.id)

    def reject(self, name_or_id: str, reason: str = "") -> Candidate:
        self.memory.require_person()
        if (candidate := self.find(name_or_id)).status == "promoted":
            raise InputError(
                f"The {candidate.kind} {candidate.name} is in use.",
                f"Undo that: recif skill rollback {candidate.id}",
            )
        with self.memory.curating() as curator:
            curator.reject(self.memory.ticket(candidate.id), reason)
        return self.find(candidate.id)
