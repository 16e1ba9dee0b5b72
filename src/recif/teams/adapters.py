"""The generated files through which Claude Code, Codex and Gemini CLI find a team."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from recif.core.errors import InputError
from recif.core.formats import frontmatter
from recif.core.prompts import render
from recif.teams import headers
from recif.teams.folder import Team, check_name, load
from recif.teams.hosts import CLAUDE, GEMINI, GENERATED, HOSTS, agents_of
from recif.teams.tree import File, Files

PLUGIN = ".claude-plugin/plugin.json"
MARKETPLACE = ".claude-plugin/marketplace.json"
EXTENSION = "gemini-extension.json"
_NOTICE = f"<!-- {GENERATED}. Edit team.toml, AGENTS.md, agents/ or skills/, then run `recif team sync`. -->"
_MAY_HOLD_ADAPTERS = (*(f".{host.name}/agents/*" for host in HOSTS), "skills/*/SKILL.md")


def guide_name(team: Team) -> str:
    return _free(team, "team")


def curator_name(team: Team) -> str:
    return _free(team, "memory")


def _free(team: Team, ending: str) -> str:
    return headers.unused(headers.joined(team.name, ending), {skill.name for skill in team.skills})


def description_of(team: Team) -> str:
    return team.manifest.description or f"The {team.name} team."


def guide(team: Team, named: Callable[[str], str] = str) -> str:
    """What team.toml and the memory rules mean to an agent in a bare CLI."""
    return render("teams/guide", team=team, rules=team.manifest, named=named, curator=curator_name(team))


def _skills(team: Team) -> dict[str, str]:
    """The text of the two skills that every team gains, by name."""
    about = f"Work as the {team.name} team. Read this before any task that it is for: {description_of(team)}"
    keeping = (
        f"Keep the {team.name} team's memory: record Memory Events as tickets, curate them, update the "
        "project's soul. Use when work ends with something worth remembering, or when asked what is known."
    )
    pages = {
        guide_name(team): (about, f"{team.instructions}\n\n{guide(team)}"),
        curator_name(team): (keeping, render("teams/curator")),
    }
    return {
        name: frontmatter.write(
            {
                "name": name,
                "description": description[: headers.LONGEST_DESCRIPTION],
                "metadata": {"generated-by": "recif"},
            },
            f"{body}\n\n{_NOTICE}",
        )
        for name, (description, body) in pages.items()
    }


def _manifests(team: Team) -> dict[str, dict[str, Any]]:
    name, description = team.name, description_of(team)
    about = {"name": name, "version": team.manifest.release, "description": description}
    # Claude Code reads no instructions file from a plugin.
    briefing = {
        "type": "command",
        "command": f'cat "${{CLAUDE_PLUGIN_ROOT}}/skills/{guide_name(team)}/SKILL.md"',
    }
    agents = {"agents": [f"./.claude/agents/{role}.md" for role in team.roles]} if team.roles else {}
    return {
        PLUGIN: about | agents | {"hooks": {"SessionStart": [{"hooks": [briefing]}]}},
        MARKETPLACE: {
            "name": name,
            "owner": {"name": name},
            "description": description,
            "plugins": [{"name": name, "source": "./", "description": description}],
        },
        EXTENSION: about | {"contextFileName": GEMINI.instructions},
    }


def _additions(path: Path) -> dict[str, Any]:
    """A person may add an author or a licence to a manifest."""
    with suppress(ValueError):
        if isinstance(data := json.loads(((file := File.at(path)) and file.text) or ""), dict):
            return {key: value for key, value in data.items() if key != "agents"}
    return {}


def generated(team: Team) -> Files:
    check_name(team.name, "team")
    for role in team.roles:
        check_name(role, "role")
    bridge = f"{_NOTICE}\n\n@AGENTS.md\n\n{guide(team)}\n"
    texts = {CLAUDE.instructions: bridge, GEMINI.instructions: bridge}
    texts |= {f"skills/{name}/SKILL.md": text for name, text in _skills(team).items()}
    for agent in agents_of(team):
        texts |= {f".{host.name}/{host.agent_file(agent)}": host.agent_text(agent) for host in HOSTS}
    for path, fields in _manifests(team).items():
        present = _additions(team.folder / path) if team.folder else {}
        owner = {"owner": present["owner"]} if "owner" in present else {}
        texts[path] = (
            json.dumps(present | fields | owner, indent=2, ensure_ascii=False, sort_keys=True) + "\n"
        )
    links = {host.skills: File.of("../skills", "link") for host in HOSTS}
    return {path: File.of(text) for path, text in texts.items()} | links


def is_generated(file: File | None) -> bool:
    return bool(file and re.search(rf"(?m)^(<!--|#) {GENERATED}\b.* [Ee]dit ", file.text or ""))


def _differences(team: Team, folder: Path) -> Iterator[tuple[str, File | None]]:
    """Each adapter that is not as it should be, with None for one that should be gone."""
    wanted = generated(team)
    for path, file in wanted.items():
        present = File.at(folder / path)
        if not present or present.digest != file.digest:
            yield path, file
    for pattern in _MAY_HOLD_ADAPTERS:
        for found in sorted(folder.glob(pattern)):
            path = found.relative_to(folder).as_posix()
            if path not in wanted and is_generated(File.at(found)):
                yield path, None


def drift(team: Team, folder: Path) -> dict[str, str]:
    """What is wrong with each adapter that `sync` would touch."""
    return {
        path: "is left over"
        if not file
        else "has drifted"
        if os.path.lexists(folder / path)
        else "is missing"
        for path, file in _differences(team, folder)
    }


def _set_aside(path: Path) -> None:
    names = (path.with_name(f"{path.name}.~{number}~") for number in count(1))
    path.rename(next(name for name in names if not os.path.lexists(name)))


def sync(folder: Path, loaded: Team | None = None) -> list[str]:
    """Rewrites the adapters, and gives the paths that changed. A person's file in the way is set aside."""
    differences = list(_differences(loaded or load(folder), folder))
    for path, _ in differences:
        if not (folder / path).parent.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{folder / path} is behind a link that leaves the team.", "Remove the link.")
    for path, file in differences:
        target = folder / path
        if file is None:
            target.unlink()
            with suppress(OSError):
                target.parent.rmdir()
            continue
        # AGENTS.md may be a link to the very file that is about to be replaced.
        if (source := folder / "AGENTS.md").is_symlink() and source.resolve() == target.resolve():
            File(source.read_bytes()).write(source)
        rewritable = is_generated(File.at(target)) or (target.suffix == ".json" and _additions(target))
        if target.exists() and not target.is_symlink() and not rewritable:
            _set_aside(target)
        file.write(target)
    return [path for path, _ in differences]
