"""Follows a run from the terminal: its progress, its questions, Ctrl-C, and how it ended."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable, Coroutine
from contextlib import closing
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import typer

from recif.app.project import Project
from recif.app.run.drafts import DRAFT
from recif.app.run.driver import RunObserver
from recif.app.run.outputs import current_result
from recif.cli.views.output import at_terminal, columns, say, say_json
from recif.cli.views.progress import ProgressView
from recif.core.brief import Charter
from recif.core.events import Answered, Asked
from recif.core.formats.text import duration, tokens
from recif.core.plan import walk
from recif.core.prompts import clip
from recif.core.translation import shown, tr
from recif.reports.narration import describe_start, question_text
from recif.reports.outcome import next_commands, outcome, remarks
from recif.reports.proof import proof_line
from recif.reports.result import EXIT_CODES, Result, preview_of
from recif.reports.state import RunState

T = TypeVar("T")
ActionOf = Callable[[RunObserver], Coroutine[Any, Any, Result]]


async def _cancelled_by_signals(action: Coroutine[Any, Any, T]) -> T | None:
    task = asyncio.create_task(action)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    await asyncio.wait([task])
    return None if task.cancelled() else task.result()


def until_signalled(action: Coroutine[Any, Any, T]) -> T | None:
    """Runs an action to its end. None if a signal, such as Ctrl-C, stopped it."""
    return asyncio.run(_cancelled_by_signals(action))


def with_progress(action: Callable[[RunObserver], Coroutine[Any, Any, T]], json: bool) -> T:
    """Runs an action that may start runs, and shows those."""
    with closing(ProgressView(to_stderr=json)) as progress:
        if (result := until_signalled(action(RunObserver(progress.show)))) is None:
            raise typer.Exit(EXIT_CODES["interrupted"])
        return result


def attend(action: ActionOf, json: bool, wait: bool = False, project_dir: Path | None = None) -> NoReturn:
    progress = ProgressView(to_stderr=json)

    def ask(asked: Asked, state: RunState) -> Answered | None:
        from recif.cli.views.questions import put

        progress.close()
        return put(asked, state)

    try:
        result = until_signalled(action(RunObserver(progress.show, ask if at_terminal() else None, wait)))
    finally:
        progress.close()
    if progress.state is None:
        raise typer.Exit(EXIT_CODES["interrupted"])
    latest = result or current_result(Project.find(project_dir).run(progress.state.charter.run))
    if json:
        say_json(latest)
    else:
        _summarise(progress.state, latest)
        if result and any(note.kind == "memory" for note in progress.state.notes):
            from recif.cli.views.memory_review import offer_rules

            offer_rules(latest.run, project_dir)
    raise typer.Exit(
        latest.exit_code if result or latest.status == "delivered" else EXIT_CODES["interrupted"]
    )


def _summarise(state: RunState, result: Result) -> None:
    say()
    if result.status == "running":
        say(tr("Run {run} goes on in the background.", run=result.run))
    else:
        say("\n".join(filter(None, [proof_line(state), outcome(result), *remarks(result)])))
    for asked in state.questions.values():
        say(f"\n{clip(question_text(asked), 6000)}\n")
    if any(asked.plan for asked in state.questions.values()):
        draft = Path(result.report).with_name(DRAFT)
        say(tr("To change the plan, edit {file} before you approve.", file=draft) + "\n")
    report = Path(result.report)
    rows = [
        *([] if result.out else [(tr("Branch"), result.branch)]),
        *([(tr("Result"), result.out)] if result.out and result.status == "delivered" else []),
        *([(tr("Pull request"), result.pr.url)] if result.pr else []),
        (
            tr("Cost"),
            f"{shown(state.cost)}, {shown(tokens(result.tokens))}, {shown(duration(result.seconds))}",
        ),
        (tr("Report"), report.relative_to(Path.cwd()) if report.is_relative_to(Path.cwd()) else report),
    ]
    following = [
        ("" if index else tr("Next"), command) for index, command in enumerate(next_commands(state, result))
    ]
    say(columns(following if result.status == "running" else rows + following))


def show_preview(charter: Charter, json: bool) -> None:
    preview = preview_of(charter)
    if json:
        return say_json(preview)
    import tomlkit

    charter = preview.charter
    config, plan = charter.config, charter.brief.plan
    runtime = config.runtime_named(config.runtime)
    tasks = [(tr("Task"), "; ".join([task.name, *task.checks])) for task in walk(plan.tasks if plan else [])]
    program = [(tr("Command"), " ".join(runtime.command))] if runtime.command else []
    say(columns([*describe_start(charter, config.limits), *program, *tasks, (tr("From"), charter.base[:12])]))
    say(f"\n{tomlkit.dumps(config.model_dump(mode='json', exclude_none=True))}")
    return say(tr("This was a dry run: nothing was started."))
