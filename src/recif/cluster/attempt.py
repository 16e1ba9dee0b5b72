"""One attempt at one job on a worker: takes its parcel, runs it as a local run would, and sends it back."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from temporalio import activity
from temporalio.exceptions import ApplicationError

from recif.cluster.heartbeat import POLL, Heartbeat
from recif.cluster.sweeper import TOKEN
from recif.core.brief import ROOT, Brief, Charter
from recif.core.config.schema import Config
from recif.core.errors import describe
from recif.core.secrets.masking import Masker, masked
from recif.core.session import Runtime
from recif.core.system.commands import Stopped
from recif.core.system.files import remove_tree
from recif.core.system.threads import in_thread
from recif.executors.local import LocalExecutor
from recif.executors.temporal.messages import (
    ORDER_FILE,
    RESULT_FILE,
    JobHandle,
    JobRequest,
    JobResult,
    packed,
)
from recif.executors.temporal.remote import Remote, files_under, unpack
from recif.kernel.executor import CommandJob, SessionJob
from recif.kernel.folder import RunFolder
from recif.runtimes.folder import Progress, SessionFolder
from recif.workspace import copies
from recif.workspace.repository import Repository

_TRANSCRIPTS = (".log", ".md", ".patch")
_LATEST = "refs/recif-worker/latest"
"""Tells the remote what this clone already has, so that a fetch brings only what is new."""


@dataclass(frozen=True)
class WorkerContext:
    """What all the jobs of one worker share."""

    name: str
    repository: Repository
    config: Config
    desk: Path
    """Holds a folder for each attempt under way."""
    sessions: asyncio.Semaphore
    say: Callable[[str], None]


class JobAttempt:
    def __init__(self, workshop: WorkerContext, ticket: JobHandle) -> None:
        self._shop, self._ticket, self._line = workshop, ticket, Heartbeat(ticket.allowance)
        self._mark = f"{ticket.run}/{os.urandom(6).hex()}"
        self._folder = RunFolder(workshop.desk, self._mark)
        self._remote = Remote(workshop.repository, workshop.config.cluster.remote, ticket.run)
        self._executor: LocalExecutor | None = None

    async def perform(self) -> JobResult:
        """When Temporal cancels it, it still saves and sends the work so far."""
        work = asyncio.create_task(self._work())
        while not work.done():
            self._line.beat()
            try:
                await asyncio.wait([work], timeout=POLL)
            except asyncio.CancelledError:
                self._line.stopping = True
            if self._line.stopping and self._executor:
                self._executor.stop()
        return work.result()

    async def _work(self) -> JobResult:
        try:
            order, executor = await in_thread(self._receive)
            self._executor = executor
            if order.session:
                return await self._session(executor, order.session)
            assert order.command
            return await self._command(executor, order.command, order.settings["copy_in"])
        except Stopped:
            raise ApplicationError(f"The worker {self._shop.name} was stopped.") from None
        except Exception as error:
            problem = Masker().text(f"On the worker {self._shop.name}: {describe(error)}")
            self._shop.say(problem)
            return JobResult("failed", progress=self._line.progress, problem=problem)
        finally:
            self._line.hang_up()
            if self._executor:
                await self._executor.close()
            await in_thread(remove_tree, self._folder.path)

    def _receive(self) -> tuple[JobRequest, LocalExecutor]:
        repository = self._shop.repository
        self._folder.path.mkdir(parents=True)
        commit, files = self._remote.receive(self._ticket.parcel)
        repository.git.attempt("update-ref", _LATEST, commit)
        order = JobRequest.load(files.pop(ORDER_FILE))
        unpack(files, self._folder.path)
        # A run may ask for the sandbox, but not lift this machine's.
        sandboxed = self._shop.config.sandbox_checks or order.settings.get("sandbox_checks", False)
        charter = Charter(
            run=self._mark,  # It marks the attempt's processes, so that ending them spares the run's others.
            brief=Brief(path=ROOT, goal="", role=""),
            config=self._shop.config.model_copy(update=order.settings | {"sandbox_checks": sandboxed}),
            base=commit,
            origin=commit,
            folder=order.folder,
        )
        return order, LocalExecutor(repository, self._folder, charter)

    def _own(self, wish: Runtime) -> Runtime:
        """The run chooses the model. The program, the endpoint and the credentials are this machine's."""
        own = self._shop.config.runtime_named(self._ticket.runtime)
        return replace(
            own,
            model=wish.model or own.model,
            effort=wish.effort or own.effort,
            context=wish.context,
            build_files="refuse" if "refuse" in (wish.build_files, own.build_files) else "shell",
        )

    async def _session(self, executor: LocalExecutor, job: SessionJob) -> JobResult:
        shop, folder = self._shop, self._folder
        title, ref = f"{self._ticket.run} {job.spec.agent} {job.name}", f"refs/recif-worker/{self._mark}"
        servers = shop.config.servers_named(job.spec.permissions.mcp)  # These too are this machine's.
        spec = replace(job.spec, runtime=self._own(job.spec.runtime), checkout="", mcp_servers=servers)
        job = replace(job, ref=job.ref and ref, spec=spec)
        self._line.connect(session := SessionFolder(folder.session(job.spec.agent, job.name)))
        (session.path / TOKEN).write_bytes(activity.info().task_token)
        while shop.sessions.locked() and not self._line.stopping:  # Taken by those of another runtime.
            await asyncio.sleep(POLL)
        if self._line.stopping:
            raise Stopped
        async with shop.sessions:
            shop.say(f"{title}: started")
            result, commit = await executor.session(job, self._line)
        session.save(Progress(result.usage))  # Even if nothing else gets back, heartbeats carry this.
        there = str(RunFolder(Path(), self._ticket.run).path)
        result = replace(result, warnings=[text.replace(str(folder.path), there) for text in result.warnings])
        made = files_under(folder.path / "logs", folder.path)
        made |= files_under(folder.path / "submodules", folder.path)
        transcripts = {name: file for name, file in made.items() if name.endswith(_TRANSCRIPTS)}
        if parcel := await self._send(
            commit, transcripts, {RESULT_FILE: json.dumps(asdict(result))}, result.left_out_commit
        ):
            await in_thread(shop.repository.git.attempt, "update-ref", "-d", ref)
        shop.say(f"{title}: {result.ending if parcel else 'too late, so its result is ignored'}")
        return JobResult("done", parcel)

    async def _command(self, executor: LocalExecutor, job: CommandJob, copied: list[str]) -> JobResult:
        finished, commit = await executor.command(job)
        # Only this machine knows its own secrets.
        masker = Masker(copies.find(self._shop.repository, copied).values())
        results = masked(finished.results, masker.variables_in(finished.results))
        parcel = await self._send(commit, {}, {}) if commit != job.commit else ""
        return JobResult(
            "done", parcel, packed(replace(finished, output=masker.text(finished.output), results=results))
        )

    async def _send(self, commit: str, files: dict[str, Path], texts: dict[str, str], also: str = "") -> str:
        """Gives the parcel, or nothing if it came too late and was taken back."""
        parcel = await in_thread(lambda: self._remote.send(commit, self._remote.store(files), texts, also))
        if await self._line.written_off():
            await in_thread(self._remote.discard, [parcel])
            return ""
        return parcel
