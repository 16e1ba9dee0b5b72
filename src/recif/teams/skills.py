"""Brings a skill to the Agent Skills specification."""

from __future__ import annotations

from recif.core.formats import frontmatter
from recif.teams import headers
from recif.teams.headers import LONGEST_DESCRIPTION, Page

_LONGEST_COMPATIBILITY = 500
_SPECIFIED = ("name", "description", "license", "compatibility", "allowed-tools", "metadata")


def strict_skill(page: Page, name: str) -> tuple[str, list[str]]:
    """The text of SKILL.md for a skill of that name, and what had to change."""
    repairs, body, description = list(page.repairs), page.body, page.text("description")
    if not description:
        description = headers.opening(body) or f"The {name} skill."
        repairs.append("it had no description, so its first lines describe it")
    if len(description) > LONGEST_DESCRIPTION:
        body, description = f"{description}\n\n{body}", description[: LONGEST_DESCRIPTION - 1] + "…"
        repairs.append("its description was too long, so the whole of it moved to the body")
    fields: dict[str, str | dict[str, str]] = {"name": name, "description": description}
    extra = {key: value for key, value in page.fields.items() if key not in _SPECIFIED}
    if extra.pop("hooks", None):
        repairs.append(f"its hooks are not enabled: {page.text('hooks')}")
    if len(page.text("compatibility")) > _LONGEST_COMPATIBILITY:
        extra["compatibility"] = page.text("compatibility")
    fields |= {
        key: page.text(key) for key in ("license", "compatibility") if page.text(key) and key not in extra
    }
    if tools := headers.as_names(page.fields.get("allowed-tools")):
        fields["allowed-tools"] = " ".join(tools)
        if not isinstance(page.fields["allowed-tools"], str):
            repairs.append("'allowed-tools' was a list, and is now one string")
    if extra:
        repairs.append(f"moved to metadata: {', '.join(extra)}")
    given = page.fields.get("metadata") or {}
    if metadata := extra | (given if isinstance(given, dict) else {"metadata": given}):
        fields["metadata"] = {str(key): headers.as_text(value) for key, value in metadata.items()}
    return frontmatter.write(fields, body), repairs
