"""Commands that show runs."""

from __future__ import annotations

from typing import Annotated

import typer

from recif.cli import completion, flags
from recif.cli.flags import flag
from recif.cli.output import say_json

app = typer.Typer()


@app.command()
def monitor(
    view: Annotated[
        str,
        typer.Argument(
            metavar="[latest|RUN|history|metrics]", show_default=False, autocompletion=completion.views
        ),
    ] = "latest",
    once: Annotated[bool, flag("--once", "Draw the run as it is now, and do not follow it.")] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Runs in the history (20, or all with --json).")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Watch a run, list past runs, or see how well teams have done."""
    from recif.app.project import Project

    project = Project.find()
    if view in ("history", "metrics"):
        from recif.app.history import History

        history = History.of(project.root)
        if json:
            return say_json(history.metrics if view == "metrics" else history.listing(limit))
        from recif.cli.watching_history import show_history, show_metrics

        return show_metrics(history.metrics) if view == "metrics" else show_history(history, limit or 20)
    from recif.app.watching import Watch

    watch = Watch(project.run(view))
    if json:
        return say_json(watch.overview)
    from recif.cli.watching_run import show_run

    return show_run(watch, follow=not once)


@app.command()
def logs(
    run: flags.RunId = None,
    agent: Annotated[
        str | None,
        typer.Argument(
            metavar="[AGENT]", help="Only this agent, such as root/api.", autocompletion=completion.agents
        ),
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the run stops.")] = False,
    full: Annotated[bool, flag("--full", "Show prompts and tool output whole.")] = False,
    json: Annotated[bool, flag("--json", "Print one JSON document, or with --follow one a line.")] = False,
) -> None:
    """Read what the agents were told, said and did."""
    from recif.app.project import Project
    from recif.app.watching import Watch
    from recif.cli.watching_logs import show_logs

    show_logs(Watch(Project.find().run(run)), agent, follow=follow, full=full, as_json=json)
