"""Makes a team, or a single agent, from a description. A model writes the content, and code the files."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from recif.app.options import Options
from recif.app.project import working_folder
from recif.app.teams.share import new_folder
from recif.core.errors import InputError, PreflightError, RecifError
from recif.core.formats.text import slug
from recif.core.prompts import render
from recif.core.secrets.leaks import find_leaks, without_leaks
from recif.memory.words import is_french, terms
from recif.modules.glossary import goal_terms
from recif.teams import adapters, blueprint, catalogue
from recif.teams.blueprint import Blueprint, Content
from recif.teams.folder import Team, load, save

_THIN = 100
"""Words. The prompt asks for at least twice as many."""


@dataclass(frozen=True)
class Generated:
    team: Team
    notices: list[str]


def _vocabulary(team: Team) -> set[str]:
    roles = (" ".join([name, role.description, *role.domains]) for name, role in team.roles.items())
    return terms(" ".join([team.name, team.manifest.description, team.manifest.sector, *roles]))


def nearest_template(description: str) -> Team:
    """Finds the template nearest to a job. A word counts for less the more templates use it."""
    templates = [load(folder) for folder in sorted(catalogue.BUILT_IN.iterdir()) if folder.is_dir()]
    words, vocabularies = goal_terms(description), list(map(_vocabulary, templates))
    scores = [
        sum(1 / sum(word in each for each in vocabularies) ** 2 for word in own & words)
        for own in vocabularies
    ]
    return templates[scores.index(max(scores))]


def _cleaned(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _cleaned(value) for key, value in data.items()}
    if isinstance(data, list):
        return list(map(_cleaned, data))
    return without_leaks(data) if isinstance(data, str) else data


async def _content(description: str, single: bool, options: Options, notices: list[str]) -> Content:
    from recif.app.ask_model import ask_model

    language: blueprint.Language = "French" if is_french(description) else "English"
    standing = list(blueprint.STANDING)
    prompt = render(
        "teams/design", description=description, single=single, standing=standing, language=language
    )
    try:
        designed = await ask_model(
            "design", prompt, Blueprint, working_folder(options.get("project_dir")), options
        )
    except RecifError as error:
        if isinstance(error, InputError) and (
            options.get("runtime") or not isinstance(error, PreflightError)
        ):
            raise
        template = nearest_template(description)
        notices.append(
            f"No model wrote this: it is the nearest template, '{template.name}', "
            f"with your description filled in. {error.problem}"
        )
        return blueprint.content_from(template, description)
    if (cleaned := _cleaned(designed.model_dump())) != designed.model_dump():
        notices.append("The model wrote a secret or a machine path, which was masked.")
    if thin := [skill["name"] for skill in cleaned["skills"] if len(skill["body"].split()) < _THIN]:
        notices.append(f"These skills are too short to hold a method, so fill them out: {', '.join(thin)}.")
    notices += [
        f"The model chose a check, which every run will execute: {check}" for check in cleaned["checks"]
    ]
    return blueprint.content_of(Blueprint.model_validate(cleaned), language)


async def generate(
    description: str, folder: Path, *, single: bool, evolve: bool, refresh: bool, options: Options
) -> Generated:
    """Generates a team named after `folder`, which is written whole or not at all."""
    name, notices = slug(folder.name) or "team", list[str]()
    if not re.search(r"\w", description):
        raise InputError(
            "The description is empty.", 'Say what it should do: --from "Reviews SQL migrations"'
        )
    if find_leaks(description):
        notices.append("The description held a secret or a machine path, which was masked.")
    with new_folder(folder) as draft:
        content = await _content(without_leaks(description).strip(), single, options, notices)
        if single and len(content.workers) > 1:
            notices.append(f"Of {', '.join(content.workers)}, only the first was kept.")
        save(blueprint.assemble(name, content, single=single, evolve=evolve, refresh=refresh), draft)
        adapters.sync(draft)
    return Generated(load(folder), notices)
