"""Commands that show runs."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from recif.cli import completion, flags
from recif.cli.flags import flag
from recif.cli.views.output import say, say_json
from recif.core.errors import InputError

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
    """Watch a run or a backlog, list past runs, or see how well teams have done."""
    from recif.app.project import Project

    project = Project.find()
    if view in ("history", "metrics"):
        from recif.app.monitor.history import History

        history = History.of(project.root)
        if json:
            return say_json(history.metrics if view == "metrics" else history.listing(limit))
        from recif.cli.views.history import show_history, show_metrics

        return show_metrics(history.metrics) if view == "metrics" else show_history(history, limit or 20)
    from recif.app.backlog.store import BacklogFolder
    from recif.app.monitor.follow import RunFollower

    if folder := BacklogFolder.named(project.root, view):
        from recif.app.backlog.status import result_of_backlog
        from recif.cli.views.backlog import show

        return (
            say_json(result_of_backlog(project, folder)) if json else show(project, folder, follow=not once)
        )
    watch = RunFollower(project.run(view))
    if json:
        return say_json(watch.overview)
    from recif.cli.views.run import show_run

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
    from recif.app.monitor.follow import RunFollower
    from recif.app.project import Project
    from recif.cli.views.logs import show_logs

    show_logs(RunFollower(Project.find().run(run)), agent, follow=follow, full=full, as_json=json)


@app.command()
def report(
    run: flags.RunId = None,
    html: Annotated[bool, flag("--html", "Write one self-contained page to share.")] = False,
    out: Annotated[Path | None, flag("--out", "Write it to this file.", "FILE")] = None,
    json: flags.Json = False,
) -> None:
    """Print a run's report, or write the whole run as a web page."""
    from recif.app.monitor.follow import RunFollower
    from recif.app.project import Project
    from recif.web import documents, snapshot

    project = Project.find()
    watch = RunFollower(project.run(run))
    text = snapshot.snapshot(project, watch) if html else documents.report_text(watch, project.repository)
    if not (file := out or (watch.folder.path / "report.html" if html else None)):
        return say_json({"run": watch.folder.run, "text": text}) if json else say(text.rstrip())
    try:
        file.write_text(text, "utf-8", "replace")
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}.", "Give --out a file in a folder that exists.") from None
    if json:
        return say_json({"run": watch.folder.run, "file": file.resolve()})
    if html:
        say(
            "The page holds the run's prompts, transcripts and diffs. Read it before you share it.",
            error=True,
        )
    return say(str(file))


@app.command()
def web(
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="7324 if it is free. 0 is any free one.")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Serve a dashboard to watch and steer runs, on this machine only."""
    from recif.app.project import Project
    from recif.web.server import serve

    def announce(link: str) -> None:
        if json:
            return say_json({"url": link})
        return say(
            f"The dashboard is at {link}\nAnyone here with that link can steer your runs. Ctrl-C stops it."
        )

    with suppress(KeyboardInterrupt):
        serve(Project.find(), port, announce)
