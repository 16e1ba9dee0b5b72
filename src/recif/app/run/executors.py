"""Chooses where a run's sessions and checks are executed."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import cast

from recif.app.project import Project
from recif.app.runtimes import vendors, with_runtime
from recif.core.brief import Charter
from recif.core.config.schema import Config
from recif.core.errors import PreflightError, how_to_add
from recif.executors.local import LocalExecutor
from recif.kernel.executor import Executor
from recif.kernel.folder import RunFolder


def require_cluster() -> None:
    if not find_spec("temporalio"):
        raise PreflightError("Work on several machines needs the `cluster` extra.", how_to_add("cluster"))


def _cluster(module: str) -> ModuleType:
    """By name, since that package builds on this one and few runs need it."""
    require_cluster()
    return import_module(f"recif.executors.temporal.{module}")


def _is_spread(config: Config) -> bool:
    return bool(config.cluster.temporal or config.cluster.remote)


def panel(config: Config) -> list[str]:
    """The runtimes that a panel of reviewers can draw on where sessions will run."""
    return cast(list[str], _cluster("preflight").vendors(config)) if _is_spread(config) else vendors(config)


def ready(config: Config) -> tuple[Config, list[str]]:
    """The configuration with a runtime that can be used where sessions will run, and any notices."""
    if _is_spread(config):
        return cast(tuple[Config, list[str]], _cluster("preflight").ready(config))
    return with_runtime(config)


def executor_for(project: Project, folder: RunFolder, charter: Charter) -> Executor:
    kind = _cluster("executor").ClusterExecutor if _is_spread(charter.config) else LocalExecutor
    return cast(Executor, kind(project.repository, folder, charter))
