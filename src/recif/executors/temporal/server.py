"""The connection to Temporal, and the queues of one project."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

from temporalio.client import Client, WorkflowFailureError
from temporalio.envconfig import ClientConfig
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RPCError
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

import recif
from recif.core.config.cluster import ClusterSettings
from recif.core.errors import PreflightError
from recif.core.formats.text import headline
from recif.core.secrets.masking import Masker
from recif.executors.temporal.messages import PROTOCOL, Offer
from recif.executors.temporal.remote import project_name
from recif.executors.temporal.workflows import TASK_TIMEOUT, RollCall

CHECKS = ""
"""In place of a runtime: the queue that every worker serves."""
_HOW_TO_CONNECT = (
    "Check the address and that the server is up (`temporal server start-dev` starts one). "
    "A secured server needs TEMPORAL_API_KEY or TEMPORAL_TLS_*, and maybe TEMPORAL_NAMESPACE."
)


@cache
def _quiet_runtime() -> Runtime:
    """Failures come as exceptions. The SDK's own log would repeat them on every retry."""
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(filter="off")))


def _unusable(settings: ClusterSettings, error: Exception) -> PreflightError:
    cause = headline(Masker().text(str(error)), 400) or f"no answer in {settings.patience:g} s"
    return PreflightError(
        f"The Temporal server at {settings.temporal} cannot be used: {cause}", _HOW_TO_CONNECT
    )


@dataclass(frozen=True)
class Server:
    client: Client
    settings: ClusterSettings

    @classmethod
    async def connect(cls, settings: ClusterSettings) -> Server:
        """Takes the namespace, key and certificates from where Temporal's own tools do."""
        try:
            options = ClientConfig.load_client_connect_config()
            options["target_host"] = settings.temporal
            async with asyncio.timeout(settings.patience):
                return cls(await Client.connect(**options, runtime=_quiet_runtime()), settings)
        except (RuntimeError, OSError, ValueError) as error:
            raise _unusable(settings, error) from None

    @property
    def patience(self) -> timedelta:
        return timedelta(seconds=self.settings.patience)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except (RPCError, TimeoutError, RuntimeError) as error:
            raise _unusable(self.settings, error) from None

    def queue(self, runtime: str) -> str:
        work = f"sessions/{runtime}" if runtime else "checks"
        return f"recif-{PROTOCOL}/{project_name(self.settings.remote)}/{work}"

    def poller(self, queue: str, **options: Any) -> Worker:
        """It caches nothing and asks for one task at a time, so that little waits on it if it dies."""
        return Worker(
            self.client,
            task_queue=queue,
            build_id=recif.__version__,
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_cached_workflows=0,
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            activity_task_poller_behavior=PollerBehaviorSimpleMaximum(1),
            **options,
        )

    async def roll_call(self, runtime: str) -> list[Offer] | None:
        """All the runtimes of a worker that has this one. None if there is no such worker."""
        try:
            with self.explaining():
                async with asyncio.timeout(2 * self.settings.patience + 5):
                    return await self.client.execute_workflow(
                        RollCall.run,
                        id=f"recif/roll-call/{os.urandom(8).hex()}",
                        task_queue=self.queue(runtime),
                        execution_timeout=self.patience,
                        task_timeout=TASK_TIMEOUT,
                        rpc_timeout=self.patience,
                    )
        except WorkflowFailureError:
            return None

    def no_worker(self, runtime: str) -> PreflightError:
        settings, having = self.settings, f" with the runtime '{runtime}'" if runtime else ""
        command = f"recif worker --temporal {settings.temporal} --remote {Masker().text(settings.remote)}"
        return PreflightError(
            f"No worker{having} answered on {settings.temporal} within {settings.patience:g} s.",
            f"Start one{' on a machine that has it' if runtime else ''}: {command}",
        )
