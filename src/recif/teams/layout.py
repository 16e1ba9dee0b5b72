"""Where each file of an installed team goes, in a project or for the user."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from recif.teams import adapters, headers
from recif.teams.blocks import outside_blocks
from recif.teams.hosts import CLAUDE, CODEX, Host, agents_of
from recif.teams.package import Package
from recif.teams.placement import Wanted
from recif.teams.tree import File, Files

_IMPORTS_AGENTS = re.compile(r"(?m)^@(\./)?AGENTS\.md\s*$")


@dataclass(frozen=True)
class Site:
    project: Path | None
    """None stands for the user's own folders."""

    def folder(self, host: Host) -> Path:
        return self.project / f".{host.name}" if self.project else host.home

    def skills(self, host: Host) -> Path:
        return self.project / host.skills if self.project else host.user_skills

    def instructions(self, host: Host) -> Path:
        usual = (self.project or host.home) / host.instructions
        override = usual.with_name("AGENTS.override.md")
        return override if host is CODEX and override.exists() else usual


def _blocks(site: Site, hosts: Sequence[Host], text: str) -> dict[Path, str]:
    """Each CLI gets the text once, even where one file imports another or is a link to it."""
    shared = site.project / "AGENTS.md" if site.project else None
    blocks: dict[Path, str] = {}
    for host in hosts:
        file = site.instructions(host)
        own = outside_blocks((File(file.read_bytes()).text or "") if file.is_file() else "")
        if shared and (_IMPORTS_AGENTS.search(own) or os.path.realpath(file) == os.path.realpath(shared)):
            blocks[shared] = text
        elif shared and host is CLAUDE and not own:  # A CLAUDE.md would otherwise hide the user's AGENTS.md.
            blocks |= {shared: text, file: "@AGENTS.md"}
        else:
            blocks[file] = text
    return {file: blocks[file] for file in {os.path.realpath(file): file for file in blocks}.values()}


def wanted(package: Package, site: Site, hosts: Sequence[Host], owns: Callable[[Path], bool]) -> Wanted:
    """The files to install. Agents carry the team's name, as does a skill whose own name is taken."""
    team, team_name = package.team, package.team.name
    homes = list({os.path.realpath(site.skills(host)): site.skills(host) for host in hosts}.values())

    def agent_name(role: str) -> str:
        return role if role == team_name else headers.joined(team_name, role)

    def skill_name(name: str) -> str:
        def clashes(called: str) -> bool:
            return any(
                os.path.lexists(home / called) and not owns(home / called / "SKILL.md") for home in homes
            )

        longer = headers.joined(team_name, name)
        return longer if clashes(name) or any(owns(home / longer / "SKILL.md") for home in homes) else name

    called = {skill.name: skill_name(skill.name) for skill in team.skills}
    skills: dict[str, Files] = {called[name]: package.skill(name, called[name]) for name in called}
    curator = adapters.curator_name(team)
    skills[curator] = package.skill(curator, curator)
    files = {
        home / name / path: file for home in homes for name in skills for path, file in skills[name].items()
    }
    for agent in agents_of(team, agent_name, lambda name: called.get(name, name)):
        files |= {
            site.folder(host) / host.agent_file(agent): File.of(host.agent_text(agent)) for host in hosts
        }
    text = f"{team.instructions}\n\n{adapters.guide(team, agent_name)}"
    if not site.project:
        scope = f"What follows is the {team_name} team. It applies only to its kind of work"
        text = f"{scope}: {adapters.description_of(team)}\n\n{text}"
    return Wanted(files, _blocks(site, hosts, text))
