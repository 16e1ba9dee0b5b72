"""What the shell offers when Tab is pressed."""

from __future__ import annotations

from contextlib import suppress

import typer

from recif.core.errors import RecifError

VIEWS = ("latest", "history", "metrics")


def runs(incomplete: str) -> list[str]:
    """Completes a run's id, the newest first."""
    from recif.app.project import Project
    from recif.kernel.folder import RunFolder

    with suppress(RecifError, OSError):
        folders = reversed(RunFolder.all(Project.find().root))
        return [folder.run for folder in folders if folder.run.startswith(incomplete)]
    return []


def views(incomplete: str) -> list[str]:
    return [*(view for view in VIEWS if view.startswith(incomplete)), *runs(incomplete)]


def agents(context: typer.Context, incomplete: str) -> list[str]:
    from recif.app.monitor.follow import RunFollower
    from recif.app.project import Project

    with suppress(RecifError, OSError):
        state = RunFollower(Project.find().run(context.params.get("run"))).state
        return [path for path in state.agents if path.startswith(incomplete)]
    return []
