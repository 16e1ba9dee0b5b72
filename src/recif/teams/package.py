"""A team's files as they are handed to others: strictly written, with their adapters, and nothing private."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from recif.core.config.roles import Role
from recif.core.errors import InputError
from recif.core.system.places import OWN_FOLDER
from recif.teams import adapters, headers
from recif.teams.checking import source_problems
from recif.teams.folder import MANIFEST, Team, sources
from recif.teams.skills import strict_skill
from recif.teams.tree import File, Files, walk

_NEVER_SHARED = {
    "version control": r"\.git|\.hg|\.svn",
    "a cache or an installed dependency": r"node_modules|__pycache__|\.venv|\.\w+_cache|\.DS_Store|.*\.pyc",
    "a log": r"logs?|.*\.log(\.\d+)?",
    "a backup": r".*~",
    "a file of secrets": r"\.env(\.(?!example$|sample$|template$|dist$).*)?|\.netrc|.*\.(p12|pfx|keystore)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|\.?credentials\.json",
    "private settings or memory": rf"\{OWN_FOLDER}|.*\.local\.(md|json|toml)|agent-memory(-local)?",
}
_PATTERNS = {why: re.compile(pattern) for why, pattern in _NEVER_SHARED.items()}
_SOURCE = re.compile(r"(?i)team\.toml|AGENTS\.md|agents(/[^/]+\.md)?|skills(/[^/.]+(/skill\.md)?)?")
TICKETS = "memory/memory-tickets.jsonl"
"""What an imported team proposes. They are installed with it, and never published."""
_LEDGER = re.compile(r"memory/[^/]+\.(jsonl?|md|lock|sqlite)")


def never_shared(path: str) -> str:
    """Why a file or folder stays on its machine, or nothing."""
    folder, _, name = path.rpartition("/")
    if folder.endswith("skills") and "." not in name:  # A skill may well be called `logs`.
        return ""
    return next((why for why, pattern in _PATTERNS.items() if pattern.fullmatch(name)), "")


@dataclass
class Package:
    team: Team
    files: Files = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)

    def skill(self, name: str, called: str) -> Files:
        """The files of a skill's folder, for a skill that is to be `called` so."""
        prefix = f"skills/{name}/"
        files = {
            path.removeprefix(prefix): file for path, file in self.files.items() if path.startswith(prefix)
        }
        return files if called == name else files | {"SKILL.md": _skill(files["SKILL.md"], called)}


def _skill(file: File, name: str) -> File:
    return File.of(strict_skill(headers.read(file.text or ""), name)[0])


def _described(name: str, role: Role) -> Role:
    """As its file will have it, or the adapters would drift from the start."""
    return role if role.description else role.model_copy(update={"description": f"The team's {name}."})


def _unwanted(path: str) -> str:
    if (_LEDGER.fullmatch(path) and path != TICKETS) or path.startswith("memory/."):
        return "memory that is not an approved entry"
    return never_shared(path) or ("hidden" if path.startswith(".") else "")


def package(team: Team, folder: Path) -> Package:
    if error := next((each for each in source_problems(team) if each.level == "error"), None):
        raise InputError(f"{folder / error.path}: {error.problem}", error.fix)
    team = replace(team, roles={name: _described(name, role) for name, role in team.roles.items()})
    made, generated = Package(team), adapters.generated(team)
    for path in walk(folder, made.left_out.__setitem__, _unwanted):
        file, parts = File.at((folder / path).resolve()), PurePosixPath(path).parts
        if file is None or path in generated or adapters.is_generated(file):
            continue
        if parts[0] == "skills" and len(parts) == 3 and parts[2].lower() == "skill.md":
            made.files[f"skills/{parts[1]}/SKILL.md"] = _skill(file, parts[1])
        elif not (parts[0] == "agents" and len(parts) == 2 and path.lower().endswith(".md")):
            made.files[path] = file
    expected = {".git", *(path.partition("/")[0] for path in generated if path.startswith("."))}
    made.left_out = {path: why for path, why in made.left_out.items() if path not in expected}
    if source := next(filter(_SOURCE.fullmatch, made.left_out), None):
        raise InputError(f"{folder / source} is {made.left_out[source]}.", "Put the file itself in the team.")
    texts = sources(replace(team, settings=team.settings | {"name": team.name}, skills=[]))
    if not any(role.instructions for role in team.manifest.roles.values()):  # Then its comments can stay.
        name = "" if team.manifest.name else f'name = "{team.name}"\n'
        texts[MANIFEST] = name + (made.files[MANIFEST].text or "")
    made.files |= {path: File.of(text) for path, text in texts.items()} | generated
    return made
