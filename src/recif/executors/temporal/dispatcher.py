"""The coordinator's side of Temporal: starts a run's jobs, finds them again, and follows them."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import WorkflowExecutionDescription, WorkflowExecutionStatus, WorkflowHandle
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError, RPCStatusCode

from recif.core.session import Allowance
from recif.executors.temporal.messages import JobHandle, JobResult, typed
from recif.executors.temporal.server import Server
from recif.executors.temporal.workflows import TASK_TIMEOUT, Job
from recif.runtimes.folder import Progress

Handle = WorkflowHandle[Any, JobResult]
Attend = Callable[[Progress | None], Awaitable[bool]]
"""Takes a job's latest progress, and says whether the job should go on."""

_POLL = 0.15
_QUEUED = PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED


class Dispatcher:
    def __init__(self, server: Server, run: str) -> None:
        self.server, self._client, self._home = server, server.client, f"recif/{run}"
        self._host = server.poller(self._home, workflows=[Job])
        self._hosting = asyncio.create_task(self._host.run())

    async def start(self, name: str, ticket: JobHandle) -> Handle:
        """Joins the job of this name if it is still running."""
        with self.server.explaining():
            return await self._client.start_workflow(
                Job.run,
                ticket,
                id=f"{self._home}/{name}",
                task_queue=self._home,
                task_timeout=TASK_TIMEOUT,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                rpc_timeout=self.server.patience,
            )

    def find(self, name: str) -> Handle:
        return self._client.get_workflow_handle_for(Job.run, f"{self._home}/{name}")

    async def allow(self, job: Handle, allowance: Allowance) -> None:
        await self._unless_gone(job.signal(Job.allow, allowance, rpc_timeout=self.server.patience))

    async def follow(self, job: Handle, attend: Attend) -> JobResult:
        """Waits for the job's end. It is withdrawn if `attend` says so, or if no worker could take it."""
        called, cancelled, problem = time.monotonic(), False, ""
        while state := await self._unless_gone(job.describe(rpc_timeout=self.server.patience)):
            if state.status != WorkflowExecutionStatus.RUNNING:
                break
            if self._hosting.done():  # Nothing would move the workflow on.
                with self.server.explaining():
                    self._hosting.result()
            wanted = await attend(await self._progress(state))
            if (runtime := self._waiting_for(state)) is None:
                called = time.monotonic()
            elif wanted and not cancelled and time.monotonic() - called > self.server.settings.patience:
                if await self.server.roll_call(runtime) is None:
                    problem = str(self.server.no_worker(runtime))
                called = time.monotonic()
            if (problem or not wanted) and not cancelled:
                await self._unless_gone(job.cancel(rpc_timeout=self.server.patience))
                cancelled = True
            await asyncio.sleep(_POLL)
        receipt = await self._receipt(job, state)
        return JobResult("failed", problem=problem) if problem and receipt.status == "withdrawn" else receipt

    async def _receipt(self, job: Handle, state: WorkflowExecutionDescription | None) -> JobResult:
        if state and state.status == WorkflowExecutionStatus.COMPLETED:
            with self.server.explaining():
                return await job.result(rpc_timeout=self.server.patience)
        if state and state.status != WorkflowExecutionStatus.CANCELED:
            return JobResult("lost", problem="Its workflow was ended from outside.")
        return JobResult("withdrawn")

    async def _progress(self, state: WorkflowExecutionDescription) -> Progress | None:
        for activity in state.raw_description.pending_activities:
            for beat in await self._client.data_converter.decode(activity.heartbeat_details.payloads):
                return typed(Progress, beat) if beat else None
        return None

    def _waiting_for(self, state: WorkflowExecutionDescription) -> str | None:
        """The runtime in whose queue the job is, until a worker takes it."""
        for activity in state.raw_description.pending_activities:
            if activity.state == _QUEUED:
                return activity.activity_id.partition(":")[2]
        return None

    async def _unless_gone(self, call: Awaitable[Any]) -> Any:
        with self.server.explaining():
            try:
                async with asyncio.timeout(self.server.settings.patience):
                    return await call
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
        return None

    async def end_strays(self) -> None:
        """Ends the checks that a dead coordinator began and that nobody has asked for again."""
        running = f"TaskQueue = '{self._home}' AND ExecutionStatus = 'Running'"
        with self.server.explaining():
            async for stray in self._client.list_workflows(running, rpc_timeout=self.server.patience):
                await self._unless_gone(self._client.get_workflow_handle(stray.id).terminate())

    async def close(self) -> None:
        with suppress(TimeoutError, RuntimeError):  # The server may be gone.
            async with asyncio.timeout(self.server.settings.patience):
                await self._host.shutdown()
                await self._hosting
