"""Adds to a run's team the skills and roles that the project has promoted, and a candidate on trial."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from recif.core.brief import Skill, TeamBrief
from recif.core.config.roles import Role
from recif.core.errors import InputError
from recif.core.events import Noted
from recif.core.formats import frontmatter
from recif.core.system.files import read_text
from recif.core.system.places import MEMORY
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.kernel.run import Run
from recif.memory.skills import Skills, promoted_in
from recif.modules.memory.recall import Open, warn

CANDIDATE_USED = "candidate_used"


def _promoted(run: Run, folder: Path) -> Iterator[tuple[str, Skill]]:
    files = [("skill", file.parent.name, file) for file in sorted(folder.glob("skills/*/SKILL.md"))]
    files += [("role", file.stem, file) for file in sorted(folder.glob("agents/*.md"))]
    for kind, name, file in files:
        try:
            header, body = frontmatter.read(read_text(file), str(file))
        except InputError as error:
            warn(run, error.problem)
        else:
            yield kind, Skill(name=name, description=str(header.get("description") or ""), body=body)


def _adopt(run: Run, kind: str, change: Skill) -> None:
    config, team = run.config, run.charter.team or TeamBrief(name="", folder="")
    if kind == "skill":
        skills = [*(skill for skill in team.skills if skill.name != change.name), change]
        run.charter = run.charter.model_copy(update={"team": team.model_copy(update={"skills": skills})})
        return
    name = config.holder(change.name) or change.name
    role = config.roles.get(name, Role(description=change.description))
    roles = config.roles | {name: role.model_copy(update={"instructions": change.body})}
    run.config = config.model_copy(update={"roles": roles})
    run.charter = run.charter.model_copy(update={"config": run.config})


class LearnedSkills(Module):
    """A candidate reaches agents just as it would once promoted, so a trial measures the real thing."""

    def __init__(self, open_memory: Open) -> None:
        self._open, self._on_trial = open_memory, ""

    async def on_run_start(self, run: Run) -> None:
        teams = ["", run.charter.team.name] if run.charter.team else [""]
        folders = [promoted_in(run.folder.project / MEMORY, team) for team in teams]
        changes = [change for folder in folders for change in _promoted(run, folder)]
        if on_trial := run.config.memory.candidate:
            candidate = Skills(self._open(run)).find(on_trial)
            skill = Skill(name=candidate.name, description=candidate.description, body=candidate.text)
            changes.append((candidate.kind, skill))
            self._on_trial = candidate.text.strip()
        for kind, change in changes:
            _adopt(run, kind, change)

    async def on_brief(self, agent: Agent, request: Request) -> None:
        told = [agent.role(request.role).instructions, *request.sections]
        if self._on_trial and any(self._on_trial in text for text in told):
            note = Noted(agent=agent.path, kind=CANDIDATE_USED, text="It was given the candidate on trial.")
            agent.run.journal.once(f"memory:{CANDIDATE_USED}", note)
