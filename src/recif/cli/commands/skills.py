"""Commands for the skills and roles that agents propose."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recif.cli import flags
from recif.cli.commands.memory_queue import Team, open_memory
from recif.cli.flags import flag
from recif.cli.views.output import columns, say, say_json
from recif.core.formats.text import counted, dollars, headline

if TYPE_CHECKING:
    from recif.memory.skills import Candidate, Skills
    from recif.reports.comparison import Attempt

commands = typer.Typer(help="Try, promote and roll back what agents propose.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="SKILL", help="Its name or its id.")]


def _data(skills: Skills, candidate: Candidate) -> dict[str, object]:
    trials = [trial.model_dump() | {"verdict": trial.verdict} for trial in candidate.trials]
    return candidate.model_dump() | {"trials": trials, "obstacles": skills.obstacles(candidate)}


def _standing(skills: Skills, candidate: Candidate) -> str:
    lines = []
    for trial in candidate.trials:
        rows = [
            (
                f"  {headline(each.task)}",
                f"{each.passed_without}/{each.tries}",
                f"{each.passed_with}/{each.tries}",
                "" if each.used else "not counted: no agent was given it",
            )
            for each in trial.scores
        ]
        lines += [
            f"Trial of {trial.time[:10]}: {trial.verdict}",
            columns([("  task", "without", "with", ""), *rows]),
        ]
    if review := candidate.last("review"):
        opinion = "sound" if review.data.get("passed") else "not sound"
        lines.append(f"Review by a {review.by}: {opinion}. {review.reason}")
    if candidate.status != "candidate":
        return "\n".join([*lines, f"It is {candidate.status}."])
    return "\n".join(
        [*lines, *(skills.obstacles(candidate) or [f"It is ready: recif skill promote {candidate.id}"])]
    )


@commands.command("list")
def list_(json: flags.Json = False) -> None:
    """List proposed skills and changes to roles."""
    from recif.app.memory.skills import skills_of

    with open_memory() as memory:
        every = (skills := skills_of(memory)).all()
        if json:
            return say_json([_data(skills, candidate) for candidate in every])
        rows = [
            (
                each.id,
                each.kind,
                each.name,
                each.status,
                each.trials[-1].verdict if each.trials else "no trial",
                headline(each.description),
            )
            for each in every
        ]
        return say(columns(rows) or "No skill has been proposed.")


@commands.command()
def show(name: Name, json: flags.Json = False) -> None:
    """Show a candidate as a diff, with its trials and what it still needs."""
    from recif.app.memory.skills import skills_of

    with open_memory() as memory:
        candidate = (skills := skills_of(memory)).find(name)
        if json:
            return say_json(_data(skills, candidate) | {"diff": skills.diff(candidate)})
        title = f"The {candidate.kind} {candidate.name} ({candidate.id}), proposed by {candidate.author}"
        return say("\n\n".join([title, skills.diff(candidate), _standing(skills, candidate)]))


def _progress(attempt: Attempt) -> None:
    result = "passed" if attempt.passed else f"failed. {attempt.problem}"
    say(f"  {headline(attempt.task)}, {attempt.arm} it: {result}", error=True)


@commands.command()
def trial(
    name: Name,
    tasks: Annotated[
        Path | None, flag("--tasks", "Tasks with checks. By default, past runs are replayed.", "FILE")
    ] = None,
    repeat: Annotated[
        int, typer.Option("--repeat", min=1, metavar="N", help="Tries of each task, each way.")
    ] = 1,
    budget_usd: Annotated[float | None, flag("--budget-usd", "Dollars for the whole trial.", "X")] = None,
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    config: flags.ConfigFile = None,
    team: Team = None,
    json: flags.Json = False,
) -> None:
    """Run tasks with and without a candidate. If it is stopped, the same command goes on."""
    import asyncio

    from recif.app.memory import skills as use
    from recif.app.trials.tasks import load_tasks

    settings = {} if budget_usd is None else {"memory": {"loop_budget_usd": budget_usd}}
    with open_memory(runtime=runtime, model=model, config=config, team=team, settings=settings) as memory:
        candidate = (skills := use.skills_of(memory)).find(name)
        chosen = load_tasks(tasks) if tasks else use.past_tasks(skills, candidate)
        planned = use.plan_trial(skills, candidate, chosen, memory.options, repeat)
        if tasks:
            planned.refuse_if_visible(tasks)
        say(
            f"{counted(planned.size, 'run')}, within {dollars(memory.settings.loop_budget_usd)} in all.",
            error=True,
        )
        candidate = asyncio.run(use.run_trial(skills, candidate, planned, _progress))
        return say_json(_data(skills, candidate)) if json else say(_standing(skills, candidate))


@commands.command()
def review(
    name: Name,
    sound: Annotated[bool, flag("--sound", "You have read it and find it sound. No model is asked.")] = False,
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    config: flags.ConfigFile = None,
) -> None:
    """Have the curator review a candidate."""
    import asyncio

    from recif.app.memory import skills as use

    with open_memory(runtime=runtime, model=model, config=config) as memory:
        candidate = (skills := use.skills_of(memory)).find(name)
        if sound:
            skills.record_review(candidate, "person", True, "They read it.")
        else:
            asyncio.run(use.review(skills, candidate, memory.options))
        say(_standing(skills, skills.find(candidate.id)))


@commands.command()
def promote(name: Name) -> None:
    """Put a candidate to use. It needs a gain with no regression, and a review."""
    from recif.app.memory.skills import skills_of

    with open_memory() as memory:
        candidate = (skills := skills_of(memory)).promote(name)
        say(f"Wrote {skills.file_of(candidate)}. To undo: recif skill rollback {candidate.id}")


@commands.command()
def reject(name: Name, reason: Annotated[str, flag("--reason", "For the record.", "TEXT")] = "") -> None:
    """Turn a candidate down."""
    from recif.app.memory.skills import skills_of

    with open_memory() as memory:
        say(f"Rejected {skills_of(memory).reject(name, reason).name}.")


@commands.command()
def rollback(name: Name) -> None:
    """Undo a promotion, and bring back what it replaced."""
    from recif.app.memory.skills import skills_of

    with open_memory() as memory:
        say(f"Rolled back {skills_of(memory).rollback(name).name}.")
