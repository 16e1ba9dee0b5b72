"""Prepares a role's MCP servers so that every runtime starts them the same way."""

from __future__ import annotations

import shlex
import shutil
from pathlib import Path

from recif.core.errors import PreflightError
from recif.core.session import McpServer, SessionSpec
from recif.core.system.processes import MARK
from recif.runtimes.environment import IN_SESSION, inherited


def require_program(name: str, server: McpServer) -> None:
    if not server.command or not shutil.which(server.command[0]):
        raise PreflightError(
            f"The MCP server '{name}' needs '{''.join(server.command[:1])}', which was not found.",
            f"Install it, or correct `command` in [mcp_servers.{name}].",
        )


def start_failure(name: str, scratch: Path) -> str:
    """The message for a server that did not start, with the end of its standard error."""
    log = scratch / f"mcp-{name}.log"
    said = log.read_text(errors="replace").strip()[-500:] if log.exists() else ""
    fix = f"Try the `command` of [mcp_servers.{name}] by hand, and name its variables in `pass_env`."
    return f"The MCP server '{name}' did not start. {said}".strip() + f"\n{fix}"


def has_failed(name: str, scratch: Path) -> bool:
    """Whether the server has exited with an error. Gemini CLI would go on without it, and not say so."""
    return (scratch / f"mcp-{name}.failed").exists()


def server_commands(spec: SessionSpec, scratch: Path) -> dict[str, list[str]]:
    """The command that starts each server, in the worktree and with an environment of its own.

    Left to the CLIs, a server would get the model's key from one and none of its variables from another,
    and the agent's commands would see its token.
    """
    commands = {}
    for name, server in spec.mcp_servers.items():
        require_program(name, server)
        env = inherited(server.pass_env) | server.env | {MARK: spec.mark, IN_SESSION: spec.agent}
        lines = [
            f"export {shlex.quote(f'{key}={value}')}" for key, value in env.items() if key.isidentifier()
        ]
        stem = shlex.quote(str(scratch / f"mcp-{name}"))
        start = f"cd {shlex.quote(spec.worktree)} && {shlex.join(server.command)} 2>> {stem}.log"
        lines.append(f"{start} || : > {stem}.failed")
        script = scratch / f"mcp-{name}.sh"
        script.write_text("\n".join(lines), "utf-8", "surrogateescape")
        commands[name] = ["/usr/bin/env", "-i", "/bin/sh", str(script)]
    return commands
