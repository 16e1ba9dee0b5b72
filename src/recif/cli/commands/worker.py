"""`recif worker`."""

from __future__ import annotations

from typing import Annotated

import typer

from recif.app.options import Options
from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.output import say

app = typer.Typer()


@app.command()
def worker(
    temporal: Annotated[str | None, flags.option("temporal")] = None,
    remote: Annotated[str | None, flags.option("remote")] = None,
    config: flags.ConfigFile = None,
    jobs: Annotated[int | None, flag("--jobs", "Sessions at once, and as many checks (4).", "N")] = None,
) -> None:
    """Take sessions and checks from runs on other machines, until stopped."""
    import asyncio

    from recif.app.run.executors import require_cluster

    require_cluster()
    from recif.cluster.worker import serve

    options = Options(temporal=temporal, remote=remote, config=config, jobs=jobs)
    asyncio.run(serve(options, lambda line: say(line, error=True)))
