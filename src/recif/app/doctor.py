"""What this machine can run, and what to do about what it cannot."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from recif.app.choosing import candidates, why_unusable, with_runtime
from recif.app.options import StrPath
from recif.app.project import project_root, working_folder
from recif.app.settings import load_config
from recif.core.config import Config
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


def _health(config: Config, name: str) -> RuntimeHealth:
    if problem := why_unusable(config, name):
        return RuntimeHealth(name, False, advice=[problem])
    runtime = config.runtime_named(name)
    probe = registry.adapter_for(runtime.kind).probe(runtime)
    return RuntimeHealth(name, True, probe.version, probe.sandbox, probe.advice)


def diagnose(project_dir: StrPath | None = None, config_file: StrPath | None = None) -> Diagnosis:
    start = working_folder(project_dir)
    config, runtime, problems = Config(), None, []
    try:
        Repository(start, Path()).require_recent_git()
        config = load_config(project_root(start), start, {"config": config_file})
        runtime = with_runtime(config)[0].runtime
    except InputError as error:
        problems.append(str(error))
    names = dict.fromkeys([*candidates(config), *(kind for kind in registry.kinds() if kind != "command")])
    return Diagnosis(not problems, runtime, [_health(config, name) for name in names], problems)
