"""`recif compare`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from recif.cli import flags
from recif.cli.flags import flag
from recif.cli.views.choices import confirm
from recif.cli.views.output import at_terminal, columns, say, say_json
from recif.core.errors import InputError
from recif.core.formats.text import counted, dollars, duration
from recif.core.translation import tr

if TYPE_CHECKING:
    from recif.app.trials.compare import ComparisonPlan
    from recif.reports.comparison import Attempt, Comparison

app = typer.Typer()


@app.command()
def compare(
    tasks: Annotated[
        str | None, typer.Argument(metavar="TASKS", help="A file of tasks, or `sample`.")
    ] = None,
    history: Annotated[
        int | None, flag("--history", "Instead, make this many tasks from recent commits.", "N")
    ] = None,
    against: Annotated[
        list[str] | None, flag("--against", "Configurations, such as solo,dev-squad (the default).", "A,B")
    ] = None,
    repeat: Annotated[int, flag("--repeat", "Attempts at each task under each of them (3).", "N")] = 3,
    budget_usd: Annotated[float | None, flag("--budget-usd", "Dollars for each attempt.", "X")] = None,
    max_tokens: Annotated[int | None, flag("--max-tokens", "Tokens for each attempt.", "N")] = None,
    max_time: Annotated[float | None, flag("--max-time", "Time for each attempt.", "TIME")] = None,
    runtime: flags.Runtime = None,
    model: flags.Model = None,
    quality: flags.Quality = None,
    config: flags.ConfigFile = None,
    fresh: Annotated[bool, flag("--fresh", "Forget the attempts and commits tried so far.")] = False,
    yes: Annotated[bool, flag("--yes", "Do not ask before it starts.")] = False,
    dry_run: Annotated[bool, flag("--dry-run", "Show the most it can spend, and start no agent.")] = False,
    json: flags.Json = False,
) -> None:
    """Run the same tasks under several configurations, and see which passes hidden checks."""
    from recif.app.options import Options
    from recif.app.trials.compare import FromHistory, set_up
    from recif.reports.comparison import comparison_of

    options = Options(runtime=runtime, model=model, quality=quality, config=config)
    options |= Options(budget_usd=budget_usd, max_tokens=max_tokens, max_time=max_time)
    if (tasks is None) == (history is None):
        raise InputError("Give either tasks or --history.", "For example: recif compare --history 10")
    source = FromHistory(history or 0, fresh, partial(say, error=True)) if tasks is None else tasks
    setup = set_up(source, against or ["solo,dev-squad"], repeat, options)
    if history and (found := len(setup.trial.tasks)) < history:
        say(f"Warning: recent commits gave {counted(found, 'task')}, not {history}.", error=json)
    say(_stakes(setup), error=json)
    if (made := setup.trial.made) and not fresh:
        say(f"It keeps {counted(made, 'attempt')} from before. Add --fresh to start again.", error=json)
    if dry_run:
        return say_json({"version": 1, "size": setup.trial.size, "most": setup.most}) if json else None
    if at_terminal() and not yes and not confirm(tr("Start?")):
        raise typer.Abort
    if fresh:
        setup.trial.discard()
    attempts = _attend(setup, json)
    comparison = comparison_of(attempts)
    if json:
        return say_json({**comparison.model_dump(), "most": setup.most, "attempts": attempts})
    return say(_tables(comparison, repeat))


def _stakes(setup: ComparisonPlan) -> str:
    from recif.reports.comparison import can_tell

    trial, most = setup.trial, setup.most
    lines = [
        f"{counted(trial.size, 'attempt')}: {counted(len(trial.tasks), 'task')}, "
        f"{counted(trial.repeat, 'time')} each, under {', '.join(arm.name for arm in trial.arms)}.",
        f"The most it can spend: {dollars(most['budget_usd'])} ({dollars(most['budget_usd'] / trial.size)} "
        f"an attempt), {counted(int(most['max_tokens']), 'token')}, {duration(most['max_time'])}.",
    ]
    if not can_tell(len(trial.tasks), len(trial.arms), trial.repeat):
        lines.append("Warning: so few attempts cannot show a clear difference. Add tasks, or raise --repeat.")
    if unscored := [task.name for task in trial.tasks if not task.hidden]:
        lines.append(f"Warning: with no hidden checks, these pass by being delivered: {', '.join(unscored)}.")
    return "\n".join(lines)


def _money(amount: float | None) -> str:
    return "unknown" if amount is None else dollars(amount)


def _attend(setup: ComparisonPlan, json: bool) -> list[Attempt]:
    import asyncio
    from itertools import count

    numbers = count(1)

    def show(attempt: Attempt) -> None:
        result = f"{'passed' if attempt.passed else 'failed'} ({attempt.status})"
        spent = f"cost {_money(attempt.cost_usd)}, {duration(attempt.seconds)}"
        say(
            f"{next(numbers)}/{setup.trial.size} {attempt.task}, {attempt.arm}: {result}, {spent}",
            error=json,
        )
        if attempt.problem:
            say(f"    {attempt.problem}", error=json)

    try:
        return asyncio.run(setup.trial.run(show))
    except KeyboardInterrupt:
        say("Interrupted. The same command goes on from here.", error=True)
        raise typer.Exit(130) from None


def _tables(comparison: Comparison, repeat: int) -> str:
    standings = comparison.configurations
    totals = [
        (
            each.name,
            f"{each.passed}/{each.attempts}",
            f"{each.pass_rate:.0%} ({each.interval[0]:.0%} to {each.interval[1]:.0%})",
            _money(each.cost_usd),
            _money(each.cost_per_pass_usd) if each.passed else "-",
            f"{each.tokens:,}",
            duration(each.seconds),
        )
        for each in standings
    ]
    by_task = [
        (task, *(f"{each.passed_by_task[task]}/{repeat}" for each in standings))
        for task in standings[0].passed_by_task
    ]
    overclaimed = [
        f"{each.name} delivered {counted(each.overclaimed, 'attempt')} that failed the hidden checks."
        for each in standings
        if each.overclaimed
    ]
    heading = ("", "Passed", "Rate (95% interval)", "Mean cost", "Per pass", "Mean tokens", "Mean time")
    parts = [
        columns([("", *(each.name for each in standings)), *by_task]),
        columns([heading, *totals]),
        "\n".join([*overclaimed, comparison.verdict]),
    ]
    return "".join(f"\n{part}\n" for part in parts).rstrip()
