"""What a model says of a new team, and the team that code builds around it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from recif.core.brief import Skill
from recif.core.config.roles import DUTIES, Belbin, Role
from recif.core.formats import frontmatter
from recif.core.formats.text import headline, slug
from recif.core.model import AnyCase, Document, Text, Texts
from recif.core.prompts import render
from recif.teams import headers
from recif.teams.folder import Team

COORDINATOR, JUDGE, QA_GATE = "coordinator", "judge", "qa-gate"
STANDING = {
    COORDINATOR: Role(belbin="coordinator"),
    "soul-keeper": Role(belbin="teamworker", writes=False, hands_to=["memory-curator"]),
    "memory-curator": Role(belbin="monitor-evaluator", hands_to=["policy-gate"]),
    "policy-gate": Role(belbin="monitor-evaluator", hands_to=[COORDINATOR]),
    QA_GATE: Role(belbin="completer-finisher", domains=["test", "qa", "verify"], hands_to=["evidence-gate"]),
    "evidence-gate": Role(belbin="monitor-evaluator", hands_to=[JUDGE]),
    JUDGE: Role(belbin="monitor-evaluator", hands_to=["soul-keeper"]),
}
"""The roles that every generated team has."""
_ABOUT_THE_JOB = ("delivers", "sector", "rubric", "checks")
Language = Literal["English", "French"]
_PAGES = {"English": "teams", "French": "teams/fr"}
"""Where the standing roles, the gates and the memory rules are, among the prompts."""


class Worker(Document):
    name: Text
    description: Text = Field(description="When to give it a task, in a sentence.")
    instructions: Text
    belbin: Belbin = "implementer"
    domains: Texts = []
    skills: Texts = []
    hands_to: Texts = []
    web: bool = False


class Procedure(Document):
    name: Text
    description: Text
    keywords: Texts = Field([], description="Words and short phrases that call for it in a goal.")
    body: Text


class Blueprint(Document):
    description: Text = Field(description="What it is for, in a sentence.")
    delivers: Annotated[Literal["code", "documents"], AnyCase] = "code"
    instructions: str = ""
    workers: list[Worker] = Field(min_length=1, max_length=8)
    skills: list[Procedure] = Field([], max_length=12)
    rubric: Texts = []
    checks: Texts = []
    sources: Texts = []


@dataclass(frozen=True)
class Content:
    """All that is particular to one job. The first worker takes the tasks that fit no other."""

    description: str
    instructions: str
    workers: dict[str, Role]
    skills: list[Skill]
    settings: dict[str, Any]
    sources: list[str] = field(default_factory=list)
    language: Language = "English"


def _legal_names(given: Iterable[str], fallback: str, taken: Iterable[str] = ()) -> list[str]:
    names = list(taken)
    start = len(names)
    for wanted in given:
        names.append(headers.unused(slug(wanted) or fallback, names))
    return names[start:]


def _known(wanted: Iterable[str], names: Mapping[str, str]) -> list[str]:
    return list(dict.fromkeys(names[each] for each in wanted if each in names))


def content_of(blueprint: Blueprint, language: Language = "English") -> Content:
    """Fixes names, and drops references to what is not there, so that the team is always valid."""
    skill_names = _legal_names((each.name for each in blueprint.skills), "skill")
    worker_names = _legal_names((each.name for each in blueprint.workers), "worker", [*STANDING, *DUTIES])
    skills = dict(zip(skill_names, blueprint.skills, strict=True))
    workers = dict(zip(worker_names, blueprint.workers, strict=True))
    roles = {
        name: Role(
            **worker.model_dump(include={"description", "instructions", "domains"}),
            belbin="specialist"
            if worker.belbin == "monitor-evaluator"
            else worker.belbin,  # A worker writes.
            skills=_known(worker.skills, {skill.name: name for name, skill in skills.items()}),
            hands_to=_known(
                worker.hands_to, {other.name: name for name, other in workers.items() if other != worker}
            ),
            web=worker.web,
        )
        for name, worker in workers.items()
    }
    return Content(
        blueprint.description,
        blueprint.instructions,
        roles,
        [
            Skill(
                name=name,
                description=skill.description[: headers.LONGEST_DESCRIPTION],
                body=skill.body,
                keywords=skill.keywords,
            )
            for name, skill in skills.items()
        ],
        {
            key: value
            for key, value in blueprint.model_dump(include={"delivers", "rubric", "checks"}).items()
            if value
        },
        blueprint.sources,
        language,
    )


def content_from(template: Team, description: str) -> Content:
    """The template's workers and skills, for the job as the user described it."""
    staff = template.manifest.staff
    first = sorted(template.roles, key=lambda name: name != staff.get("worker"))
    names = [name for name in first if name not in {*STANDING, staff.get("planner"), staff.get("reviewer")}]
    workers = {
        name: role.model_copy(update={"hands_to": [other for other in role.hands_to if other in names]})
        for name in names
        for role in [template.roles[name]]
    }
    settings = {key: value for key, value in template.settings.items() if key in _ABOUT_THE_JOB}
    instructions = re.sub(r"\A# .*\n+", "", template.instructions)
    return Content(description, instructions, workers, template.skills, settings)


def _standing(name: str, role: Role, language: Language) -> Role:
    fields, body = frontmatter.read(render(f"{_PAGES[language]}/roles/{name}"), name)
    return role.model_copy(update={"description": fields["description"], "instructions": body})


def _alone(content: Content) -> tuple[dict[str, Role], dict[str, Any]]:
    name, role = next(iter(content.workers.items()))
    always = [skill.name for skill in content.skills if skill.name in role.skills or not skill.keywords]
    role = role.model_copy(update={"hands_to": [], "skills": always})
    return {name: role}, {"staff": {"worker": name}, "modules": {"orchestration": "solo"}}


def _organised(content: Content) -> tuple[dict[str, Role], dict[str, Any]]:
    standing = {name: _standing(name, role, content.language) for name, role in STANDING.items()}
    workers = {
        name: role.model_copy(update={"hands_to": role.hands_to or [QA_GATE]})
        for name, role in content.workers.items()
    }
    coordinator = standing.pop(COORDINATOR).model_copy(update={"hands_to": list(workers)})
    staff = {"planner": COORDINATOR, "worker": next(iter(workers)), "reviewer": JUDGE}
    return {COORDINATOR: coordinator} | workers | standing, {"staff": staff}


def assemble(name: str, content: Content, *, single: bool, evolve: bool, refresh: bool) -> Team:
    roles, shape = _alone(content) if single else _organised(content)
    memory: dict[str, Any] = {
        "approve_team": "person",
        "on_conflict": "person",
        "trials": evolve,
        "refresh": refresh,
    }
    memory |= {"sources": content.sources} if refresh and content.sources else {}
    settings = {
        "name": name,
        "description": headline(content.description, 300),
        "release": "0.1.0",
    } | content.settings
    gates = render(f"{_PAGES[content.language]}/gates").splitlines()
    settings |= {"quality": "review", "rubric": [*content.settings.get("rubric", []), *gates]}
    instructions = render(
        f"{_PAGES[content.language]}/instructions",
        name=name,
        description=content.description,
        instructions=content.instructions,
        evolve=evolve,
        refresh=refresh,
    )
    return Team(settings | shape | {"memory": memory}, instructions, roles, content.skills)
