"""Resolves the configuration: flags beat the project, which beats the user's defaults."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from recif.app.options import Options, listed
from recif.core import documents
from recif.core.config import PROFILES, Config, Limits
from recif.core.errors import InputError, PreflightError, suggestion
from recif.core.model import tidy_key
from recif.core.places import config_home
from recif.core.session import Runtime
from recif.runtimes import registry
from recif.workspace.repository import OWN_FOLDER

_PLAIN_FLAGS = ("runtime", "model", "quality", "oversight", *Limits.model_fields)
HOW_TO_GET_ONE = """Install one of these and log in:
  Claude Code   npm install -g @anthropic-ai/claude-code
  Codex         npm install -g @openai/codex
  Gemini CLI    npm install -g @google/gemini-cli
or set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY. `recif demo` needs none."""


def layered(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(under)
    for key, value in over.items():
        both_tables = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = layered(merged[key], value) if both_tables else value
    return merged


def _read(path: Path) -> dict[str, Any]:
    """Checked by itself first, so that an error names the file that it is in."""
    _, data = documents.load_with_data(Config, path)
    return {tidy_key(key): value for key, value in data.items()}


def config_files(root: Path, chosen: Path | None) -> list[Path]:
    usual = [config_home() / "config.toml", *([] if chosen else [root / OWN_FOLDER / "config.toml"])]
    return [*filter(Path.exists, usual), *([chosen] if chosen else [])]


def check_flags(flags: Mapping[str, Any]) -> None:
    for name, value in flags.items():
        documents.validate(Config, {name: value}, f"--{name.replace('_', '-')}")


def load_config(root: Path, start: Path, options: Options) -> Config:
    chosen = options.get("config")
    data: dict[str, Any] = {}
    for file in config_files(root, start / Path(chosen).expanduser() if chosen else None):
        data = _over(data, _read(file))
    given: Mapping[str, Any] = options
    flags = {name: given[name] for name in _PLAIN_FLAGS if given.get(name) is not None}
    flags |= {"oversight": "autonomous"} if options.get("yes") else {}
    flags |= (
        {"protect": [*listed(data.get("protect")), *listed(options["protect"])]}
        if options.get("protect")
        else {}
    )
    check_flags(flags)
    config = documents.validate(Config, _over(data, flags), "The configuration")
    for pattern in config.copy_in:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts or not Path(pattern).parts:
            raise InputError(
                f"The configuration: 'copy' cannot hold '{pattern}'.", "Give a path inside the repository."
            )
    # Sessions start in worktrees, where a program that git does not track would be missing.
    runtimes = {
        name: replace(runtime, command=[str(root / Path(program).expanduser()), *arguments])
        for name, runtime in config.runtimes.items()
        if runtime.command
        for program, *arguments in [runtime.command]
        if "/" in program
    }
    return config.model_copy(update={"runtimes": config.runtimes | runtimes})


def _over(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    if under.get("runtime") and over.get("runtime", under["runtime"]) != under["runtime"]:
        under = {
            key: value for key, value in under.items() if key != "model"
        }  # It was the other runtime's model.
    return layered(under, over)


def candidates(config: Config) -> list[str]:
    """Every runtime that could be used, in the order of preference."""
    return list(dict.fromkeys([*config.runtimes, *(kind for kind in registry.BUILT_IN if kind != "command")]))


def why_unusable(config: Config, name: str, runtime: Runtime | None = None) -> str | None:
    runtime = (
        runtime or config.model_copy(update={"runtime": name, "profiles": {}}).runtimes_for("build")[name]
    )
    if runtime.kind not in registry.BUILT_IN and runtime.kind not in registry.kinds():
        if name not in config.runtimes:
            return f"There is no such runtime. {suggestion(name, {*candidates(config), *registry.kinds()})}"
        return f"Its `kind` cannot be '{runtime.kind}'. {suggestion(runtime.kind, registry.kinds())}"
    try:
        return registry.adapter_for(runtime.kind).missing(runtime)
    except Exception as error:  # It may come from another package.
        return f"Its adapter failed to load: {error}"


def with_runtime(config: Config) -> tuple[Config, list[str]]:
    """The configuration with a usable runtime for every profile, and a notice if one was chosen."""
    notices = []
    if not config.runtime:
        found = next((name for name in candidates(config) if not why_unusable(config, name)), None)
        if not found:
            raise PreflightError("No agent runtime was found on this machine.", HOW_TO_GET_ONE)
        config = config.model_copy(update={"runtime": found})
        notices.append(f"No runtime was named, so this run uses {found}. Choose another with --runtime.")
    for profile in PROFILES:
        for name, runtime in config.runtimes_for(profile).items():
            if problem := why_unusable(config, name, runtime):
                raise PreflightError(f"The runtime '{name}' cannot be used.", problem)
    return config, notices
