"""Chooses where a run's sessions and checks are executed."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import ContextVar
from importlib.util import find_spec

from recif.app.project import Project
from recif.app.runtimes import runtime_notices, vendors, with_runtime
from recif.core.brief import Charter
from recif.core.config.schema import Config
from recif.core.errors import PreflightError, how_to_add
from recif.executors.local import LocalExecutor
from recif.kernel.executor import Executor
from recif.kernel.folder import RunFolder
from recif.runtimes.launcher import launcher

local_executor: ContextVar[type[LocalExecutor] | None] = ContextVar("local_executor", default=None)
"""Set it to give runs begun in this context another executor for this machine, by API or command line."""


def require_cluster() -> None:
    if not find_spec("temporalio"):
        raise PreflightError("Work on several machines needs the `cluster` extra.", how_to_add("cluster"))


def _is_spread(config: Config) -> bool:
    """Tells whether the run uses several machines. Only then is Temporal imported, which is slow."""
    if spread := bool(config.cluster.temporal or config.cluster.remote):
        require_cluster()
    return spread


def panel(config: Config) -> list[str]:
    """Lists the runtimes that a panel of reviewers can draw on where sessions will run."""
    if not _is_spread(config):
        return vendors(config)
    from recif.executors.temporal import preflight

    return preflight.vendors(config)


def ready(config: Config, reviewers: Sequence[str] = ()) -> tuple[Config, list[str]]:
    """Returns the configuration with a runtime that can be used where sessions will run, and any notices."""
    if not _is_spread(config):
        config, notices = with_runtime(config)
        return config, [*notices, *runtime_notices(config, reviewers)]
    from recif.executors.temporal import preflight

    return preflight.ready(config)


def executor_for(project: Project, folder: RunFolder, charter: Charter) -> Executor:
    if not (given := local_executor.get()):
        launcher.warm()  # It gets ready while the pre-flight runs.
    if not _is_spread(charter.config):
        return (given or LocalExecutor)(project.repository, folder, charter)
    from recif.executors.temporal.executor import ClusterExecutor

    return ClusterExecutor(project.repository, folder, charter)
