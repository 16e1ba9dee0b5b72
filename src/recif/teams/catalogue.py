"""Finds a team by name: in the project, among the user's, or among the templates."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recif.core.errors import InputError, suggestion
from recif.core.system.places import TEAMS, config_home
from recif.teams.folder import MANIFEST

TeamScope = Literal["project", "user", "template"]
BUILT_IN = Path(__file__).parents[1] / "templates"


@dataclass(frozen=True)
class ListedTeam:
    name: str
    scope: TeamScope
    folder: Path


def home_of(scope: TeamScope, project: Path) -> Path:
    """Where new teams of that scope go. The user's own templates stand beside their configuration."""
    return project / TEAMS if scope == "project" else config_home() / f"{scope.replace('user', 'team')}s"


def entries(project: Path) -> list[ListedTeam]:
    """Lists the teams, the nearest first, so that the first of a name is the one that is used."""
    homes: list[tuple[TeamScope, Path]] = [
        (scope, home_of(scope, project)) for scope in ("project", "user", "template")
    ]
    return [
        ListedTeam(manifest.parent.name, scope, manifest.parent)
        for scope, home in [*homes, ("template", BUILT_IN)]
        for manifest in sorted(home.glob(f"*/{MANIFEST}"))
    ]


def find(name: str, project: Path, start: Path | None = None) -> Path:
    """The folder of a team, given by name or by path."""
    known, path = entries(project), (start or project) / Path(name).expanduser()
    if found := next((entry for entry in known if entry.name.lower() == name.strip().lower()), None):
        return found.folder
    if path.is_dir() or (path.name == MANIFEST and path.is_file()):
        return path.resolve() if path.is_dir() else path.resolve().parent
    raise InputError(f"There is no team named '{name}'.", suggestion(name, {entry.name for entry in known}))
