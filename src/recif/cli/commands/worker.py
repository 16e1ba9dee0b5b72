"""`recif worker`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, cast

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.output import say

if TYPE_CHECKING:
    from recif.app.options import Options

app = typer.Typer()


@app.command()
def worker(
    temporal: flags.Temporal = None,
    remote: flags.Remote = None,
    config: flags.ConfigFile = None,
    jobs: Annotated[int | None, flag("--jobs", "Sessions at once, and as many checks (4).", "N")] = None,
) -> None:
    """Take sessions and checks from runs on other machines, until stopped."""
    import asyncio

    from recif.app.run.executors import require_cluster

    require_cluster()
    from recif.cluster.worker import serve

    options = {"temporal": temporal, "remote": remote, "config": config, "jobs": jobs}
    asyncio.run(serve(cast("Options", options), lambda line: say(line, error=True)))
