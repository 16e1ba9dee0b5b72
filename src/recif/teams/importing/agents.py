"""Turns an agent of Claude Code, Codex, Gemini CLI or Agentlas into a role."""

from __future__ import annotations

from typing import Any

from recif.core.config.roles import Role
from recif.core.formats.text import slug
from recif.teams import headers
from recif.teams.headers import Page
from recif.teams.hosts import GEMINI_TOOLS
from recif.teams.importing.draft import Draft

_WRITING = {"Write", "Edit", "MultiEdit", "NotebookEdit", "*"}
_WEB = {"WebSearch", "WebFetch"}
_EFFORTS = {
    "minimal": "low",
    "low": "low",
    "medium": "medium",
    "high": "high",
    "xhigh": "xhigh",
    "max": "xhigh",
}
_PROFILES = {"opus": "design", "haiku": "explore"}
_UNDERSTOOD = {
    "name",
    "description",
    "tools",
    "disallowedtools",
    "skills",
    "effort",
    "model_reasoning_effort",
}
_RUNS_COMMANDS = {"hooks", "mcpservers", "mcp_servers"}


def _permissions(page: Page) -> dict[str, Any]:
    """Never more than the agent had."""
    settings: dict[str, Any] = {}
    if page.fields.get("tools") is not None:
        tools = [GEMINI_TOOLS.get(tool, tool) for tool in headers.as_names(page.fields["tools"])]
        kinds = {tool.partition("(")[0].lower() for tool in tools}
        settings["tools"] = None if tools == ["*"] else list(dict.fromkeys(tools))
        settings["writes"] = None if kinds & set(map(str.lower, _WRITING)) else False
        settings["web"] = bool(kinds & set(map(str.lower, _WEB))) or None
    denied = set(headers.as_names(page.fields.get("disallowedtools")))
    if denied:  # A role has only a list of what it may use.
        usual = (
            settings.get("tools")
            if settings.get("tools") is not None
            else dict.fromkeys(GEMINI_TOOLS.values())
        )
        kinds = {tool.partition("(")[0] for tool in denied}
        settings["tools"] = [tool for tool in usual or () if tool.partition("(")[0] not in kinds]
    if page.text("sandbox_mode") == "read-only" or page.text("permissionmode") == "plan" or denied & _WRITING:
        settings["writes"] = False
    return settings


def add_role(draft: Draft, path: str, page: Page, own_name: str) -> None:
    description, permissions = page.text("description"), _permissions(page)
    if draft.is_copy(path, ("role", page.text("name") or own_name, page.body, description, str(permissions))):
        return
    name = draft.name_for(path, page.text("name"), own_name, draft.roles, "agent")
    draft.note(path, "repaired", *page.repairs)
    if not description:
        description = headers.opening(page.body) or f"The {name} agent."
        draft.note(path, "repaired", "it had no description, so its first lines describe it")
    effort = (page.text("effort") or page.text("model_reasoning_effort")).lower()
    if effort and effort not in _EFFORTS:
        draft.left_out(path, f"effort: {effort}")
    profile = next((profile for word, profile in _PROFILES.items() if word in page.text("model")), None)
    for key in sorted(page.fields.keys() - _UNDERSTOOD):
        if key in _RUNS_COMMANDS:
            draft.left_out(path, f"its {key} are never enabled: {page.text(key)}")
        elif key == "model":
            draft.left_out(path, f"model: {page.text(key)}. It runs on your '{profile or 'build'}' profile")
        elif (key, page.text(key)) != ("sandbox_mode", "read-only"):
            draft.left_out(path, f"{key}: {page.text(key)}")
    draft.roles[name] = Role(
        description=description,
        instructions=page.body,
        skills=[name for name in map(slug, headers.as_names(page.fields.get("skills"))) if name],
        effort=_EFFORTS.get(effort, ""),
        **permissions,
    ).model_copy(update={"profile": profile})
    draft.note(path, "imported", f"agents/{name}.md")
