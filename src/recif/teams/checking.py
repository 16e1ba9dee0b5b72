"""Says what is wrong with a team, before a run or a CLI trips on it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recif.core.errors import suggestion
from recif.core.formats.text import slug
from recif.teams import adapters, headers
from recif.teams.folder import MANIFEST, NAME, Team
from recif.teams.skills import strict_skill
from recif.teams.tree import File

_CODEX_READS = 32 * 1024
_RELEASE = re.compile(r"\d+\.\d+\.\d+([-+][\w.+-]+)?")


@dataclass(frozen=True)
class Problem:
    path: str
    problem: str
    fix: str
    level: Literal["error", "warning"] = "error"


def _names(team: Team) -> Iterator[Problem]:
    named = [(MANIFEST, team.name)]
    named += [(f"agents/{name}.md", name) for name in team.roles]
    named += [(f"skills/{skill.name}", skill.name) for skill in team.skills]
    for path, name in named:
        if not NAME.fullmatch(name):
            yield Problem(path, f"The CLIs refuse the name '{name}'.", f"Call it '{slug(name) or 'team'}'.")
    if not _RELEASE.fullmatch(team.manifest.release):
        yield Problem(MANIFEST, "'release' is not a version.", 'Write it like "1.0.0".', "warning")


def _references(team: Team) -> Iterator[Problem]:
    skills = [skill.name for skill in team.skills]
    for name, role in team.roles.items():
        for key, given, known in (
            ("skills", role.skills, skills),
            ("hands_to", role.hands_to, list(team.roles)),
        ):
            for missing in (each for each in given if each not in known):
                problem = f"'roles.{name}.{key}' names '{missing}', which the team does not have."
                yield Problem(MANIFEST, problem, suggestion(missing, known))


def _instructions(team: Team) -> Iterator[Problem]:
    if not (team.instructions or team.roles or team.skills):
        yield Problem("AGENTS.md", "The team has no instructions, roles or skills.", "Write some.")
    if len(team.instructions.encode()) > _CODEX_READS:
        yield Problem("AGENTS.md", "Codex reads only its first 32 KiB.", "Move some into skills.", "warning")


def _pages(folder: Path) -> Iterator[Problem]:
    """Récif reads these leniently, but a CLI that is given the folder itself does not."""
    fix = "Correct it, or share the team through `recif team install` or `publish`, which do."
    skills = [file for file in folder.glob("skills/*/*") if file.name.lower() == "skill.md"]
    for file in sorted([*folder.glob("agents/*.md"), *skills]):
        content, is_skill = File(file.read_bytes()), file.parent.parent == folder / "skills"
        page, name = headers.read(content.text or ""), file.parent.name if is_skill else file.stem
        faults = strict_skill(page, name)[1] if is_skill else list(page.repairs)
        if not content.data.startswith(b"---"):
            faults = ["it does not begin with a header in plain UTF-8"]
        elif page.text("name") != name:
            faults.append(f"its 'name' should be '{name}'")
        if not is_skill and (extra := page.fields.keys() - {"name", "description"}):
            faults.append(
                f"Récif ignores {', '.join(sorted(extra))} here, since a role's settings go in {MANIFEST}"
            )
        if faults:
            problem = f"A CLI may refuse it: {'; '.join(faults)}."
            yield Problem(file.relative_to(folder).as_posix(), problem, fix, "warning")


def source_problems(team: Team) -> list[Problem]:
    return [
        *_names(team),
        *_references(team),
        *_instructions(team),
        *(_pages(team.folder) if team.folder else ()),
    ]


def problems(team: Team, folder: Path) -> list[Problem]:
    """Finds the problems of a team's sources, then, if adapters can be made of them, of its adapters."""
    found = source_problems(team)
    if any(problem.level == "error" for problem in found):
        return found
    drifted = adapters.drift(team, folder).items()
    return found + [Problem(path, f"It {state}.", "Run `recif team sync`.") for path, state in drifted]
