"""A home for one session of Gemini CLI, which has no flag for settings. It borrows the user's login."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from recif.core.system.files import decode
from recif.runtimes.clis.events import read_settings
from recif.runtimes.environment import NETWORK, selected

_LEAN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "installation_id")
_LEAN_SETTINGS = (
    *("security", "privacy", "telemetry", "billing", "admin", "advanced", "proxy"),
    *("policyPaths", "adminPolicyPaths"),
)
_OWN = ("settings.json", "GEMINI.md", "projects.json", "tmp", "history")
_ASSIGNMENT = re.compile(r"""(?m)^\s*(?:export )?(\w+)\s*=\s*(?:"(.*?)"|'(.*?)'|([^#\n]*))""")


def _user_folder() -> Path:
    return Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini")


def user_settings() -> dict[str, Any]:
    return read_settings(_user_folder() / "settings.json")


def user_policies() -> str:
    return str(_user_folder() / "policies")


def user_variables(names: Iterable[str]) -> dict[str, str]:
    """These variables and the proxy's, from the environment or else from the user's own .env files."""
    found: dict[str, str] = {}
    for file in (_user_folder().parent / ".env", _user_folder() / ".env"):
        with suppress(OSError):
            assignments = _ASSIGNMENT.findall(file.read_text(errors="replace"))
            found |= {name: "".join(value).strip() for name, *value in assignments}
    return selected(found | dict(os.environ), [*names, *NETWORK.split()])


def context_names() -> list[str]:
    """The names of the instruction files that the user's CLI reads."""
    names = user_settings().get("context", {}).get("fileName") or "GEMINI.md"
    return [names] if isinstance(names, str) else list(names)


def global_notes() -> list[Path]:
    return [_user_folder() / name for name in context_names()]


def build(home: Path, overrides: dict[str, Any], *, lean: bool) -> None:
    """Links to the user's files and copies their settings. A lean home takes only login and policy."""
    source, folder = _user_folder(), home / ".gemini"
    folder.mkdir(parents=True)
    for file in source.glob("*"):
        if file.name in _LEAN_FILES or not (lean or file.name in _OWN):
            (folder / file.name).symlink_to(file)
    if not lean:
        (home / ".agents").symlink_to(source.parent / ".agents")
    settings = {name: value for name, value in user_settings().items() if name in _LEAN_SETTINGS or not lean}
    for path, value in overrides.items():
        *parents, name = path.split(".")
        table = settings
        for parent in parents:
            table = table.setdefault(parent, {})
        table[name] = table.get(name, []) + value if isinstance(value, list) else value
    (folder / "settings.json").write_text(json.dumps(settings))


def add_context(home: Path, text: str) -> None:
    """Adds to the CLI's own system prompt, by way of the user's global context file."""
    name = context_names()[0]
    theirs, ours = _user_folder() / name, home / ".gemini" / name
    before = (decode(theirs.read_bytes()) or "") if theirs.is_file() else ""
    ours.unlink(missing_ok=True)  # It may be a link to theirs.
    ours.write_text(f"{before}\n\n{text}", "utf-8", "replace")
