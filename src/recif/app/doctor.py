"""Reports what this machine can run, who pays, and how to fix what is missing."""

from __future__ import annotations

import asyncio
import platform
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

import recif
from recif.app.options import StrPath
from recif.app.project import project_root, refuse_agents, working_folder
from recif.app.runtimes import account, candidates, probe, why_unusable, with_runtime
from recif.app.settings import load_config
from recif.app.try_runtime import LIMIT, TriedSession, try_runtime
from recif.core.config.schema import PROFILES, Config, Profile
from recif.core.errors import InputError
from recif.core.formats.text import dollars
from recif.core.secrets.masking import MASK, Masker
from recif.runtimes import registry
from recif.workspace.repository import Repository

# What providers put in their errors that is no secret, but tells who the user is.
_PERSONAL = re.compile(
    r"[\w.+-]+@[\w-]+\.[a-zA-Z][\w.-]*|\b(?:org|proj|user|acct)[-_][A-Za-z0-9]{12,}|\b\d{12}\b|(?<=\bprojects/)[\w-]+"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\bsk-[\w*-]{4,}|(?<=\?)\w+=[^\s'\"]+"
)


@dataclass(frozen=True)
class RuntimeHealth:
    name: str
    usable: bool
    version: str = ""
    sandbox: str = ""
    advice: list[str] = field(default_factory=list)
    paid_by: str = ""
    can_start: bool = False
    """Whether it has all that a session needs, a login included."""


@dataclass(frozen=True)
class Diagnosis:
    ready: bool
    runtime: str | None
    """The one that a run would use."""
    runtimes: list[RuntimeHealth]
    problems: list[str]
    machine: str = ""
    tried: list[TriedSession] = field(default_factory=list)


def diagnose(
    project_dir: StrPath | None = None,
    config_file: StrPath | None = None,
    *,
    runtime: str | None = None,
    before_trying: Callable[[Diagnosis, str], None] | None = None,
) -> Diagnosis:
    """With `before_trying`, it also runs a real session on each runtime, after telling that what it costs."""
    start = working_folder(project_dir)
    config, chosen, problems = Config(), None, []
    try:
        Repository(start, Path()).require_recent_git()
        config = load_config(project_root(start), start, {"config": config_file, "runtime": runtime})
        config = with_runtime(config)[0]
        chosen = config.runtime
    except InputError as error:
        problems.append(str(error))
    kinds = [kind for kind in registry.kinds() if kind != "command"]
    used = {config.profiles.get(name, Profile()).runtime or chosen for name in PROFILES}
    healths = []
    for name in [runtime] if runtime else dict.fromkeys([*candidates(config), *kinds]):
        health, blocking = _examine(config, name)
        healths.append(health)
        problems += [f"{name}: {each}" for each in blocking if name in used]
    machine = f"Récif {recif.__version__}, Python {platform.python_version()}, {platform.platform()}"
    diagnosis = _shareable(Diagnosis(not problems, chosen, healths, problems, machine))
    return _with_sessions(diagnosis, config, before_trying) if before_trying and chosen else diagnosis


def _examine(config: Config, name: str) -> tuple[RuntimeHealth, list[str]]:
    """A runtime's health, and what would stop a session on it."""
    if problem := why_unusable(config, name):
        return RuntimeHealth(name, False, advice=[problem]), []
    found, paying = probe(config, name), account(config, name)
    problems = list(filter(None, [*found.problems, paying.problem]))
    advice = list(filter(None, [*problems, paying.warning, *found.advice]))
    return RuntimeHealth(
        name, True, found.version, found.sandbox, advice, paying.payer, not problems
    ), problems


def _with_sessions(
    diagnosis: Diagnosis, config: Config, announce: Callable[[Diagnosis, str], None]
) -> Diagnosis:
    refuse_agents()
    if not (startable := [each for each in diagnosis.runtimes if each.can_start]):
        return diagnosis
    names, limit = (
        ", ".join(each.name for each in startable),
        f"{dollars(LIMIT.usd)} or {LIMIT.tokens:,} tokens",
    )
    announce(diagnosis, f"Trying one real session on: {names}. Each is stopped once it has used {limit}.")

    async def try_all() -> list[TriedSession]:
        return await asyncio.gather(
            *(
                try_runtime(config, each.name, sandboxed=each.sandbox not in ("none", "off"))
                for each in startable
            )
        )

    tried = _shareable(replace(diagnosis, tried=asyncio.run(try_all())))
    failed = [
        f"{session.runtime}: the step '{step.name}' failed."
        for session in tried.tried
        for step in session.steps
        if step.passed is False
    ]
    return replace(tried, ready=tried.ready and not failed, problems=[*tried.problems, *failed])


def _shareable(diagnosis: Diagnosis) -> Diagnosis:
    """Removes secrets, addresses, account numbers and the home folder, so that it can go in a bug report."""
    masker, home = Masker(), re.compile(re.escape(str(Path.home())) + r"\b")

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(clean, value))
        return home.sub("~", _PERSONAL.sub(MASK, masker.text(value))) if isinstance(value, str) else value

    return TypeAdapter(Diagnosis).validate_python(clean(asdict(diagnosis)))
