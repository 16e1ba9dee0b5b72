"""Commands for getting started."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.output import at_terminal, columns, say, say_json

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
    say(f"{stage.REAL if runtime else stage.SCRIPTED}\nThe sample project is in {project}\n", error=json)
    attend(
        lambda observer: runs.start(stage.GOAL, stage.options(project, runtime, model), observer, registry()),
        json,
        project_dir=project,
    )


@app.command()
def doctor(config: flags.ConfigFile = None, json: flags.Json = False) -> None:
    """Show which runtimes this machine has, and what to do next."""
    from recif.app.doctor import diagnose

    diagnosis = diagnose(config_file=config)
    if json:
        say_json(diagnosis)
    else:
        rows = [
            (
                each.name,
                "found" if each.usable else "missing",
                each.version or "-",
                each.sandbox or "-",
                " ".join(" ".join(each.advice).split()),
            )
            for each in diagnosis.runtimes
        ]
        say(f"{columns([('Runtime', 'State', 'Version', 'Sandbox', 'Next'), *rows])}\n")
        say(
            "\n".join(["Not ready.", *diagnosis.problems])
            if diagnosis.problems
            else f'Ready, with {diagnosis.runtime}. Next: recif run "your goal"'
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

    say(f"Saved {save_answers(answers or (preferences() if at_terminal() else {}))}")
    say('Next: recif run "your goal"')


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
