"""Teams and agent files to share."""

import json
import os
import secrets
import string
from pathlib import Path

from recif.teams import adapters

CREW = {
    "team.toml": """\
# Written by hand.
name = "crew"
description = "Looks after the lighthouse."
release = "1.2.0"
staff = { worker = "keeper", reviewer = "inspector" }

[roles.keeper]
skills = ["trim-wick"]
hands_to = ["inspector"]
""",
    "AGENTS.md": "# crew\n\nThe lamp is lit at dusk.\n",
    "agents/keeper.md": "---\nname: keeper\ndescription: Tends the lamp.\n---\nYou tend the lamp.\n",
    "agents/inspector.md": "---\nname: inspector\ndescription: Inspects the lamp.\n---\nYou inspect it.\n",
    "skills/trim-wick/SKILL.md": "---\nname: trim-wick\ndescription: Trims a wick.\n---\nCut it square.\n",
}

BLUEPRINT = {
    "description": "Keeps tide tables accurate.",
    "instructions": "Heights are in metres above chart datum.",
    "workers": [
        {
            "name": "Tide Analyst",
            "description": "Computes tide heights.",
            "instructions": "You work from harmonic constants.",
            "domains": ["tide", "height"],
            "skills": ["Check Datum", "no-such-skill"],
            "hands_to": ["judge", "nobody"],
        },
        {
            "name": "judge",
            "description": "Lays out the almanac.",
            "instructions": "You set tables in columns.",
            "domains": ["almanac"],
        },
    ],
    "skills": [{"name": "Check Datum", "description": "Use before: any --- height.", "body": "1. Read it."}],
    "rubric": ["Every height names its datum."],
    "sources": ["harbour notices"],
}

PORT = {"config.py": "API_PORT = 8431\n"}
FACT = {"text": "The API listens on port 8431.", "subject": "api port", "evidence": ["config.py:1"]}


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def crew(folder, **more):
    """`more` is added to the top of team.toml."""
    settings = "".join(f"{key} = {value}\n" for key, value in more.items())
    adapters.sync(write(folder, CREW | {"team.toml": settings + CREW["team.toml"]}))
    return folder


def snapshot(root):
    """Every folder, link and file, with its bytes and its mode."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in [*folders, *files]):
            content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = (content, path.lstat().st_mode)
    return found


def token():
    return "ghp_" + "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(36))


def home_path(*parts):
    return "/".join(["", "home", "tidewatch", *parts])


def events(*proposals):
    return f"Done.\n\n## Memory Events\n\n```json\n{json.dumps(proposals)}\n```"
