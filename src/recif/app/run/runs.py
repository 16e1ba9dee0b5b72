"""Starts and resumes runs."""

from __future__ import annotations

import asyncio
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from recif.app.options import LimitOptions, Options, StrPath
from recif.app.project import Project, refuse_agents, state_of
from recif.app.run.charter import build_charter
from recif.app.run.driver import Driver, RunObserver
from recif.app.run.executors import ready
from recif.app.run.inputs import RunInputs, read_inputs
from recif.app.run.outputs import current_result
from recif.app.run.takeover import give_back
from recif.app.settings import check_flags
from recif.core.brief import Charter
from recif.core.errors import InputError, PreflightError
from recif.core.events import RunStarted
from recif.core.system.git import Git
from recif.core.system.places import DRAFTS, OWN_FOLDER, RUNS
from recif.core.translation import language
from recif.kernel.folder import RunFolder
from recif.kernel.journal import JournalReader
from recif.modules.registry import Registry
from recif.reports.result import Result
from recif.workspace.pool import Pool
from recif.workspace.repository import Repository

_PREFLIGHT_PATIENCE = 20


def preview(goal: str | None, options: Options) -> Charter:
    """What a run would start from. Nothing is created or started."""
    inputs = read_inputs(goal, options)
    if inputs.project:
        return build_charter(inputs, inputs.project)
    with TemporaryDirectory() as folder:
        repository = Repository.create(Path(folder))
        if inputs.options.get("init"):
            repository.git = Git(
                inputs.start, [f"--git-dir={repository.git_folder}", f"--work-tree={inputs.start}"]
            )
        return build_charter(inputs, Project(inputs.start, repository))


@contextmanager
def _undone_on_bad_input(inputs: RunInputs) -> Iterator[list[Path]]:
    """Removes the folders added to the list, and those of Récif's own that were not there before."""
    root = inputs.project.root if inputs.project else inputs.start
    made = [path for path in (root / OWN_FOLDER, root / RUNS, root / ".git") if not path.exists()]
    pool = Pool(inputs.project.repository) if inputs.project else None
    new_pool = pool and not pool.folder.exists()
    try:
        yield made
    except InputError:
        # A session has run, so there is something to lose.
        if any((path / "logs").exists() for path in made):
            raise
        if pool and new_pool:
            pool.remove_idle()
        if len(RunFolder.all(root)) > 1:  # Another run has begun to share them.
            made = [path for path in made if path.parent.name == "runs"]
        for path in made:
            shutil.rmtree(path, ignore_errors=True)
        raise


def project_for(inputs: RunInputs) -> Project:
    """Gives the project, with a new repository if it has none."""
    return inputs.project or Project(
        inputs.start, Repository.create(inputs.start / ("" if inputs.options.get("init") else DRAFTS))
    )


def _create(inputs: RunInputs, made: list[Path], run: str) -> tuple[Project, RunFolder, Charter]:
    project = project_for(inputs)
    charter = build_charter(inputs, project, run)
    folder = RunFolder(project.root, charter.run)
    made.append(folder.path)
    try:
        folder.create()
        if inputs.earlier and inputs.earlier.charter.context:
            shutil.copytree(project.run(charter.follows).context, folder.context)
        inputs.context.save(folder.context)
    except OSError as error:
        raise PreflightError(f"{error.filename}: {error.strerror}.", "Fix that, and run it again.") from None
    return project, folder, charter


async def start(
    goal: str | None, options: Options, observer: RunObserver, registry: Registry, **fields: Any
) -> Result:
    """Starts a run. `fields` are those of its charter that the caller has settled, such as `run`."""
    refuse_agents()
    inputs = read_inputs(goal, options)
    if options.get("detach") and registry.given:
        raise InputError("A detached run cannot be given `modules`.", "Put them in .recif/modules/.")
    with _undone_on_bad_input(inputs) as made:
        project, folder, charter = _create(inputs, made, fields.get("run", ""))
        charter = charter.model_copy(update={"given_modules": registry.given_names, **fields})
        started = RunStarted(charter=charter, language=language())
        with Driver(project, folder, observer, registry, started) as driver:
            if not options.get("detach"):
                return await driver.drive()
        return await _await_preflight(folder, detach(project, folder, wait=observer.wait))


def detach(project: Project, folder: RunFolder, *flags: str, wait: bool = False) -> subprocess.Popen[bytes]:
    """Has a process of its own session resume the run, so that it outlives the terminal."""
    resuming = ["resume", folder.run, *flags, *(["--wait"] if wait else [])]
    with (folder.path / "coordinator.log").open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "recif", *resuming],
            cwd=project.root,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


async def await_start(process: subprocess.Popen[bytes], has_started: Callable[[], object]) -> None:
    """Stays for a short pre-flight, so that a mistake is reported to the one who made it."""
    deadline = time.monotonic() + _PREFLIGHT_PATIENCE
    while process.poll() is None and not has_started() and time.monotonic() < deadline:
        await asyncio.sleep(0.1)


async def _await_preflight(folder: RunFolder, process: subprocess.Popen[bytes]) -> Result:
    await await_start(process, lambda: state_of(folder).root.started)
    result = current_result(folder)
    if process.poll() == InputError.exit_code:
        raise PreflightError(result.reason or (folder.path / "coordinator.log").read_text())
    return result


async def _join(folder: RunFolder, observer: RunObserver, detached: bool) -> Result:
    """Follows a run that another process drives."""
    reader, live = JournalReader(folder.journal), True
    while live:
        live = folder.live and not detached
        for event in reader.new_events():
            if observer.on_event:
                observer.on_event(event)
        await asyncio.sleep(0.1 * live)
    return current_result(folder)


async def resume(
    run: str | None,
    limits: LimitOptions,
    observer: RunObserver,
    registry: Registry,
    project_dir: StrPath | None = None,
    detached: bool = False,
    by_person: bool = False,
) -> Result:
    """Goes on with a run. If a person asks for it, that ends their takeovers."""
    refuse_agents()
    given = {name: value for name, value in limits.items() if value is not None}
    check_flags(given)
    project = Project.find(project_dir)
    folder = project.run(run)
    given_back = give_back(project, folder) if by_person else None
    if given_back and (folder := given_back).live:
        return await _join(folder, observer, detached)
    with Driver(project, folder, observer, registry) as driver:
        state = driver.state
        if state.ended and state.ended.final:
            return driver.stored_result()
        # One of them may be a judge, and the run must not deliver without it.
        if missing := sorted(set(state.charter.given_modules) - set(registry.given_names)):
            problem = f"Run {folder.run} was started from Python with the modules {', '.join(missing)}."
            raise InputError(problem, f'Give them again: recif.resume("{folder.run}", modules=[...])')
        ready(driver.charter.config)
        folder.cancel.unlink(missing_ok=True)
        wanted = state.limits.model_validate(state.limits.model_dump() | given)
        if not detached:
            try:
                return await driver.resume(wanted)
            except PreflightError as error:
                driver.fail_preflight(error)
                raise
        driver.reopen(wanted)
    process = detach(project, folder, wait=observer.wait)
    while process.poll() is None and not folder.live:
        await asyncio.sleep(0.05)
    return current_result(folder)


async def cancel(run: str | None = None, project_dir: StrPath | None = None) -> Result:
    """Stops every process of the run and saves its work, whether or not its coordinator is alive."""
    refuse_agents()
    project = Project.find(project_dir)
    folder = project.run(run)
    folder.cancel.touch()
    while folder.live:
        await asyncio.sleep(0.05)
    ended = state_of(folder).ended
    if not (ended and ended.is_closed):
        with suppress(PreflightError), Driver(project, folder, RunObserver(), Registry()) as driver:
            driver.reopen()
            return await driver.drive()
    return current_result(folder)
