"""Resolves the configuration: flags beat the team, then the project, then the user's defaults."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from itertools import filterfalse
from pathlib import Path
from typing import Any, TypeVar

from recif.app.options import FLAGS, Options, Setting, listed
from recif.core.config.schema import Config
from recif.core.errors import InputError
from recif.core.formats import documents, globs
from recif.core.session import McpServer, Runtime
from recif.core.system.places import CONFIG, config_home
from recif.teams import catalogue
from recif.teams.folder import Team, load

Program = TypeVar("Program", Runtime, McpServer)
_REPLY_FACTOR = 5
"""One reply of a model that thinks hard can outlast a breaker's idle time."""
PRESETS: dict[str, dict[str, Any]] = {
    "solo-light": {
        "max_agents": 5,
        "max_depth": 2,
        "session": {"budget_usd": 5, "max_turns": 200},
        "modules": {"synchronisation": "fork-join", "working_memory": "note"},
        "report": "short",
    },
    "team-standard": {
        "max_agents": 15,
        "max_depth": 3,
        "session": {"budget_usd": 8, "max_turns": 300},
        "modules": {"synchronisation": "dependency-graph", "working_memory": "journal"},
        "report": "executive",
    },
}


def layered(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = layered(merged[key], value) if both_tables else value
    return merged


def _read(path: Path) -> dict[str, Any]:
    """Checked by itself first, so that an error names the file that it is in."""
    _, data = documents.load_with_data(Config, path)
    return dict(documents.respelt(Config, data))


def config_files(root: Path, chosen: Path | None) -> list[Path]:
    usual = [config_home() / "config.toml", *([] if chosen else [root / CONFIG])]
    return [*filter(Path.exists, usual), *([chosen] if chosen else [])]


def check_flags(flags: Mapping[str, Any]) -> None:
    for name, value in flags.items():
        documents.validate(Config, {name: value}, f"--{name.replace('_', '-')}")


def _over(under: dict[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    if under.get("runtime") and over.get("runtime", under["runtime"]) != under["runtime"]:
        under = {key: value for key, value in under.items() if key != "model"}  # It was the other runtime's.
    preset = PRESETS.get(str(over.get("preset")).strip().lower(), {})
    return layered(layered(under, preset), over)


def _flags(options: Options) -> dict[str, Any]:
    given: Mapping[str, Any] = options
    flags: dict[str, Any] = {}
    for name, flag in FLAGS.items():
        if isinstance(flag, Setting) and given.get(name) not in (None, "" if flag.table else None):
            (flags.setdefault(flag.table, {}) if flag.table else flags)[name] = given[name]
    flags |= {"oversight": "autonomous"} if options.get("yes") else {}
    flags |= {"protect": listed(options["protect"])} if "protect" in flags else {}
    check_flags(flags)
    return flags


def resolve(root: Path, start: Path, options: Options) -> tuple[Config, Team | None]:
    chosen, extra = options.get("config"), documents.respelt(Config, options.get("settings", {}))
    layers = [
        _read(file) for file in config_files(root, start / Path(chosen).expanduser() if chosen else None)
    ]
    named = options.get("team") or next(
        (layer["team"] for layer in (extra, *layers[::-1]) if "team" in layer), ""
    )
    team = load(catalogue.find(str(named), root, start)) if named else None
    every = [*layers, documents.respelt(Config, team.rules if team else {}), _flags(options), extra]
    data: dict[str, Any] = reduce(_over, every, {})
    # No layer can lift what another protects.
    data["protect"] = [pattern for layer in every for pattern in listed(layer.get("protect"))]
    inside = start.relative_to(root) if start.is_relative_to(root) else Path()
    if inside.parts:  # Typed in a subfolder, a pattern may be meant from there.
        data["protect"] += [f"{inside}/{each.removeprefix('./')}" for each in listed(options.get("protect"))]
    config = documents.validate(Config, data | {"team": team.name if team else ""}, "The configuration")
    for pattern in filterfalse(globs.is_valid, config.protect):
        raise InputError(f"'{pattern}' cannot be protected: it is not a glob.", "Write it as in .gitignore.")
    for pattern in config.copy_in:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts or not Path(pattern).parts:
            raise InputError(
                f"The configuration: 'copy' cannot hold '{pattern}'.", "Give a path inside the repository."
            )
    derived: dict[str, Any] = {
        "runtimes": {name: _rooted(runtime, root) for name, runtime in config.runtimes.items()},
        "mcp_servers": {name: _rooted(server, root) for name, server in config.mcp_servers.items()},
    }
    if "idle_time" not in data.get("session", {}):
        idle_time = config.circuit.idle_time
        reply_time = config.session.reply_time or _REPLY_FACTOR * idle_time
        derived["session"] = replace(config.session, idle_time=idle_time, reply_time=reply_time)
    if "max-depth" not in config.modules.recursion:
        derived["max_depth"] = config.max_agents
    return config.model_copy(update=derived), team


def load_config(root: Path, start: Path, options: Options) -> Config:
    return resolve(root, start, options)[0]


def _rooted(table: Program, root: Path) -> Program:
    """Makes the program's path absolute. Sessions start in worktrees, which lack what git does not track."""
    program, *arguments = table.command or [""]
    if "/" not in program:
        return table
    return replace(table, command=[str(root / Path(program).expanduser()), *arguments])
