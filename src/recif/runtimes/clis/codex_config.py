"""Reads the user's Codex configuration, and overrides it for one session without changing it."""

from __future__ import annotations

import fcntl
import json
import os
import subprocess
import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from recif.core.errors import PreflightError
from recif.runtimes.clis.events import Event, deliver

_TIMEOUT = 30


def home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def user_config() -> dict[str, Any]:
    """The user's config.toml, or nothing if it cannot be read: Codex says best what is wrong with it."""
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


@contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    """Has Codex processes take turns on a home: the first creates its databases and renews its login.

    Two at once would race for a single-use refresh token. The lock is on the folder, so it leaves no file.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # Some network file systems cannot lock a folder.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _ask_app_server(argv: list[str], worktree: str, env: dict[str, str]) -> tuple[list[Event], str]:
    """The hooks that Codex lists, and the last line that it printed."""
    requests = (
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "recif", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [worktree]}},
        {"id": 3, "method": "getAuthStatus", "params": {}},  # This renews a login that has expired.
    )
    replies: dict[int, Event] = {}
    said, pipe = "", subprocess.PIPE
    with subprocess.Popen(
        argv, cwd=worktree, env=env, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, bufsize=0
    ) as server:
        assert server.stdin
        assert server.stdout
        watchdog = threading.Timer(_TIMEOUT, server.kill)
        watchdog.start()
        try:
            server.stdin.write("".join(f"{json.dumps(request)}\n" for request in requests).encode())
            for line in server.stdout:
                said = line.decode(errors="replace").strip() or said
                deliver(line, lambda reply: replies.update({reply["id"]: reply}))
                if {2, 3} <= replies.keys():
                    break
        finally:
            watchdog.cancel()
            server.kill()
    folders = replies.get(2, {}).get("result", {}).get("data", [])
    return [hook for folder in folders for hook in folder["hooks"]], said


def trust_for_hook(app_server: list[str], worktree: str, env: dict[str, str]) -> dict[str, Any]:
    """The `hooks.state` that trusts the hook given on the command line, and no other.

    Codex silently skips a hook until it is given its hash, which only Codex can compute.
    """
    with one_at_a_time(Path(env.get("CODEX_HOME") or home())):
        hooks, said = _ask_app_server(app_server, worktree, env)
    ours = [hook for hook in hooks if hook["source"] == "sessionFlags"]
    if not ours:
        raise PreflightError(
            f"Codex did not accept Récif's guard as a hook. It said: {said[:500]}",
            f"Update Codex, and check {home() / 'config.toml'}.",
        )
    return {hook["key"]: {"trusted_hash": hook["currentHash"]} for hook in ours}
