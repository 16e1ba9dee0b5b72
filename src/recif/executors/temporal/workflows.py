"""The two Temporal workflows. Each is one activity, so neither needs Temporal's sandbox."""

from __future__ import annotations

from datetime import timedelta
from typing import cast

from temporalio import exceptions, workflow
from temporalio.common import RetryPolicy

from recif.core.session import Allowance
from recif.executors.temporal.messages import ALLOW, INTRODUCE, PERFORM, JobHandle, JobResult, Offer, typed
from recif.runtimes.folder import Progress

TASK_TIMEOUT = timedelta(seconds=2)
"""How long a process that has just died can hold up a workflow."""
_UNLIMITED = timedelta(days=365)  # Sessions and checks enforce their own time limits.


@workflow.defn(name="recif.job", sandboxed=False)
class Job:
    """Hosted by the coordinator, so that it can be cancelled or given up when no worker is left."""

    @workflow.run
    async def run(self, ticket: JobHandle) -> JobResult:
        try:
            receipt = await workflow.execute_activity(
                PERFORM,
                ticket,
                result_type=JobResult,
                activity_id=f"{PERFORM}:{ticket.runtime}",
                task_queue=ticket.queue,
                start_to_close_timeout=_UNLIMITED,
                heartbeat_timeout=timedelta(seconds=ticket.takeover),
                retry_policy=RetryPolicy(maximum_attempts=ticket.attempts),
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )
        except exceptions.ActivityError as error:
            return _without_result(error.cause, ticket)
        return cast(JobResult, receipt)

    @workflow.signal(name=ALLOW)
    def allow(self, allowance: Allowance) -> None:
        """The worker reads these from the history, which works even if the coordinator has since died."""


def _without_result(cause: BaseException | None, ticket: JobHandle) -> JobResult:
    if isinstance(cause, exceptions.CancelledError):
        return JobResult("withdrawn")
    if isinstance(cause, exceptions.TimeoutError):
        last = next((typed(Progress, beat) for beat in cause.last_heartbeat_details if beat), None)
        return JobResult("lost", progress=last, problem=f"Its worker was silent for {ticket.takeover:g} s.")
    return JobResult("lost", problem=str(cause))


@workflow.defn(name="recif.roll-call", sandboxed=False)
class RollCall:
    """Hosted by workers. Temporal's list of pollers would not do: it keeps the dead and drops the busy."""

    @workflow.run
    async def run(self) -> list[Offer]:
        """The runtimes of whichever worker answers, in its order of preference."""
        offers = await workflow.execute_local_activity(INTRODUCE, start_to_close_timeout=TASK_TIMEOUT)
        return typed(list[Offer], offers)
