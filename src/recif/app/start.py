"""Starts and resumes a person's run, with what it needs of a forge. Few do, so that is imported late."""

from __future__ import annotations

from typing import Any

from recif.app.options import LimitOptions, Options, StrPath
from recif.app.project import Project
from recif.app.run import runs
from recif.app.run.driver import RunObserver
from recif.core.brief import Charter
from recif.core.events import RunStarted
from recif.kernel.journal import JournalReader
from recif.modules.registry import Registry
from recif.reports.result import Result


def _from_forge(goal: str | None, options: Options) -> tuple[str | None, dict[str, Any]]:
    if options.get("issue") is None and not options.get("pr"):
        return goal, {}
    from recif.app.pulls.commands import for_new_run

    return for_new_run(goal, options)


async def _with_pull(
    result: Result, folder: StrPath | None, observer: RunObserver, registry: Registry
) -> Result:
    from recif.app.pulls.commands import with_pull

    return await with_pull(Project.find(folder), result, observer, registry)


def preview(goal: str | None, options: Options) -> Charter:
    goal, fields = _from_forge(goal, options)
    return runs.preview(goal, options).model_copy(update=fields)


async def start(goal: str | None, options: Options, observer: RunObserver, registry: Registry) -> Result:
    goal, fields = _from_forge(goal, options)
    result = await runs.start(goal, options, observer, registry, **fields)
    if options.get("pr") and not options.get("detach"):
        return await _with_pull(result, options.get("project_dir"), observer, registry)
    return result


async def resume(
    run: str | None,
    limits: LimitOptions,
    observer: RunObserver,
    registry: Registry,
    project_dir: StrPath | None = None,
    detached: bool = False,
) -> Result:
    result = await runs.resume(run, limits, observer, registry, project_dir, detached, by_person=True)
    started = next(JournalReader(Project.find(project_dir).run(result.run).journal).new_events())
    if isinstance(started, RunStarted) and started.charter.opens_pull and not detached:
        return await _with_pull(result, project_dir, observer, registry)
    return result
