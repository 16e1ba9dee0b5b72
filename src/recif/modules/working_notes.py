"""Tells a document job's working notes from what it hands over."""

from __future__ import annotations

import re
from collections.abc import Iterator
from posixpath import basename

from recif.core.events import SessionEnded, SessionStarted
from recif.core.formats.text import slug
from recif.documents.reading import is_picture
from recif.kernel.agent import Agent
from recif.kernel.run import Run

_SET_APART = re.compile(r"(?i)(?:^|/)(?:working[-_ ])?notes(?:[-_ ]de[-_ ]travail)?(?:/|\.\w+$)")
_PREPARATORY = re.compile(r"\b(notes?|research|recherches?|draft|brouillon|outline)\b")


def _written_by(agent: Agent) -> Iterator[str]:
    run = agent.run
    starts = {each.session: each.commit for each in run.events(SessionStarted, agent.path)}
    for ended in run.events(SessionEnded, agent.path):
        if (start := starts.get(ended.session, ended.commit)) != ended.commit:
            yield from (change.path for change in run.repository.changes(start, ended.commit))


def _feeds_another(agent: Agent) -> bool:
    return any(
        each.name in sibling.brief.needs
        for each in agent.lineage()
        for sibling in (each.parent.children if each.parent else ())
    )


def _prepares(agent: Agent, path: str) -> bool:
    """Whether it wrote the file for a later task to work from. A chapter that others follow is no note."""
    researches = agent.role().belbin == "resource-investigator"
    return _feeds_another(agent) and (researches or bool(_PREPARATORY.search(slug(f"{agent.name} {path}"))))


def working_notes(run: Run, paths: list[str]) -> list[str]:
    """Picks the notes among the files of a result. There are none if that would leave no document."""
    authors: dict[str, list[Agent]] = {}
    for agent in list(run.agents.values()):
        for path in _written_by(agent):
            authors.setdefault(path, []).append(agent)

    def is_note(path: str) -> bool:
        if basename(path) in run.charter.brief.goal or is_picture(path):
            return False
        if path not in authors and path in run.charter.working_notes:
            return True
        return bool(_SET_APART.search(path)) or (
            path in authors and all(_prepares(agent, path) for agent in authors[path])
        )

    notes = list(filter(is_note, paths))
    return notes if any(path not in notes and not is_picture(path) for path in paths) else []
