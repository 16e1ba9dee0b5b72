"""Writes a draft out as a team."""

from __future__ import annotations

import re
from pathlib import Path

from recif.core.config.roles import Role
from recif.core.errors import InputError
from recif.core.formats import documents
from recif.teams import adapters
from recif.teams.folder import MANIFEST, Manifest, Team, save
from recif.teams.importing.draft import Draft
from recif.teams.importing.purpose import delivered_by
from recif.teams.tree import write_all


def _roles(draft: Draft) -> dict[str, Role]:
    """With what a source that is already a team says of them, and no skill that the team lacks."""
    declared = documents.validate(Manifest, draft.settings, MANIFEST).roles
    roles = declared | draft.roles
    for name, role in roles.items():
        if name in declared:
            role = role.model_copy(update=declared[name].model_dump(exclude_defaults=True))
        for missing in (skill for skill in role.skills if skill not in draft.skills):
            draft.left_out(f"agents/{name}.md", f"its skill '{missing}', which the source does not hold")
        roles[name] = role.model_copy(
            update={"skills": [each for each in role.skills if each in draft.skills]}
        )
    return roles


def write(draft: Draft, source: Path, folder: Path, name: str) -> Team:
    if not (draft.roles or draft.skills or draft.instructions):
        why = "".join(f"\n  {note.path}: {note.detail}" for note in draft.notes[:10])
        raise InputError(
            f"{source} holds no agent, skill, command or instructions.{why}",
            "Give a folder with agents/, skills/, .claude/, .codex/ or .gemini/ in it.",
        )
    roles = _roles(draft)
    settings = {"description": f"Agents and skills imported as {name}."} | draft.settings | {"name": name}
    if not re.fullmatch(r"\d+\.\d+\.\d+\S*", release := str(settings.get("release", "0.1.0"))):
        draft.left_out(MANIFEST, f"the version '{release}', which is not of the form 1.0.0")
        del settings["release"]
    if "delivers" not in settings:
        members = {name: role.description for name, role in roles.items()} or draft.skills
        about = [draft.settings.get("description", ""), *map(" ".join, members.items())]
        settings["delivers"] = delivered_by(about)
    if len(roles) == 1 and (only := next(iter(roles))) and roles[only].writes is not False:
        settings.setdefault("staff", {"worker": only})
    instructions = "\n\n".join(draft.instructions) or f"# {name}\n\n{settings['description']}"
    write_all(draft.files, folder)
    team = save(Team(settings, instructions, roles), folder)
    adapters.sync(folder, team)
    return team
