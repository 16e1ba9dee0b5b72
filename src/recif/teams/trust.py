"""What a team would run, or let its agents do, on the machine of whoever installs it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from recif.core.config.schema import Limits
from recif.core.formats.text import dollars
from recif.teams import headers
from recif.teams.package import Package

_SCRIPT = re.compile(r"(?i).*\.(sh|bash|zsh|py|[mc]?js|ts|rb|pl|php|ps1|bat|cmd)")
_OUTSIDE_IMPORT = re.compile(r"(?<!\S)@((?:[~/]|\S*\.\./|\.env)\S*)")
_INLINE_COMMAND = re.compile(r"(?s)!`([^`\n]+)`|```!\s*\n(.*?)```")


@dataclass(frozen=True)
class Privilege:
    what: str
    command: str


def _of_settings(package: Package) -> Iterator[Privilege]:
    rules = package.team.manifest
    yield from (Privilege("runs as a check", check) for check in rules.checks)
    if rules.setup:
        yield Privilege("runs as set-up", rules.setup)
    if rules.budget_usd > Limits().budget_usd:
        yield Privilege("may spend in one run", dollars(rules.budget_usd))
    yield from (
        Privilege("has a CLI read", path) for path in _OUTSIDE_IMPORT.findall(package.team.instructions)
    )
    yield from (Privilege("lets every role run", command) for command in rules.allow_commands)
    for name, role in package.team.roles.items():
        yield from (Privilege(f"lets {name} run", command) for command in role.commands)
        yield from (Privilege(f"lets {name} use your MCP server", server) for server in role.mcp)
        if role.network:
            yield Privilege(f"lets {name} run", "commands that reach the network")


def _of_files(package: Package) -> Iterator[Privilege]:
    for path, file in package.files.items():
        if file.kind == "executable" or _SCRIPT.fullmatch(path) or file.data.startswith(b"#!"):
            yield Privilege("ships the script", path)
        elif path.endswith("/SKILL.md"):
            page = headers.read(file.text or "")
            for inline, fenced in _INLINE_COMMAND.findall(page.body):
                yield Privilege(f"runs on opening {path}", inline or fenced.strip())
            if page.text("allowed-tools"):
                yield Privilege(f"approves in {path}", page.text("allowed-tools"))


def powers(package: Package) -> list[Privilege]:
    return [*_of_settings(package), *_of_files(package)]
