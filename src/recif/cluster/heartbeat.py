"""A running job's line to its coordinator: progress goes out in heartbeats, allowances come in as signals."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from temporalio import activity
from temporalio.client import AsyncActivityCancelledError
from temporalio.service import RPCError, RPCStatusCode

from recif.core.session import Allowance, Usage
from recif.executors.temporal.messages import ALLOW
from recif.runtimes.folder import Progress, SessionFolder

POLL = 0.2
_NEWS_EVERY = 2.0
"""Seconds between heartbeats that only report progress. Temporal Cloud bills each one."""
_QUIET_AT_MOST = 10.0
"""Seconds. A worker hears that its job is cancelled only in answer to a heartbeat."""
_FROZEN_AT_MOST = 30
"""Seconds. A frozen session holds a place, which those who could give funds back may be waiting for."""


class Heartbeat:
    """The `Meter` of a session on a worker."""

    def __init__(self, allowance: Allowance | None) -> None:
        self._allowance = allowance or Allowance(0, 0)
        self._info = activity.info()
        self._listening: asyncio.Task[None] | None = None
        self._folder: SessionFolder | None = None
        self._sent: Progress | None = None
        self._sent_at = time.monotonic()
        self.stopping = False

    def connect(self, folder: SessionFolder) -> None:
        folder.path.mkdir(parents=True, exist_ok=True)
        self._folder, self._listening = folder, asyncio.create_task(self._listen(folder))

    def hang_up(self) -> None:
        if self._listening:
            self._listening.cancel()

    @property
    def progress(self) -> Progress | None:
        return self._folder.progress() if self._folder else None

    def beat(self) -> None:
        """Sends a heartbeat if one is due: thrice within the takeover time, and sooner if there is news."""
        progress, since = self.progress, time.monotonic() - self._sent_at
        timeout = self._info.heartbeat_timeout
        urgent = progress and progress.short_of and progress != self._sent
        alive = since >= min(timeout.total_seconds() / 3 if timeout else _QUIET_AT_MOST, _QUIET_AT_MOST)
        if urgent or alive or (since >= _NEWS_EVERY and progress != self._sent):
            activity.heartbeat(progress)
            self._sent, self._sent_at = progress, time.monotonic()

    def record(self, usage: Usage, action: str) -> None:
        self.beat()

    def allowance(self) -> Allowance:
        return self._allowance

    async def top_up(self) -> bool:
        deadline = time.monotonic() + _FROZEN_AT_MOST
        while (progress := self.progress) and progress.short_of == self._allowance:
            if self.stopping or time.monotonic() > deadline:
                return False
            await asyncio.sleep(0.02)
        return True

    async def _listen(self, folder: SessionFolder) -> None:
        client, info, heard = activity.client(), self._info, 0
        job = client.get_workflow_handle(info.workflow_id or "", run_id=info.workflow_run_id)
        while True:
            with suppress(RPCError):
                async for event in job.fetch_history_events(wait_new_event=True):
                    if event.HasField("workflow_execution_cancel_requested_event_attributes"):
                        self.stopping = True  # Sooner than the next heartbeat would tell.
                    signal = event.workflow_execution_signaled_event_attributes
                    if signal.signal_name == ALLOW and event.event_id > heard:
                        [self._allowance] = await client.data_converter.decode(
                            signal.input.payloads, [Allowance]
                        )
                        folder.save(self._allowance)
                        heard = event.event_id
            await asyncio.sleep(1)

    async def written_off(self) -> bool:
        """Whether Temporal has given this attempt up, so that nobody will read its result."""
        attempt = activity.client().get_async_activity_handle(task_token=self._info.task_token)
        try:
            await attempt.heartbeat(self.progress, rpc_timeout=self._info.heartbeat_timeout)
        except RPCError as error:
            return error.status == RPCStatusCode.NOT_FOUND
        except AsyncActivityCancelledError:
            pass  # Its coordinator asked it to stop, and is waiting for its work.
        return False
