"""Reads the user's Codex configuration, and overrides it for one session without changing it."""

from __future__ import annotations

import json
import os
import subprocess
import threading
import tomllib
from pathlib import Path
from typing import Any

from recif.core.errors import PreflightError
from recif.runtimes.clis.events import Event, deliver

_PATIENCE = 30


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def user_config() -> dict[str, Any]:
    """Nothing if it cannot be read: Codex itself says best what is wrong with it."""
    try:
        return tomllib.loads((home() / "config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def provider(config: dict[str, Any]) -> dict[str, Any]:
    """The table of the user's gateway, if they have chosen one."""
    return dict(config.get("model_providers", {}).get(config.get("model_provider"), {}))


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def overrides(config: dict[str, Any]) -> list[str]:
    return [f"--config={name}={_toml(value)}" for name, value in config.items()]


def trust_for_hook(app_server: list[str], worktree: str, env: dict[str, str]) -> dict[str, Any]:
    """The `hooks.state` that trusts the hook given on the command line, and no other.

    Codex silently skips a hook until it is given its hash, which only Codex can compute.
    """
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "recif", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [worktree]}},
    )
    replies: list[Event] = []
    said, pipe = "", subprocess.PIPE
    with subprocess.Popen(
        app_server, cwd=worktree, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, bufsize=0
    ) as server:
        assert server.stdin
        assert server.stdout
        watchdog = threading.Timer(_PATIENCE, server.kill)
        watchdog.start()
        try:
            server.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
            for line in server.stdout:
                said = line.decode(errors="replace").strip() or said
                deliver(line, lambda reply: replies.append(reply["result"]["data"][0]))
                if replies:
                    break
        finally:
            watchdog.cancel()
            server.kill()
    ours = [hook for reply in replies for hook in reply["hooks"] if hook["source"] == "sessionFlags"]
    if not ours:
        raise PreflightError(
            f"Codex did not accept Récif's guard as a hook. It said: {said[:500]}",
            f"Update Codex, and check {home() / 'config.toml'}.",
        )
    return {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in ours}
