"""Asks a model one question outside any run: a read-only session with a small budget of its own."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from pydantic import BaseModel

from recif.app.lone_session import run_lone_session
from recif.app.options import Options, StrPath
from recif.app.project import project_root, refuse_agents, working_folder
from recif.app.runtimes import with_runtime
from recif.app.settings import load_config
from recif.core.brief import ROOT
from recif.core.config.roles import PLANNER
from recif.core.errors import RecifError
from recif.core.prompts import render
from recif.core.session import Allowance, SessionResult, SessionSpec, Usage
from recif.kernel.agent import ask_until_usable
from recif.kernel.signals import NoReply

M = TypeVar("M", bound=BaseModel)
_MOST = Allowance(usd=2, tokens=400_000)


async def ask_model(
    step: str, prompt: str, kind: type[M], project_dir: StrPath | None = None, options: Options | None = None
) -> M:
    """The model's reply as a `kind`. Raises if there is no runtime, or no usable reply."""
    refuse_agents()
    start = working_folder(project_dir)
    config, _ = with_runtime(load_config(project_root(start), start, options or {}))
    role = config.role(PLANNER).model_copy(update={"writes": False})
    permissions, runtime = (
        config.permissions(role.model_copy(update={"mcp": []})),
        next(iter(config.runtimes_for(role.profile).values())),
    )
    most = Allowance(min(_MOST.usd, config.budget_usd), min(_MOST.tokens, config.max_tokens))
    mark = f"consult-{os.urandom(6).hex()}"
    results: list[SessionResult] = []

    async def attempt(feedback: str | None) -> SessionResult | None:
        usd = sum(each.usage.cost_usd or 0 for each in results)
        left = Allowance(most.usd - usd, most.tokens - sum(each.usage.tokens for each in results))
        if results and (results[-1].ending in ("refused", "usage_limit") or not left.covers(Usage())):
            return None
        with TemporaryDirectory() as empty:
            spec = SessionSpec(
                mark,
                ROOT,
                step,
                len(results) + 1,
                prompt,
                prompt=f"{prompt}\n\n{feedback}" if feedback else prompt,
                instructions=render("instructions", role=role, permissions=permissions),
                feedback=feedback,
                schema=kind.model_json_schema(),
                profile=role.profile or "design",
                runtime=runtime,
                permissions=permissions,
                caps=config.session,
                worktree=str(Path(empty).resolve()),
                mark=mark,
            )
            results.append(await run_lone_session(spec, left))
        return results[-1]

    try:
        return await ask_until_usable(step, kind, attempt)
    except NoReply as error:
        raise RecifError(str(error)) from None
