"""What the dashboard shows of memory and skills. Each call opens them afresh, in its own thread."""

from __future__ import annotations

from pathlib import Path

from recif.app.memory.facade import Memory
from recif.app.memory.skills import skills_of
from recif.core.errors import RecifError
from recif.memory.skills import Candidate, Skills
from recif.web import markup
from recif.web.documents import Document

_MOST_ENTRIES = 100


def _candidate(skills: Skills, candidate: Candidate) -> Document:
    return {
        **candidate.model_dump(exclude={"trials", "decisions"}),
        "diff": skills.diff(candidate),
        "trials": [{"verdict": trial.verdict, "scores": trial.scores} for trial in candidate.trials],
        "review": candidate.last("review"),
        "obstacles": skills.obstacles(candidate),
    }


class Learning:
    def __init__(self, root: Path) -> None:
        self._root = root

    def waiting(self) -> Document:
        """Memory that cannot be opened must not hide the runs' questions."""
        try:
            memory = Memory(self._root)
            tickets = [{**vars(ticket), "replaces": memory.replaced_by(ticket)} for ticket in memory.queue()]
            skills = skills_of(memory)
            candidates = [_candidate(skills, each) for each in skills.all() if each.status == "candidate"]
        except RecifError as error:
            return {"tickets": [], "skills": [], "damaged": [str(error)]}
        as_skills = {each["id"] for each in candidates}
        tickets = [ticket for ticket in tickets if ticket["id"] not in as_skills]
        return {"tickets": tickets, "skills": candidates, "damaged": []}

    def rule_on_skill(self, candidate: str, approved: bool, text: str) -> None:
        skills = skills_of(Memory(self._root))
        if approved:
            skills.promote(candidate)
        else:
            skills.reject(candidate, text)

    def rule_on_ticket(self, ticket: str, approved: bool, text: str) -> None:
        memory = Memory(self._root)
        if approved:
            memory.approve(ticket)
        else:
            memory.reject(ticket, text)

    def search(self, query: str) -> Document:
        """With no words, the newest entries."""
        memory = Memory(self._root)
        found = memory.search(query, _MOST_ENTRIES) if query.strip() else memory.entries()[::-1]
        return {"entries": found[:_MOST_ENTRIES], "total": len(found), "damaged": memory.damage()}

    def provenance(self, entry: str) -> object:
        return Memory(self._root).why(entry)

    def soul(self) -> Document:
        return {"text": markup.tree(Memory(self._root).soul())}
