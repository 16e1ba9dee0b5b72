"""Adds to a run's team the skills and roles that the project has promoted, and a candidate on trial."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from recif.core.brief import Charter, Learned, Skill, TeamBrief
from recif.core.config.roles import Role
from recif.core.errors import InputError
from recif.core.events import Noted
from recif.core.formats import frontmatter
from recif.core.system.files import read_text
from recif.core.system.places import MEMORY
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.kernel.run import Run
from recif.memory.code import RunGit
from recif.memory.skills import Skills, promoted_in
from recif.modules.memory.project import open_memory
from recif.modules.memory.recall import warn

CANDIDATE_USED = "candidate_used"


def _promoted(folder: Path) -> Iterator[tuple[str, str, Path]]:
    yield from (("skill", file.parent.name, file) for file in sorted(folder.glob("skills/*/SKILL.md")))
    yield from (("role", file.stem, file) for file in sorted(folder.glob("agents/*.md")))


def read_learned(project: Path, git: RunGit, charter: Charter) -> Learned:
    """Reads what is promoted now, for the charter to keep."""
    changes, problems = [], []
    for team in ["", charter.team.name] if charter.team else [""]:
        for kind, name, file in _promoted(promoted_in(project / MEMORY, team)):
            try:
                header, body = frontmatter.read(read_text(file), str(file))
            except InputError as error:
                problems.append(error.problem)
            else:
                description = str(header.get("description") or "")
                changes.append((kind, Skill(name=name, description=description, body=body)))
    if on_trial := charter.config.memory.candidate:
        found = Skills(open_memory(project, git, charter)).find(on_trial)
        changes.append((found.kind, Skill(name=found.name, description=found.description, body=found.text)))
    return Learned(changes=changes, problems=problems)


def with_learned(charter: Charter, learned: Learned) -> Charter:
    """Returns the charter with those skills in its team, and those roles in its configuration."""
    config, team = charter.config, charter.team
    for kind, change in learned.changes:
        if kind == "skill":
            team = team or TeamBrief(name="", folder="")
            keywords = [word for skill in team.skills if skill.name == change.name for word in skill.keywords]
            skills = [skill for skill in team.skills if skill.name != change.name]
            skills.append(change.model_copy(update={"keywords": keywords}))
            team = team.model_copy(update={"skills": skills})
        else:
            name = config.holder(change.name) or change.name
            role = config.roles.get(name, Role(description=change.description))
            roles = config.roles | {name: role.model_copy(update={"instructions": change.body})}
            config = config.model_copy(update={"roles": roles})
    return charter.model_copy(update={"config": config, "team": team, "learned": learned})


class LearnedSkills(Module):
    """Warns of a promoted skill that cannot be read, and notes when a candidate on trial is used."""

    _on_trial = ""

    async def on_run_start(self, run: Run) -> None:
        learned = run.charter.learned or Learned()
        for problem in learned.problems:
            warn(run, problem)
        if run.config.memory.candidate:
            self._on_trial = learned.changes[-1][1].body.strip()

    async def on_brief(self, agent: Agent, request: Request) -> None:
        told = [agent.role(request.role).instructions, *request.sections]
        if self._on_trial and any(self._on_trial in text for text in told):
            note = Noted(agent=agent.path, kind=CANDIDATE_USED, text="It was given the candidate on trial.")
            agent.run.record(f"memory:{CANDIDATE_USED}", note)
