"""Commands that start, resume, steer and stop a run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Unpack

import typer

from recif.app.options import FLAGS, LimitOptions, Options
from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.choices import confirm
from recif.cli.views.output import at_terminal, say, say_json
from recif.core.errors import InputError, NoRepositoryError
from recif.core.translation import shown, term, tr

if TYPE_CHECKING:
    from recif.app.backlog.store import BacklogFolder
    from recif.app.project import Project

app = typer.Typer()
RunAndText = Annotated[list[str], typer.Argument(metavar="[RUN] TEXT", show_default=False)]


@app.command()
@flags.with_options(*sorted(FLAGS, key=flags.LIMITS.__contains__))
def run(
    goal: Annotated[
        str | None, typer.Argument(metavar="[GOAL]", help="What you want, in your own words.")
    ] = None,
    *,
    json: flags.Json = False,
    **options: Unpack[Options],
) -> None:
    """Give a goal to the agents."""
    start(goal, options, json)


def start(goal: str | None, options: Options, json: bool) -> None:
    from recif.app import start as runs
    from recif.app.modules import registry
    from recif.cli.views.live import attend, show_preview

    if at_terminal():
        from recif.cli.views.wizard import complete

        goal, options = complete(goal, options)
    elif options.get("team") == flags.ASK:
        raise InputError("--team needs a name.", "See the choices: recif team list")
    if options.get("dry_run"):
        show_preview(runs.preview(goal, options), json)
        return
    try:
        attend(
            lambda observer: runs.start(goal, options, observer, registry()), json, bool(options.get("wait"))
        )
    except NoRepositoryError:
        if not at_terminal() or not confirm(tr("This folder is not a git repository. Run `git init` here?")):
            raise
    start(goal, options | {"init": True}, json)


@app.command()
@flags.with_options(*flags.LIMITS)
def resume(
    run: flags.RunId = None,
    *,
    detach: flags.Detach = False,
    wait: flags.Wait = False,
    json: flags.Json = False,
    **limits: Unpack[LimitOptions],
) -> None:
    """Go on with a run or a backlog that stopped. A limit given here is its new total."""
    from recif.app import start as runs
    from recif.app.modules import registry
    from recif.cli.views.live import attend

    if found := _backlog(run):
        from recif.app.backlog import commands
        from recif.cli.views import backlog

        backlog.attend(
            lambda observer: commands.resume(*found, limits, observer, registry()),
            found[1].run,
            json,
            wait,
            detach,
        )
    attend(lambda observer: runs.resume(run, limits, observer, registry(), detached=detach), json, wait)


def _backlog(name: str | None) -> tuple[Project, BacklogFolder] | None:
    """Finds the backlog that a name stands for, if it does."""
    from recif.app.backlog.store import BacklogFolder
    from recif.app.project import Project

    folder = BacklogFolder.named((project := Project.find()).root, name)
    return (project, folder) if folder else None


@app.command()
def cancel(run: flags.RunId = None) -> None:
    """Stop a run or a backlog and all its processes, saving its work."""
    from recif.app import api

    if found := _backlog(run):
        from recif.app.backlog_api import cancel_backlog

        whole = cancel_backlog(found[1].run)
        facts = {"run": whole.backlog, "status": term(whole.status), "file": whole.report}
        return say(tr("Backlog {run} is {status}. Its summary: {file}", **facts))
    result = api.cancel(run)
    return say(
        tr(
            "Run {run} is {status}. Its report: {file}",
            run=result.run,
            status=term(result.status),
            file=result.report,
        )
    )


@app.command()
def takeover(
    run: flags.RunId = None,
    agent: Annotated[
        str | None, typer.Argument(metavar="[AGENT]", help="Needed only if several are at work.")
    ] = None,
    json: flags.Json = False,
) -> None:
    """Stop one agent, and get a folder with its work to go on with by hand."""
    from recif.app.run import takeover

    if run and not agent and not run[0].isdigit() and run != "latest" and not run.startswith("recif/"):
        run, agent = None, run
    taken = takeover.takeover(run, agent)
    if taken.warning:
        say(shown(taken.warning), error=True)
    if json:
        return say_json(taken)
    say(tr("{agent} is stopped. Its work is in:", agent=taken.agent))
    say(f"\n  {taken.path}\n")
    return say(tr("When you are done, from your project: {command}", command=f"recif resume {taken.run}"))


def _run_and_text(words: list[str]) -> tuple[str | None, str]:
    if len(words) > 2:
        raise InputError("There are too many arguments.", "Put the text in quotes.")
    return (words[0] if len(words) == 2 else None), words[-1]


@app.command()
def tell(words: RunAndText, agent: flags.AgentName = None) -> None:
    """Say something to the next session of every agent, or of one."""
    from recif.app.run import control

    run, text = _run_and_text(words)
    run = control.tell(text, run, agent=agent or "root")
    say(
        tr(
            "The next sessions of {agent} in run {run} will be told.",
            agent=agent or tr("every agent"),
            run=run,
        )
    )


def _decide(
    done: str, approved: bool, text: str, run: str | None, agent: str | None, plan: str | None = None
) -> None:
    from recif.app.project import Project
    from recif.app.run import control

    if found := _backlog(run):
        from recif.app.backlog import commands, status

        if not (backlog := found[1]).read().approved:
            commands.decide(backlog, approved)
            say(tr("{name}: {text}", name=done, text=shown(str(backlog.read().limits))))
            if approved and not backlog.live:
                say(tr("Next: {command}", command=f"recif resume {backlog.run}"))
            return
        run = status.asking(backlog)
    asked, folder = control.decide(approved, text, run, agent=agent, plan=plan), Project.find().run(run)
    say(tr("{name}: {text}", name=done, text=shown(asked.title)))
    if not (folder.live or (whole := found[1] if found else folder).live):
        say(tr("Next: {command}", command=f"recif resume {whole.run}"))


@app.command()
def approve(
    run: flags.RunId = None,
    plan: Annotated[
        str | None, flag("--plan", "Approve this plan in place of the one proposed.", "FILE")
    ] = None,
    agent: flags.AgentName = None,
) -> None:
    """Agree to what a run is waiting for."""
    _decide(tr("Approved"), True, "", run, agent, plan)


@app.command()
def reject(
    run: flags.RunId = None,
    comment: Annotated[
        str, typer.Option("--comment", "-m", help="Why. It reaches the agent.", metavar="TEXT")
    ] = "",
    agent: flags.AgentName = None,
) -> None:
    """Refuse what a run is waiting for."""
    _decide(tr("Rejected"), False, comment, run, agent)


@app.command()
def answer(words: RunAndText, agent: flags.AgentName = None) -> None:
    """Answer the question that a run is waiting on."""
    run, text = _run_and_text(words)
    _decide(tr("Answered"), True, text, run, agent)
