"""Commands for getting started."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.output import at_terminal, columns, say, say_json
from recif.core.translation import shown, tr

app = typer.Typer()


@app.command()
def demo(
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    folder: Annotated[
        Path | None, flag("--dir", "Where to put the sample project. A scratch folder by default.", "DIR")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Run the real engine on a sample project. With no --runtime, it needs no account."""
    from recif.app.modules import registry
    from recif.app.run import runs
    from recif.cli.views.live import attend
    from recif.demo import stage

    project = stage.lay_out(folder)
    say(shown(stage.REAL if runtime else stage.SCRIPTED), error=json)
    say(tr("The sample project is in {folder}", folder=project) + "\n", error=json)
    attend(
        lambda observer: runs.start(stage.GOAL, stage.options(project, runtime, model), observer, registry()),
        json,
        project_dir=project,
    )


@app.command()
def doctor(
    config: flags.ConfigFile = None,
    json: flags.Json = False,
    runtime: flags.Runtime = None,
    really: Annotated[
        bool, flag("--try", "Also run one tiny real session on each runtime, for about $0.25 each at most.")
    ] = False,
) -> None:
    """Show which runtimes this machine has, who pays for each, and what to do next."""
    from recif.app.doctor import Diagnosis, diagnose
    from recif.cli.views import doctor as view

    def announce(so_far: Diagnosis, cost: str) -> None:
        say(f"{view.runtimes(so_far)}\n{cost}\n", error=json)

    diagnosis = diagnose(config_file=config, runtime=runtime, before_trying=announce if really else None)
    if json:
        say_json(diagnosis)
    else:
        say(
            view.verdict(diagnosis)
            if diagnosis.tried
            else f"{view.runtimes(diagnosis)}\n{view.verdict(diagnosis)}"
        )
    raise typer.Exit(0 if diagnosis.ready else 1)


@app.command()
def init(
    sector: flags.Sector = None,
    complexity: flags.Complexity = None,
    topology: flags.Topology = None,
    oversight: flags.Oversight = None,
    quality: flags.Quality = None,
) -> None:
    """Save how you like to work as this project's configuration. With no flag, it asks."""
    answers = {name: value for name, value in locals().items() if value is not None}

    from recif.app.teams.manage import save_answers
    from recif.cli.views.wizard import preferences

    say(tr("Saved {file}", file=save_answers(answers or (preferences() if at_terminal() else {}))))
    say(tr("Next: {command}", command=tr('recif run "your goal"')))


@app.command()
def modules(config: flags.ConfigFile = None, json: flags.Json = False) -> None:
    """List the built-in modules and this project's own, and show which are on."""
    from recif.app.modules import list_modules

    found = list_modules(config)
    if json:
        return say_json(found)
    return say(
        columns([("on" if each.on else "off", each.name, each.category, each.description) for each in found])
    )
