"""Chooses where a run's sessions and checks are executed."""

from __future__ import annotations

from recif.app.choosing import with_runtime
from recif.app.project import Project
from recif.core.brief import Charter
from recif.core.config import Config
from recif.kernel.executor import Executor
from recif.kernel.folder import RunFolder
from recif.kernel.local import LocalExecutor


def ready(config: Config) -> tuple[Config, list[str]]:
    """The configuration with a runtime that can be used where sessions will run, and any notices."""
    return with_runtime(config)


def executor_for(project: Project, folder: RunFolder, charter: Charter) -> Executor:
    return LocalExecutor(project.repository, folder, charter)
