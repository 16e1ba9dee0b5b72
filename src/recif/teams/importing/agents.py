"""Turns an agent of Claude Code, Codex, Gemini CLI, Copilot or Agentlas into a role."""

from __future__ import annotations

from recif.core.config.roles import Role
from recif.core.formats.text import slug
from recif.teams import headers
from recif.teams.headers import Page
from recif.teams.importing import permissions
from recif.teams.importing.draft import Draft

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
    *permissions.KEYS,
    "skills",
    "effort",
    "model_reasoning_effort",
}
_RUNS_COMMANDS = {"hooks", "mcpservers", "mcp_servers", "mcp-servers"}


def add_role(draft: Draft, path: str, page: Page, own_name: str) -> None:
    description, rights = page.text("description"), permissions.settings(page)
    if draft.is_copy(path, ("role", page.text("name") or own_name, page.body, description, str(rights))):
        return
    name = draft.name_for(path, page.text("name"), own_name, draft.roles, "agent")
    draft.note(path, "repaired", *page.repairs)
    draft.note(path, "changed", *permissions.changes(page))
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
        else:
            draft.left_out(path, f"{key}: {page.text(key)}")
    draft.roles[name] = Role(
        description=description,
        instructions=page.body,
        skills=[name for name in map(slug, headers.as_names(page.fields.get("skills"))) if name],
        effort=_EFFORTS.get(effort, ""),
        **rights,
    ).model_copy(update={"profile": profile})
    draft.note(path, "imported", f"agents/{name}.md")
