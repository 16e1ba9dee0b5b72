"""A team as a folder: team.toml, AGENTS.md, agents/NAME.md and skills/NAME/SKILL.md."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from recif.core.brief import Skill
from recif.core.config.roles import Role
from recif.core.config.schema import Rules
from recif.core.errors import InputError, suggestion
from recif.core.formats import documents, frontmatter
from recif.core.model import AnyCase, tidy_key
from recif.core.system.files import read_text, write_atomic
from recif.teams.headers import as_text

MANIFEST = "team.toml"
NAME = re.compile(r"(?=.{1,64}$)[a-z0-9]+(-[a-z0-9]+)*")
"""Of a team, a role or a skill: what all three agent CLIs accept."""


class Manifest(Rules):
    version: int = Field(1, description="The format of the team.")
    name: str = Field("", description="By default, the name of its folder.")
    description: str = Field("", description="What the team is for, in a sentence.")
    release: str = Field("0.1.0", description="The team's own version.")
    delivers: Annotated[Literal["code", "documents"], AnyCase] = Field(
        "code", description="Documents need no repository."
    )


_ABOUT_THE_TEAM = Manifest.model_fields.keys() - Rules.model_fields.keys()


@dataclass(frozen=True)
class Team:
    settings: dict[str, Any]
    """team.toml as it was written, so that only what the team sets overrides the project."""
    instructions: str = ""
    roles: dict[str, Role] = field(default_factory=dict)
    skills: list[Skill] = field(default_factory=list)
    folder: Path | None = None

    @cached_property
    def manifest(self) -> Manifest:
        return documents.validate(Manifest, self.settings, str((self.folder or Path()) / MANIFEST))

    @property
    def name(self) -> str:
        return self.manifest.name or (self.folder.name if self.folder else "")

    @property
    def rules(self) -> dict[str, Any]:
        """The team's layer of a run's configuration."""
        rules = {key: value for key, value in self.settings.items() if key not in _ABOUT_THE_TEAM}
        return rules | {
            "roles": {name: role.model_dump(exclude_defaults=True) for name, role in self.roles.items()}
        }


def check_name(name: str, kind: str) -> str:
    if not NAME.fullmatch(name):
        raise InputError(
            f"{name!r:.80} cannot name a {kind}.", "Use lower-case letters, digits and single hyphens."
        )
    return name


def _markdown(path: Path) -> tuple[str, str]:
    fields, body = frontmatter.read(read_text(path), str(path))
    return str(fields.get("description") or "").strip(), body


def _skill(path: Path) -> Skill:
    fields, body = frontmatter.read(read_text(path), str(path))
    metadata = fields.get("metadata")
    keywords = as_text(metadata.get("keywords") if isinstance(metadata, dict) else None)
    return Skill(
        name=path.parent.name,
        description=as_text(fields.get("description")),
        body=body,
        keywords=[word.strip() for word in re.split("[,;\n]", keywords) if word.strip()],
    )


def _roles(folder: Path, declared: dict[str, Role]) -> dict[str, Role]:
    """A file in agents/ is a role even if team.toml has no settings for it."""
    roles, spelt = dict(declared), {name.lower(): name for name in reversed(declared)}
    for file in sorted(folder.glob("agents/*.[mM][dD]")):
        name = spelt.get(file.stem.lower(), file.stem)
        role, (description, body) = roles.get(name, Role()), _markdown(file)
        instructions = f"{body}\n\n{role.instructions}".strip()
        roles[name] = role.model_copy(
            update={"description": description or role.description, "instructions": instructions}
        )
    return roles


def load(folder: Path) -> Team:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} is not a team: it has no {MANIFEST}.",
            f"Make one of it: recif team import {folder} --out DIR",
        )
    manifest, data = documents.load_with_data(Manifest, folder / MANIFEST)
    roles = _roles(folder, manifest.roles)
    for duty, holder in manifest.staff.items():
        if holder not in roles:
            raise InputError(
                f"{folder / MANIFEST}: 'staff.{duty}' is '{holder}', which is not a role.",
                suggestion(holder, roles),
            )
    skills = [
        _skill(file)
        for file in sorted(folder.glob("skills/*/*"))
        if file.name.lower() == "skill.md"
        and '"generated-by": "recif"' not in frontmatter.split(read_text(file))[0]
    ]
    instructions = read_text(folder / "AGENTS.md").strip() if (folder / "AGENTS.md").exists() else ""
    return Team({tidy_key(key): value for key, value in data.items()}, instructions, roles, skills, folder)


def sources(team: Team) -> dict[str, str]:
    """The text of each file that defines the team, by path."""
    import tomlkit

    roles = {
        name: role.model_dump(exclude_defaults=True, exclude={"description", "instructions"})
        for name, role in team.roles.items()
    }
    files = {
        MANIFEST: tomlkit.dumps({"version": 1} | team.settings | {"roles": roles}),
        "AGENTS.md": f"{team.instructions.strip()}\n",
    }
    for name, role in team.roles.items():
        header = {"name": check_name(name, "role"), "description": role.description or f"The team's {name}."}
        files[f"agents/{name}.md"] = frontmatter.write(header, role.instructions)
    for skill in team.skills:
        header = {"name": check_name(skill.name, "skill"), "description": skill.description}
        keywords = {"metadata": {"keywords": ", ".join(skill.keywords)}} if skill.keywords else {}
        files[f"skills/{skill.name}/SKILL.md"] = frontmatter.write({**header, **keywords}, skill.body)
    return files


def save(team: Team, folder: Path) -> Team:
    for path, text in sources(team).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        write_atomic(folder / path, text)
    return load(folder)
