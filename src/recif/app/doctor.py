"""What this machine can run, and what to do about what it cannot."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from recif.app.options import StrPath
from recif.app.project import project_root, working_folder
from recif.app.runtimes import candidates, probe, why_unusable, with_runtime
from recif.app.settings import load_config
from recif.core.config.schema import PROFILES, Config, Profile
from recif.core.errors import InputError
from recif.runtimes import registry
from recif.workspace.repository import Repository


@dataclass(frozen=True)
class RuntimeHealth:
    name: str
    usable: bool
    version: str = ""
    sandbox: str = ""
    advice: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Diagnosis:
    ready: bool
    runtime: str | None
    """The one that a run would use."""
    runtimes: list[RuntimeHealth]
    problems: list[str]


def diagnose(project_dir: StrPath | None = None, config_file: StrPath | None = None) -> Diagnosis:
    start = working_folder(project_dir)
    config, chosen, problems = Config(), None, []
    try:
        Repository(start, Path()).require_recent_git()
        config = load_config(project_root(start), start, {"config": config_file})
        chosen = with_runtime(config)[0].runtime
    except InputError as error:
        problems.append(str(error))
    used = {config.profiles.get(name, Profile()).runtime or chosen for name in PROFILES}
    kinds = [kind for kind in registry.kinds() if kind != "command"]
    healths = []
    for name in dict.fromkeys([*candidates(config), *kinds]):
        if problem := why_unusable(config, name):
            healths.append(RuntimeHealth(name, False, advice=[problem]))
            continue
        found = probe(config, name)
        healths.append(RuntimeHealth(name, True, found.version, found.sandbox, found.problems + found.advice))
        problems += [f"{name}: {problem}" for problem in found.problems if name in used]
    return Diagnosis(not problems, chosen, healths, problems)
