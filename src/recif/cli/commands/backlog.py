"""Commands for many tickets at once, and for pull requests."""

from __future__ import annotations

from typing import Annotated, Unpack

import typer

from recif.app.options import FLAGS, NOT_FOR_BACKLOGS, LimitOptions, Options
from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.output import say, say_json
from recif.core.translation import tr

app = typer.Typer()


@app.command()
@flags.with_options(
    *sorted((name for name in FLAGS if name not in NOT_FOR_BACKLOGS), key=flags.LIMITS.__contains__)
)
def backlog(
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="A checklist, a file of tasks, or a folder of files."),
    ] = None,
    label: Annotated[
        str | None, flag("--label", "Take the forge's open issues with this label.", "NAME")
    ] = None,
    *,
    json: flags.Json = False,
    **options: Unpack[Options],
) -> None:
    """Work through many tickets under one budget. The same command again goes on."""
    from recif.app.backlog import commands
    from recif.app.backlog.prepare import prepare
    from recif.app.modules import registry
    from recif.cli.views.backlog import attend, introduce

    introduce(prepared := prepare(file, label, options), json)
    wait, detach = bool(options.get("wait")), bool(options.get("detach"))
    attend(
        lambda observer: commands.start(prepared, observer, registry()),
        prepared.backlog.id,
        json,
        wait,
        detach,
    )


@app.command()
def pr(
    run: flags.RunId = None,
    draft: Annotated[bool, flag("--draft", "Make it a draft, even if the work is delivered.")] = False,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Push a run's branch, and open or update its pull request."""
    from recif.app.modules import registry
    from recif.app.project import Project
    from recif.app.pulls.commands import open_pull
    from recif.cli.views.live import with_progress

    project = Project.find()
    folder = project.run(run)
    opened = with_progress(
        lambda observer: open_pull(project, folder, observer, registry(), draft, config), json
    )
    if json:
        return say_json(opened)
    for warning in opened.warnings:
        say(tr("Warning: {text}", text=warning), error=True)
    say(tr("Draft: {url}", url=opened.url) if opened.draft else opened.url)
    return say(tr("Next: {command}", command=f"recif follow {folder.run}"))


@app.command()
@flags.with_options("budget_usd", "max_tokens")
def follow(
    run: flags.RunId = None,
    once: Annotated[bool, flag("--once", "Act on what is new now, and stop.")] = False,
    max_rounds: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Rounds for each pull request (5).")
    ] = None,
    config: flags.ConfigFile = None,
    *,
    json: flags.Json = False,
    **limits: Unpack[LimitOptions],
) -> None:
    """Act on the reviews, failed checks and conflicts of a run's pull request, or of a backlog's."""
    from recif.app.backlog.follow import follow
    from recif.app.modules import registry
    from recif.app.project import Project
    from recif.app.pulls.commands import Following
    from recif.cli.views.live import with_progress
    from recif.cli.views.memory_review import offer_rules

    asked = Following(once, max_rounds, limits, config, say=lambda text: say(text, error=json))
    result = with_progress(lambda observer: follow(Project.find(), run, asked, observer, registry()), json)
    if json:
        say_json(result)
    for pull in [] if json else result.pulls:
        say(" ".join(filter(None, [pull.url, f"({pull.status})", pull.reason])))
    if not json:
        offer_rules()
    raise typer.Exit(result.exit_code)
