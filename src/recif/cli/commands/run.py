"""Commands that start, resume, steer and stop a run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, cast

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.output import at_terminal, say
from recif.core.errors import InputError, NoRepositoryError

if TYPE_CHECKING:
    from recif.app.options import LimitOptions, Options

app = typer.Typer()
RunAndText = Annotated[list[str], typer.Argument(metavar="[RUN] TEXT", show_default=False)]


@app.command()
def run(
    goal: Annotated[
        str | None, typer.Argument(metavar="[GOAL]", help="What you want, in your own words.")
    ] = None,
    goal_file: Annotated[str | None, flag("--goal-file", "Read the goal from a file.", "FILE")] = None,
    plan: Annotated[
        str | None, flag("--plan", "Skip planning and use this TOML, JSON or YAML plan.", "FILE")
    ] = None,
    checks: Annotated[
        list[str] | None, flag("--check", "A command that must pass. Repeatable.", "CMD")
    ] = None,
    protect: Annotated[
        list[str] | None, flag("--protect", "Paths that must not change. Repeatable.", "GLOB")
    ] = None,
    team: Annotated[
        str | None, flag("--team", "A team's name or folder. See `recif team list`.", "T")
    ] = None,
    preset: Annotated[str | None, flag("--preset", "solo-light or team-standard.", "P")] = None,
    topology: flags.Topology = None,
    complexity: flags.Complexity = None,
    breaker: Annotated[
        str | None, flag("--breaker", "fast, standard, critical or experiment.", "PROFILE")
    ] = None,
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    config: flags.ConfigFile = None,
    quality: flags.Quality = None,
    oversight: flags.Oversight = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="The same as --oversight autonomous.")] = False,
    jobs: flags.Jobs = None,
    max_agents: flags.MaxAgents = None,
    max_depth: flags.MaxDepth = None,
    budget_usd: flags.BudgetUsd = None,
    max_tokens: flags.MaxTokens = None,
    max_time: flags.MaxTime = None,
    init: Annotated[bool, flag("--init", "Make this folder a git repository if it is not in one.")] = False,
    snapshot: Annotated[bool, flag("--snapshot", "Start from your uncommitted changes too.")] = False,
    from_run: Annotated[
        str | None, flag("--from", "Go on from that run's branch and decisions.", "RUN")
    ] = None,
    context: Annotated[
        list[str] | None, flag("--context", "Source material: a file or folder. Repeatable.", "PATH")
    ] = None,
    out: Annotated[str | None, flag("--out", "The goal is a document: put the result here.", "DIR")] = None,
    temporal: flags.Temporal = None,
    remote: flags.Remote = None,
    detach: flags.Detach = False,
    wait: flags.Wait = False,
    dry_run: Annotated[bool, flag("--dry-run", "Show what would be used, and start nothing.")] = False,
    json: flags.Json = False,
) -> None:
    """Give a goal to the agents."""
    start(
        goal,
        cast("Options", {name: value for name, value in locals().items() if name not in ("goal", "json")}),
        json,
    )


def start(goal: str | None, options: Options, json: bool) -> None:
    from recif.app.run import runs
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
        attend(lambda observer: runs.start(goal, options, observer), json, bool(options.get("wait")))
    except NoRepositoryError:
        if not at_terminal() or not typer.confirm(
            "This folder is not a git repository. Run `git init` here?", err=True
        ):
            raise
    start(goal, options | {"init": True}, json)


@app.command()
def resume(
    run: flags.RunId = None,
    jobs: flags.Jobs = None,
    max_agents: flags.MaxAgents = None,
    max_depth: flags.MaxDepth = None,
    budget_usd: flags.BudgetUsd = None,
    max_tokens: flags.MaxTokens = None,
    max_time: flags.MaxTime = None,
    detach: flags.Detach = False,
    wait: flags.Wait = False,
    json: flags.Json = False,
) -> None:
    """Go on with a run that stopped, crashed or waited. A limit given here is the run's new total."""
    limits = cast(
        "LimitOptions",
        {name: value for name, value in locals().items() if name not in ("run", "detach", "wait", "json")},
    )

    from recif.app.run import runs
    from recif.cli.views.live import attend

    attend(lambda observer: runs.resume(run, limits, observer, detached=detach), json, wait)


@app.command()
def cancel(run: flags.RunId = None) -> None:
    """Stop a run and all its processes, saving its work."""
    from recif.app import api

    result = api.cancel(run)
    say(f"Run {result.run} is {result.status}. Its report: {result.report}")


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
    say(f"The next sessions of {agent or 'every agent'} in run {run} will be told.")


def _decide(
    done: str, approved: bool, text: str, run: str | None, agent: str | None, plan: str | None = None
) -> None:
    from recif.app.project import Project
    from recif.app.run import control

    asked, folder = control.decide(approved, text, run, agent=agent, plan=plan), Project.find().run(run)
    say(f"{done}: {asked.title}")
    if not folder.live:
        say(f"Next: recif resume {folder.run}")


@app.command()
def approve(
    run: flags.RunId = None,
    plan: Annotated[
        str | None, flag("--plan", "Approve this plan in place of the one proposed.", "FILE")
    ] = None,
    agent: flags.AgentName = None,
) -> None:
    """Agree to what a run is waiting for."""
    _decide("Approved", True, "", run, agent, plan)


@app.command()
def reject(
    run: flags.RunId = None,
    comment: Annotated[
        str, typer.Option("--comment", "-m", help="Why. It reaches the agent.", metavar="TEXT")
    ] = "",
    agent: flags.AgentName = None,
) -> None:
    """Refuse what a run is waiting for."""
    _decide("Rejected", False, comment, run, agent)


@app.command()
def answer(words: RunAndText, agent: flags.AgentName = None) -> None:
    """Answer the question that a run is waiting on."""
    run, text = _run_and_text(words)
    _decide("Answered", True, text, run, agent)
