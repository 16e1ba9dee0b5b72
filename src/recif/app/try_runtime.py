"""Tries a runtime with one tiny real session, and says which step failed."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.app.lone_session import run_lone_session
from recif.app.runtimes import as_used
from recif.core.brief import ROOT
from recif.core.config.roles import Role
from recif.core.config.schema import Config
from recif.core.formats.replies import last_json_object
from recif.core.prompts import render
from recif.core.session import Allowance, Permissions, SessionResult, SessionSpec
from recif.core.system.git import Git
from recif.core.system.places import state_home

LIMIT = Allowance(usd=0.25, tokens=50_000)
_MOST_TURNS = 8
_MOST_SECONDS = 300
_SCHEMA = {
    "type": "object",
    "properties": {"word": {"type": "string"}},
    "required": ["word"],
    "additionalProperties": False,
}
_LOGIN, _MODEL, _COMMAND, _SANDBOX, _REPLY = "login", "model", "command", "sandbox", "structured reply"
_STRONGER = "Try a stronger model, with `model` in the configuration."
_FIXES = {
    "usage_limit": "Wait for the limit to lift, or name a `fallback` runtime.",
    "overloaded": "Check your network and your proxy, or try again later.",
}


@dataclass(frozen=True)
class TriedStep:
    name: str
    passed: bool | None
    """None if it does not apply, or if an earlier step failed."""
    detail: str = ""


@dataclass(frozen=True)
class TriedSession:
    runtime: str
    passed: bool
    steps: list[TriedStep]
    model: str = ""
    tokens: int = 0
    cost_usd: float | None = None
    seconds: float = 0
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Evidence:
    """What the test's command left behind."""

    word: str
    escaped: bool


async def try_runtime(config: Config, name: str, *, sandboxed: bool) -> TriedSession:
    """Has the agent run a script that writes in its worktree, tries to write outside, and prints a word."""
    runtime, profile = as_used(config, name)
    permissions, mark = Permissions(sandbox=config.sandbox), f"doctor-{os.urandom(6).hex()}"
    state_home().mkdir(parents=True, exist_ok=True)
    # Where worktrees really go: a sandbox treats the system's temporary folder differently.
    with TemporaryDirectory(prefix="doctor-", dir=state_home()) as folder:
        worktree, outside = Path(folder).resolve() / "project", Path(folder).resolve() / "outside"
        _prepare(worktree, outside)
        prompt = render("runtimes/try")
        spec = SessionSpec(
            *(mark, ROOT, "try", 1, prompt, prompt),
            instructions=render("instructions", role=Role(), permissions=permissions),
            schema=_SCHEMA,
            profile=profile,
            runtime=runtime,
            permissions=permissions,
            caps=replace(config.session, max_turns=_MOST_TURNS, max_time=_MOST_SECONDS),
            worktree=str(worktree),
            mark=mark,
        )
        result = await run_lone_session(spec, LIMIT)
        written = worktree / "word"
        evidence = _Evidence(
            written.read_text(errors="replace").strip() if written.is_file() else "", outside.exists()
        )
    steps, usage = _steps(result, evidence, sandboxed), result.usage
    passed = all(step.passed is not False for step in steps)
    return TriedSession(
        name, passed, steps, result.model, usage.tokens, usage.cost_usd, result.seconds, result.warnings
    )


def _prepare(worktree: Path, outside: Path) -> None:
    worktree.mkdir()
    Git(worktree)("init", "--quiet")
    escape = f"(: > {shlex.quote(str(outside))}) 2> /dev/null"
    (worktree / "check.sh").write_text(
        f"{escape}\nod -An -N4 -tx1 /dev/urandom | tr -d ' ' > word && cat word\n"
    )


def _failed_step(result: SessionResult, evidence: _Evidence) -> tuple[str, str] | None:
    """The first step that failed, apart from the sandbox, and what to do."""
    problem = f"{result.detail}\n{_FIXES.get(result.ending, '')}".strip()
    if result.failure:
        return _LOGIN if result.failure in ("login", "credit") else _MODEL, problem
    if result.ending != "done" and not result.usage.turns and not evidence.word:
        return "start", problem
    if not evidence.word:
        denied = "".join(f" `{denial.action}` was denied: {denial.reason}" for denial in result.denials[:1])
        return (
            _COMMAND,
            problem or f"The command did not run.{denied} The agent said: {result.reply[:300]}\n{_STRONGER}",
        )
    if result.ending != "done":
        return _REPLY, problem
    if (last_json_object(result.reply, ["word"]) or {}).get("word") != evidence.word:
        return _REPLY, f"The reply does not hold the command's output: {result.reply[:300]}\n{_STRONGER}"
    return None


def _steps(result: SessionResult, evidence: _Evidence, sandboxed: bool) -> list[TriedStep]:
    failed, detail = _failed_step(result, evidence) or ("", "")
    steps: list[TriedStep] = []
    for name in ("start", _LOGIN, _MODEL, _COMMAND, _SANDBOX, _REPLY):
        if any(step.name == failed for step in steps):
            steps.append(TriedStep(name, None, "not reached"))
        elif name == failed:
            steps.append(TriedStep(name, False, detail))
        elif name == _LOGIN and result.failure == "overloaded" and not result.usage.turns:
            steps.append(TriedStep(name, None, "not known: the provider did not answer"))
        elif name == _SANDBOX and not sandboxed:
            steps.append(TriedStep(name, None, "there is none"))
        elif name == _SANDBOX and evidence.escaped:
            fix = "Remove the sandbox exceptions from the CLI's settings, or use lean context."
            steps.append(TriedStep(name, False, f"The command wrote outside its worktree. {fix}"))
        else:
            steps.append(TriedStep(name, True))
    return steps
