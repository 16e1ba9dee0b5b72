"""The executor that sends sessions and checks to workers, and mirrors each session in the run's logs."""

from __future__ import annotations

import asyncio
import json
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from recif.core.brief import Charter
from recif.core.errors import RecifError
from recif.core.formats.text import digest
from recif.core.session import Allowance, Ending, Runtime, SessionResult
from recif.core.system.commands import Finished, Stopped
from recif.core.system.threads import in_thread
from recif.executors.local import lost
from recif.executors.temporal.dispatcher import Dispatcher, Handle
from recif.executors.temporal.messages import (
    NAME,
    ORDER_FILE,
    RESULT_FILE,
    JobHandle,
    JobRequest,
    JobResult,
    unpacked,
)
from recif.executors.temporal.remote import Remote, files_under, unpack
from recif.executors.temporal.server import CHECKS, Server
from recif.kernel.executor import CommandJob, SessionJob
from recif.kernel.folder import RunFolder
from recif.runtimes.folder import Progress, SessionFolder
from recif.runtimes.watch import Meter
from recif.workspace.repository import Repository

_SHARED_SETTINGS = (
    "setup",
    "setup_timeout",
    "copy_in",
    "check_env",
    "max_new_files",
    "max_file_mb",
    "sandbox_checks",
)
_CHECK_ATTEMPTS = 4
_FORGOTTEN = "The Temporal server no longer has it."


def _name(job: SessionJob) -> str:
    """The same for every coordinator of the run, which is how a new one finds the session."""
    return f"{job.spec.agent}:{job.name}"


class ClusterExecutor:
    def __init__(self, repository: Repository, folder: RunFolder, charter: Charter) -> None:
        self._repository, self._folder, self._charter = repository, folder, charter
        self._remote = Remote(repository, charter.config.cluster.remote, charter.run)
        self._dispatcher: Dispatcher | None = None
        self._connecting = asyncio.Lock()
        self._unsettled: set[str] = set()
        """Sessions whose results may still be on their way, for a later coordinator to collect."""
        self._stopping = False

    async def _connected(self) -> Dispatcher:
        async with self._connecting:
            if not self._dispatcher:
                server = await Server.connect(self._charter.config.cluster)
                self._dispatcher = Dispatcher(server, self._charter.run)
            return self._dispatcher

    @cached_property
    def _context(self) -> dict[str, str]:
        return self._remote.store(files_under(self._folder.context, self._folder.path))

    def _order(self, session: SessionJob | None = None, command: CommandJob | None = None) -> str:
        settings = {name: getattr(self._charter.config, name) for name in _SHARED_SETTINGS}
        return JobRequest(self._charter.folder, settings, session, command).dump()

    async def _ticket(self, order: str, commit: str, runtime: str, also: str = "") -> JobHandle:
        server = (await self._connected()).server
        parcel = await in_thread(lambda: self._remote.send(commit, self._context, {ORDER_FILE: order}, also))
        return JobHandle(self._charter.run, parcel, runtime, server.queue(runtime), server.settings.takeover)

    def _mirror(self, job: SessionJob) -> SessionFolder:
        folder = SessionFolder(self._folder.session(job.spec.agent, job.name))
        folder.path.mkdir(parents=True, exist_ok=True)
        return folder

    async def session(self, job: SessionJob, meter: Meter) -> tuple[SessionResult, str]:
        chosen = job.spec.runtime
        wish = Runtime(
            model=chosen.model, effort=chosen.effort, context=chosen.context, build_files=chosen.build_files
        )
        order = self._order(
            session=replace(job, spec=replace(job.spec, runtime=wish, checkout="", mcp_servers={}))
        )
        ticket = await self._ticket(
            order, job.commit, chosen.options.get(NAME, chosen.kind), job.left_out_commit
        )
        dispatcher = await self._connected()
        if meter.stopping:
            raise Stopped
        self._mirror(job).save(allowance := meter.allowance())
        self._unsettled.add(_name(job))
        handle = await dispatcher.start(_name(job), replace(ticket, allowance=allowance))
        if outcome := await self._follow(job, meter, handle):
            return outcome
        if meter.stopping:
            raise Stopped
        return SessionResult("lost", detail=_FORGOTTEN), job.commit

    async def adopt(self, job: SessionJob, meter: Meter) -> tuple[SessionResult, str] | None:
        mirror = self._mirror(job)
        if result := mirror.result():  # It came in just before the crash.
            meter.record(result.usage, "")
            saved = await in_thread(self._repository.resolve, job.ref) if job.ref else job.commit
            return (result, saved) if saved else (lost(job, result), job.commit)
        self._unsettled.add(_name(job))
        handle = (await self._connected()).find(_name(job))
        if progress := mirror.progress():
            meter.record(progress.usage, progress.action)
        await self._allow(handle, mirror, meter.allowance())
        return await self._follow(job, meter, handle)

    async def _allow(self, handle: Handle, mirror: SessionFolder, allowance: Allowance) -> None:
        mirror.save(allowance)
        await (await self._connected()).allow(handle, allowance)

    async def _attend(
        self, handle: Handle, mirror: SessionFolder, meter: Meter, progress: Progress | None
    ) -> bool:
        if progress:
            if progress != mirror.progress():
                mirror.save(progress)
            meter.record(progress.usage, progress.action)
        if progress and progress.short_of == mirror.allowance() and not meter.stopping:
            if not await meter.top_up():
                return False
            await self._allow(handle, mirror, meter.allowance())
        return not meter.stopping

    async def _follow(
        self, job: SessionJob, meter: Meter, handle: Handle
    ) -> tuple[SessionResult, str] | None:
        """None if the session never started."""
        mirror, outcome = self._mirror(job), None
        receipt = await (await self._connected()).follow(handle, partial(self._attend, handle, mirror, meter))
        if receipt.parcel:
            outcome = await in_thread(self._collect, job, receipt.parcel)
        elif receipt.status != "withdrawn" or mirror.progress():
            outcome = _unfinished(receipt, mirror), job.commit
        if outcome:
            mirror.save(Progress(outcome[0].usage))
            mirror.save(outcome[0])
            meter.record(outcome[0].usage, "")
        self._unsettled.discard(_name(job))
        return outcome

    def _collect(self, job: SessionJob, parcel: str) -> tuple[SessionResult, str]:
        commit, files = self._remote.receive(parcel)
        places = (f"{self._mirror(job).path.relative_to(self._folder.path)}/", "submodules/")
        unpack({name: files[name] for name in files if name.startswith(places)}, self._folder.path)
        result = SessionResult.load(json.loads(files[RESULT_FILE]))
        if result.left_out_commit:
            self._repository.set_ref(f"{job.ref}-left-out", result.left_out_commit)
        if job.ref:
            self._repository.set_ref(job.ref, commit)
        return result, commit

    async def command(self, job: CommandJob) -> tuple[Finished, str]:
        async def attend(_: Progress | None) -> bool:
            return not self._stopping

        order = self._order(command=job)
        ticket, dispatcher = await self._ticket(order, job.commit, CHECKS), await self._connected()
        name = f"check:{digest(order, length=16)}"
        handle = await dispatcher.start(name, replace(ticket, attempts=_CHECK_ATTEMPTS))
        receipt = await dispatcher.follow(handle, attend)
        if receipt.finished and receipt.parcel:
            return receipt.finished, (await in_thread(self._remote.receive, receipt.parcel))[0]
        if receipt.finished:
            return unpacked(receipt.finished), job.commit
        if self._stopping:
            raise Stopped
        raise RecifError(f"A check could not be run. {receipt.problem or _FORGOTTEN}")

    def stop(self) -> None:
        self._stopping = True

    async def close(self) -> None:
        """Also clears up after earlier coordinators. The run's outcome stands even if that fails."""
        if not self._unsettled:
            with suppress(RecifError):
                await (await self._connected()).end_strays()
            with suppress(RecifError):
                await in_thread(self._remote.clear)
        if self._dispatcher:
            await self._dispatcher.close()


def _unfinished(receipt: JobResult, mirror: SessionFolder) -> SessionResult:
    """What it had spent still counts. A fault that would only recur pauses the run."""
    usage = (receipt.progress or mirror.progress() or Progress()).usage
    ending: Ending = "refused" if receipt.status == "failed" else "lost"
    return SessionResult(ending, detail=receipt.problem or _FORGOTTEN, usage=usage)
