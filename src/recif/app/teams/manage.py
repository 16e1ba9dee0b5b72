"""Creates, changes and removes teams, and saves a project's preferences."""

from __future__ import annotations

import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomlkit

from recif.app.project import Project, project_root, refuse_agents, working_folder
from recif.app.settings import check_flags
from recif.core.config.roles import Role
from recif.core.config.schema import Config
from recif.core.errors import InputError, NoRepositoryError
from recif.core.formats import documents
from recif.core.formats.text import slug
from recif.core.system.files import read_text, write_atomic
from recif.core.system.places import CONFIG, state_home
from recif.teams import adapters, catalogue
from recif.teams.folder import MANIFEST, Team, check_name, load, save

SECTOR_TEAMS = {
    "software": "dev-squad",
    "marketing": "marketing",
    "research": "research",
    "finance": "finance",
    "logiciel": "dev-squad",
    "recherche": "research",
}


def here() -> Path:
    return project_root(working_folder(None))


def in_repository() -> bool:
    with suppress(NoRepositoryError):
        return Project.find(working_folder(None)).has_checkout
    return False


def find_team(name: str) -> Team:
    return load(catalogue.find(name, here(), Path.cwd()))


def with_sector_team(answers: Mapping[str, Any]) -> dict[str, Any]:
    team = SECTOR_TEAMS.get(str(answers.get("sector")).strip().lower())
    return {**answers, **({"team": team} if team else {})}


def save_answers(answers: Mapping[str, Any]) -> Path:
    """Keeps whatever else the file holds, comments included."""
    refuse_agents()
    check_flags(answers)
    file = here() / CONFIG
    if file.exists():
        documents.load(Config, file)
    document = tomlkit.parse(read_text(file) if file.exists() else "version = 1\n")
    was = {key.lower(): value for key, value in document.items()}
    if (
        "sector" in answers
        and "team" in was
        and was["team"] == with_sector_team({"sector": was.get("sector")}).get("team")
    ):
        del document[next(key for key in document if key.lower() == "team")]  # It came with the old sector.
    for key, value in with_sector_team(answers).items():
        document[next((known for known in document if known.lower() == key), key)] = value
    file.parent.mkdir(exist_ok=True)
    write_atomic(file, tomlkit.dumps(document))
    return file


def name_from(text: str) -> str:
    words = slug(text)
    if not words:
        raise InputError("The team has no name.", "Give one: recif team create NAME --template dev-squad")
    return "-".join(words.split("-")[:5])


def new_team_folder(name: str, scope: catalogue.TeamScope, out: str | None = None) -> Path:
    folder = (
        Path(out).expanduser().resolve()
        if out
        else catalogue.home_of(scope, here()) / check_name(name, "team")
    )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} already exists.", f"Choose another name, or change it: recif team edit {name}"
        )
    return folder


def _role(given: str) -> tuple[str, Role]:
    name, _, belbin = (part.strip() for part in given.partition(":"))
    fields = {
        "belbin": belbin or "implementer",
        "domains": [name],
        "instructions": f"You are the team's {name}.",
    }
    return check_name(name, "role"), documents.validate(Role, fields, f"--role {given}")


def create_team(
    name: str, folder: Path, template: str | None, roles: Sequence[str], settings: Mapping[str, Any]
) -> Team:
    """Creates a team from a template, from roles given as `NAME:BELBIN`, or from both."""
    refuse_agents()
    check_flags({key: value for key, value in settings.items() if key != "description"})
    source = find_team(template or "dev-squad") if template or not roles else Team({}, f"# {name}")
    own = {key: value for key, value in source.settings.items() if key != "release"} | {
        "name": check_name(name, "team"),
        **settings,
    }
    team = replace(source, settings=own, roles=source.roles | dict(map(_role, roles)))
    if source.folder and (source.folder / "skills").is_dir():  # A skill may have scripts beside it.
        for skill in source.skills:
            shutil.copytree(source.folder / "skills" / skill.name, folder / "skills" / skill.name)
    save(team, folder)
    adapters.sync(folder)
    return load(folder)


def own_team_folder(name: str) -> Path:
    refuse_agents()
    folder = catalogue.find(name, here(), Path.cwd())
    if folder.is_relative_to(catalogue.BUILT_IN):
        raise InputError(
            f"{name} is a built-in template.",
            f"Make your own copy: recif team create my-{name} --template {name}",
        )
    return folder


class TeamEdit:
    """One file of a team, changed in a copy so that the team itself is never left broken."""

    def __init__(self, name: str, role: str | None) -> None:
        self._folder, self._copy = own_team_folder(name), Path(tempfile.mkdtemp(prefix="recif-team-"))
        self._file = f"agents/{check_name(role, 'role')}.md" if role else MANIFEST
        shutil.copytree(
            self._folder, self._copy, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git")
        )
        self.draft = self._copy / self._file
        self.draft.parent.mkdir(exist_ok=True)

    def keep(self) -> Path:
        load(self._copy)
        (file := self._folder / self._file).parent.mkdir(exist_ok=True)
        write_atomic(file, read_text(self.draft))
        adapters.sync(self._folder)
        shutil.rmtree(self._copy)
        return file


def delete_team(folder: Path) -> Path:
    """Moves a team out of the way and returns its new place: it may hold memory that is nowhere else."""
    if not (folder / MANIFEST).is_file() or Path.cwd().is_relative_to(folder):
        raise InputError(f"{folder} is not a team that can be deleted from here.", "See: recif team list")
    (bin_folder := state_home() / "deleted-teams").mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(folder, bin_folder / f"{folder.name}-{time.time_ns()}"))
