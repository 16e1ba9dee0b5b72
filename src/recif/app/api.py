"""`recif.run` and its kin. They are autonomous unless told otherwise."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, Unpack

from recif.app import start
from recif.app.modules import registry
from recif.app.options import LimitOptions, Options, StrPath
from recif.app.run import results, runs
from recif.app.run.driver import RunObserver
from recif.app.run.update import update as update_branch
from recif.kernel.hooks import Module
from recif.kernel.journal import Listener
from recif.reports.result import Result, preview_of

T = TypeVar("T")


def blocking(action: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end, also where an event loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, action).result()
    return asyncio.run(action)


async def arun(
    goal: str | None = None, *, on_event: Listener | None = None, **options: Unpack[Options]
) -> Result:
    """Runs a goal. Bad input raises `InputError`; every other outcome is a result.

    Cancelling the task stops the run's processes and saves its work.
    """
    options["yes"] = options.get("yes", options.get("oversight") is None)
    if options.get("dry_run"):
        return preview_of(start.preview(goal, options))
    observer = RunObserver(on_event, wait=bool(options.get("wait")))
    return await start.start(goal, options, observer, registry(options.get("modules", ())))


def run(goal: str | None = None, *, on_event: Listener | None = None, **options: Unpack[Options]) -> Result:
    """Runs `arun` and waits for its result."""
    return blocking(arun(goal, on_event=on_event, **options))


async def aresume(
    run: str | None = None,
    *,
    project_dir: StrPath | None = None,
    on_event: Listener | None = None,
    wait: bool = False,
    modules: Sequence[Module] = (),
    **limits: Unpack[LimitOptions],
) -> Result:
    """Goes on with a run, the latest by default. Give it again any `modules` that it was started with."""
    observer = RunObserver(on_event, wait=wait)
    return await start.resume(run, limits, observer, registry(modules), project_dir)


def resume(
    run: str | None = None,
    *,
    project_dir: StrPath | None = None,
    on_event: Listener | None = None,
    wait: bool = False,
    modules: Sequence[Module] = (),
    **limits: Unpack[LimitOptions],
) -> Result:
    return blocking(
        aresume(run, project_dir=project_dir, on_event=on_event, wait=wait, modules=modules, **limits)
    )


def update(
    run: str | None = None,
    *,
    onto: str | None = None,
    project_dir: StrPath | None = None,
    on_event: Listener | None = None,
    modules: Sequence[Module] = (),
) -> Result:
    """Merges a moved base into a run's branch, has an agent resolve any conflict, and checks it again."""
    return blocking(update_branch(run, onto, RunObserver(on_event), registry(modules), project_dir))


def cancel(run: str | None = None, *, project_dir: StrPath | None = None) -> Result:
    return blocking(runs.cancel(run, project_dir))


def apply(
    run: str | None = None, *, squash: bool = False, partial: bool = False, project_dir: StrPath | None = None
) -> results.Applied:
    return blocking(results.apply(run, squash=squash, partial=partial, project_dir=project_dir))
