"""Puts Récif's own skills and memory hooks in the user's agent CLIs."""

from __future__ import annotations

import json
import shlex
import shutil
import sys
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import recif
from recif.app.project import refuse_agents
from recif.app.teams.installation import placement_of, remove
from recif.core.errors import PreflightError
from recif.runtimes import environment
from recif.runtimes.clis import codex_config
from recif.teams.blocks import Block
from recif.teams.hosts import CLAUDE, CODEX, GEMINI, HOSTS, Host, hosts_named
from recif.teams.placement import InstallReceipt, PlacedChange, Wanted
from recif.teams.tree import File

PLUGIN = Path(recif.__file__).with_name("plugin")
_NAME = "_recif"
"""On the receipt. No team can be called so."""
_SCRIPT = Path(sys.executable).with_name("recif")
_COMMAND = shlex.join([str(_SCRIPT)] if _SCRIPT.exists() else [sys.executable, "-P", "-m", "recif"])
"""A CLI may run commands in a login shell, whose PATH has no virtual environment."""
_HOOK = f"{_COMMAND} hook"
_CODEX_EVENTS = {"SessionStart": "session_start", "Stop": "stop"}


@dataclass(frozen=True)
class InstalledPlugin:
    changes: list[PlacedChange]
    notices: list[str]


def _skills(host: Host) -> dict[Path, File]:
    where = f"\nIf `recif` is not found, run `{_COMMAND}` in its place.\n"
    return {
        host.user_skills / page.parent.name / page.name: File.of(page.read_text("utf-8") + where)
        for page in sorted(PLUGIN.glob("skills/*/SKILL.md"))
    }


def _hooks(*events: str) -> dict[str, Any]:
    return {event: [{"hooks": [{"type": "command", "command": _HOOK}]}] for event in events}


def _hook_files(host: Host) -> dict[Path, File]:
    """Both CLIs load a plugin that is left in their folder, so their settings need no edit."""
    about = {"name": "recif-hooks", "version": recif.__version__, "description": "Shares Récif's memory."}
    files: dict[Host, dict[str, dict[str, Any]]] = {
        CLAUDE: {
            "skills/recif-hooks/.claude-plugin/plugin.json": about | {"hooks": _hooks("SessionStart", "Stop")}
        },
        GEMINI: {
            "extensions/recif-hooks/gemini-extension.json": about,
            "extensions/recif-hooks/hooks/hooks.json": {"hooks": _hooks("SessionStart", "AfterAgent")},
        },
    }
    return {
        host.home / path: File.of(json.dumps(data, indent=2) + "\n")
        for path, data in files.get(host, {}).items()
    }


def _codex_hashes() -> dict[str, str]:
    """What Codex must be told before it runs Récif's two hooks, by event. Only Codex can compute it."""
    if not (program := shutil.which("codex")):
        return {}
    hooks = {f"hooks.{event}": groups for event, groups in _hooks(*_CODEX_EVENTS).items()}
    command = [
        program,
        "app-server",
        *codex_config.overrides(hooks | {"features.plugins": False, "analytics.enabled": False}),
    ]
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        try:
            states = codex_config.trust_for_hook(
                command, home, environment.inherited() | {"CODEX_HOME": home}
            )
        except (PreflightError, OSError):
            return {}
    return {key.split(":")[-3]: state["trusted_hash"] for key, state in states.items()}


def _codex_block(config: Path, notices: list[str]) -> dict[Path, str]:
    block = Block(_NAME, config.name)
    present = config.read_bytes() if config.exists() else b""
    hook = f'hooks = [{{ type = "command", command = {json.dumps(_HOOK, ensure_ascii=False)} }}]'
    text = "".join(f"[[hooks.{event}]]\n{hook}\n" for event in _CODEX_EVENTS)
    try:
        groups = tomllib.loads(File(block.put(present, text)).text or "")["hooks"]
    except ValueError:
        notices.append(
            f"Codex got no hooks, since {config} would not be valid with them. See docs/inside-the-clis.md."
        )
        return {}
    hashes = _codex_hashes()
    for event, key in _CODEX_EVENTS.items():
        state = f"{config}:{key}:{groups[event].index(_hooks(event)[event][0])}:0"
        if key in hashes and state not in _own_states(block.removed(present)):
            text += f'[hooks.state.{json.dumps(state, ensure_ascii=False)}]\ntrusted_hash = "{hashes[key]}"\n'
    notices.append(
        "Codex was told to trust Récif's two hooks, and no others."
        if hashes
        else "Codex runs a hook only once you trust it: type /hooks there."
    )
    return {config: text}


def _own_states(config: bytes) -> dict[str, Any]:
    """The hooks on which the user has already given Codex their word."""
    return dict(tomllib.loads(File(config).text or "").get("hooks", {}).get("state", {}))


def install(clis: Sequence[str] = (), *, hooks: bool = True, force: bool = False) -> InstalledPlugin:
    """Installs the plugin in these CLIs. One that is not named keeps what an earlier install gave it."""
    refuse_agents()
    named, placement, wanted = hosts_named(clis), placement_of(_NAME, None), Wanted()
    for host in HOSTS:
        if host in named:
            wanted.files |= _skills(host) | (_hook_files(host) if hooks else {})
        else:
            files = _skills(host) | _hook_files(host)
            wanted.files |= {path: file for path, file in files.items() if placement.owns(path)}
    notices = (
        [f"When a conversation starts and after each reply, your CLIs will run: {_HOOK}"] if hooks else []
    )
    codex_has_hooks = bool(placement.receipt and placement.receipt.blocks)
    if hooks if CODEX in named else codex_has_hooks:
        wanted.blocks = _codex_block(CODEX.home / "config.toml", notices)
    plan = placement.plan(InstallReceipt(name=_NAME, release=recif.__version__), wanted, force=force)
    return InstalledPlugin(plan.apply(), notices)


def uninstall() -> list[PlacedChange]:
    refuse_agents()
    return remove(placement_of(_NAME, None))
