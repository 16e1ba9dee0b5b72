import os
from pathlib import Path

import pytest
from support.project import task

import recif


@pytest.fixture
def run(project):
    """Runs a fixed plan in this process, with no reviewer. By default it has one task, `a`."""

    def run(*tasks, **options):
        plan = {"tasks": list(tasks or [task("a")])}
        return recif.run("Do it", plan=plan, quality="standard", project_dir=project.root, **options)

    return run


@pytest.fixture
def pooled():
    """The folder of a pooled worktree, by name."""
    return lambda name="work-1": next(Path(os.environ["RECIF_HOME"]).glob(f"worktrees/*/{name}"))
