"""Carries over what an agent may do, and says where a role may do more or less."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from recif.teams import headers
from recif.teams.headers import Page
from recif.teams.hosts import GEMINI_TOOLS

KEYS = {"tools", "disallowedtools", "sandbox_mode", "permissionmode", "permission", "readonly"}
_USUAL = list(dict.fromkeys(GEMINI_TOOLS.values()))
_WRITING = {"Write", "Edit", "MultiEdit", "NotebookEdit"}
_WEB = {"WebSearch", "WebFetch"}
_OTHER_NAMES = {
    "Read": "read view readfile problems changes get_errors get_changed_files",
    "Read Glob Grep": "search codebase semantic_search",
    "Glob": "glob list ls filesearch findtestfiles listdirectory file_search list_dir",
    "Grep": "grep usages searchresults textsearch search_file_content",
    "Edit Write": "edit editfiles apply_patch str_replace_editor insert_edit_into_file",
    "Edit": "patch multiedit replace_string_in_file multi_replace_string_in_file",
    "Write": "write create createfile createdirectory create_file create_directory",
    "NotebookEdit": "editnotebook",
    "Bash": "bash execute shell powershell terminal terminalcommand runcommands runinterminal "
    "run_in_terminal",
    "WebSearch WebFetch": "web",
    "WebFetch": "fetch webfetch fetch_webpage",
    "WebSearch": "websearch web_search",
    "Agent": "agent task custom-agent runsubagent",
    "TodoWrite": "todo todos todowrite",
}
"""By Claude Code's names: what Copilot, VS Code and OpenCode call the same tools."""
_EQUIVALENTS = {name: ours.split() for ours, names in _OTHER_NAMES.items() for name in names.split()}
_EQUIVALENTS |= {name: [ours] for name, ours in GEMINI_TOOLS.items()}
_TOOL_SET = re.compile(r"\A(?:read|search|edit|execute|runcommands|web|agent)/")


def _equivalents(tool: str) -> list[str]:
    """Names a tool as Claude Code does. Empty for one that only an editor or an MCP server has."""
    if re.fullmatch(r"[A-Z][a-z]+[A-Za-z]*(\(.*)?|mcp__\S+", tool, re.DOTALL):
        return [tool]
    return _EQUIVALENTS.get(_TOOL_SET.sub("", tool.lower().removesuffix("/*")), [])


def _kinds(tools: list[str]) -> set[str]:
    return {tool.partition("(")[0] for tool in tools}


def _switched_off(table: Any) -> list[str]:
    """OpenCode's tables name the exceptions. No person is there to ask, so only a plain yes allows."""
    pairs = table.items() if isinstance(table, dict) else ()
    return [str(name) for name, wanted in pairs if str(wanted).lower() not in ("true", "allow")]


def _allowed(page: Page) -> list[str] | None:
    """The tools that the agent is limited to, or None if it has them all."""
    if (given := page.fields.get("tools")) is None:
        return None
    names = headers.as_names(given)
    exceptions = isinstance(given, dict) and "*" not in _switched_off(given)
    return None if exceptions or "*" in names else names


def _denied(page: Page) -> list[str]:
    names = headers.as_names(page.fields.get("disallowedtools"))
    names += _USUAL if "*" in names else []
    names += _switched_off(page.fields.get("tools")) + _switched_off(page.fields.get("permission"))
    return [each for name in names for each in _equivalents(name)]


def _only_reads(page: Page) -> bool:
    modes = page.text("sandbox_mode"), page.text("permissionmode"), page.text("readonly").lower()
    return bool({"read-only", "plan", "true"} & set(modes))


def settings(page: Page) -> dict[str, Any]:
    """Gives the role's `tools`, `writes` and `web`: never more than the agent had."""
    allowed, denied = _allowed(page), _kinds(_denied(page))
    found: dict[str, Any] = {}
    if allowed is not None or denied:  # A role has only a list of what it may use.
        tools = _USUAL if allowed is None else [each for name in allowed for each in _equivalents(name)]
        found["tools"] = [tool for tool in dict.fromkeys(tools) if tool.partition("(")[0] not in denied]
        kinds = _kinds(found["tools"])
        found["writes"] = None if kinds & _WRITING and not denied & _WRITING else False
        found["web"] = bool(allowed and kinds & _WEB) or None
    return found | ({"writes": False} if _only_reads(page) else {})


def _losses(page: Page, role: dict[str, Any]) -> Iterator[str]:
    allowed, tools = _allowed(page), role.get("tools")
    kinds = _kinds(_USUAL if tools is None else tools)
    if lost := [name for name in allowed or () if not _equivalents(name)]:
        yield f"it loses the tools that have no equivalent here: {', '.join(lost)}"
    if served := [name for name in allowed or () if name.startswith("mcp__")]:
        yield f"these tools work only where you set up their MCP server: {', '.join(served)}"
    if allowed is None and tools is not None:
        yield f"it had every tool but a few, and now has only {', '.join(tools) or 'none'}"
    if partly := [tool for tool in _denied(page) if "(" in tool]:
        yield f"a role cannot be denied part of a tool, so it loses the whole of: {', '.join(partly)}"
    if role.get("writes") is False and not _only_reads(page) and (lost or kinds & {"Bash", *_WRITING}):
        yield "it is read-only, since it was not given the editing tools. To change that, set `writes = true`"
    if kinds & _WEB and not role.get("web"):
        yield "in `recif run` it has no web tools, unless you set `web = true`"
    for key in ("sandbox_mode", "permissionmode", "permission"):
        if isinstance(mode := page.fields.get(key), str) and mode not in ("default", "read-only", "plan"):
            yield f"its mode '{mode}' gives way to Récif's sandbox, or to each CLI's own default"


def _gains(role: dict[str, Any]) -> Iterator[str]:
    """A run limits a role by `writes` and `web`. Only a bare CLI reads its list of tools."""
    if (tools := role.get("tools")) is None:
        return
    had = {
        "read any file of the project": "Read" in tools,
        "run commands in the sandbox": "Bash" in tools,
        "create and edit any file": role["writes"] is False or {"Edit", "Write"} <= set(tools),
        "both search and fetch the web": not role["web"] or set(tools) >= _WEB,
    }
    if more := [right for right, held in had.items() if not held]:
        yield f"`recif run` does not read a list of tools, so there it may also: {'; '.join(more)}"


def changes(page: Page) -> list[str]:
    """Says each thing that the role may do and the agent could not, or the reverse."""
    role = settings(page)
    return [*_losses(page, role), *_gains(role)]
