"""Judges a tool call of Claude Code, Codex or Gemini CLI."""

from __future__ import annotations

import os
import re
import shlex
from typing import Any

from recif.core.session import Denial, Permissions
from recif.runtimes.guard.scope import write_refusal

ANSWER = "StructuredOutput"

_SHELLS = {"Bash", "Monitor", "exec_command", "shell", "shell_command", "run_shell_command"}
_EDITORS = {"Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace"}
_WEB = {"WebFetch", "WebSearch", "web_search", "web_fetch", "google_web_search"}
_SPAWNERS = {
    *("Agent", "Task", "Workflow", "TeamCreate", "CronCreate", "RemoteTrigger"),
    *("spawn_agent", "spawn_agents_on_csv", "resume_agent"),
    *("invoke_agent", "delegate_to_agent", "codebase_investigator", "generalist", "browser_agent"),
}
_WRITE_ELSEWHERE = {"EnterWorktree", "save_memory"}
_PATCHED = re.compile(r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+?)\s*$")


def tool_refusal(
    tool: str, arguments: dict[str, Any], folder: str, permissions: Permissions, worktree: str
) -> Denial | None:
    """Why the call, made from `folder`, may not go ahead. An unknown tool is left to the CLI."""
    if tool in _SPAWNERS:
        return Denial(tool, "An agent cannot start another agent. Do the work yourself.")
    if tool in _WRITE_ELSEWHERE:
        return Denial(tool, "It writes outside the worktree.")
    if tool in _WEB and not permissions.web:
        return Denial(tool, "This role has no web access.", "[roles.NAME] web = true")
    if tool.startswith("mcp_") and not (
        permissions.writes or _is_served_by(tool, ["recif", *permissions.mcp])
    ):
        return write_refusal(f"through {tool}", permissions, worktree)
    folder = os.path.join(folder, arguments.get("workdir") or arguments.get("dir_path") or "")
    for path in _files_written(tool, arguments):
        if denial := write_refusal(os.path.join(folder, os.path.expanduser(path)), permissions, worktree):
            return denial
    if tool in _SHELLS:
        from recif.runtimes.guard.commands import refusal

        allowed = permissions.for_commands
        return refusal(_command(arguments), allowed, worktree, folder=folder, private_temp=False)
    return None


def _is_served_by(tool: str, servers: list[str]) -> bool:
    """Whether it is a tool of one of these MCP servers. Codex turns the dashes of a name into underscores."""
    prefixes = [prefix for name in servers for prefix in (f"mcp__{name}__", f"mcp_{name}_")]
    return tool.replace("-", "_").startswith(tuple(prefix.replace("-", "_") for prefix in prefixes))


def _command(arguments: dict[str, Any]) -> str:
    command = arguments["command"] if "command" in arguments else arguments["cmd"]
    return command if isinstance(command, str) else shlex.join(command)


def _files_written(tool: str, arguments: dict[str, Any]) -> list[str]:
    if tool in _EDITORS:
        return [arguments.get("notebook_path") or arguments["file_path"]]
    if tool == "apply_patch":
        return _PATCHED.findall(_command(arguments)) or ["."]
    if tool in _SHELLS and "apply_patch" in _command(arguments):
        return _PATCHED.findall(_command(arguments))
    return []
