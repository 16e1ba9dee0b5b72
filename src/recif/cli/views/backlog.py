"""Shows a backlog: what it will do, each ticket as it goes, and the summary."""

from __future__ import annotations

import time
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

import typer

from recif.app.backlog.commands import BacklogObserver
from recif.app.backlog.prepare import Prepared
from recif.app.backlog.status import result_of_backlog
from recif.app.backlog.store import Backlog, BacklogFolder
from recif.app.backlog.tickets import Ticket
from recif.app.project import Project
from recif.cli.views.choices import confirm
from recif.cli.views.live import until_signalled
from recif.cli.views.memory_review import offer_rules
from recif.cli.views.output import at_terminal, columns, say, say_json
from recif.cli.views.questions import interruptibly
from recif.core.formats.text import dollars, duration, headline, strip_controls
from recif.core.secrets.masking import Masker
from recif.core.translation import shown, term, tr
from recif.reports.backlog import BacklogResult, by_need, details, tally
from recif.reports.narration import describe_start
from recif.reports.outcome import outcome
from recif.reports.result import EXIT_CODES, Result, preview_of

_PAUSE = 1


def introduce(prepared: Prepared, to_stderr: bool) -> None:
    backlog = prepared.backlog
    places = {ticket.key: str(number) for number, ticket in enumerate(backlog.tickets, 1)}
    rows = [(tr("Backlog"), backlog.id)] if prepared.project else []
    rows += describe_start(preview_of(prepared.charter).charter, backlog.limits)
    rows += [(tr("Note"), shown(notice)) for notice in backlog.notices]
    for ticket in backlog.tickets:
        after = tr(" (after {numbers})", numbers=", ".join(map(places.__getitem__, ticket.needs)))
        rows.append((places[ticket.key], headline(ticket.title, 90) + after * bool(ticket.needs)))
    say(f"{Masker().text(columns(rows))}\n", error=to_stderr)


def _ask(backlog: Backlog) -> bool | None:
    question = tr("Start all these tickets within {limits}?", limits=shown(str(backlog.limits)))
    return interruptibly(lambda: confirm(question))


def attend(
    action: Callable[[BacklogObserver], Coroutine[Any, Any, BacklogResult]],
    backlog: str,
    json: bool,
    wait: bool,
    detach: bool,
) -> NoReturn:
    def progress(ticket: Ticket, result: Result | None) -> None:
        said = (
            tr("Started.")
            if result is None
            else " ".join([outcome(result), result.pr.url if result.pr else ""])
        )
        say(Masker().text(f"[{headline(ticket.title, 50)}] {said}".rstrip()), error=json)

    result = until_signalled(action(BacklogObserver(progress, _ask if at_terminal() else None, wait, detach)))
    latest = result or result_of_backlog(project := Project.find(), BacklogFolder(project.root, backlog))
    say_json(latest) if json else say(f"\n{summary(latest)}")
    if result and result.status != "dry-run" and not (json or detach):
        offer_rules()
    raise typer.Exit(result.exit_code if result else EXIT_CODES["interrupted"])


def summary(result: BacklogResult) -> str:
    if result.status == "dry-run":
        return tr("This was a dry run: nothing was started.")
    lines, width = [], max([11, *(len(term(item.status)) for item in result.items)])
    for heading, items in by_need(result.items).items():
        lines.append(heading)
        for item in items:
            place = item.pr.url if item.pr else item.branch or ""
            lines.append(f"  {term(item.status):<{width}} {headline(item.title, 60)}  {place}".rstrip())
            more = [*details(item)[:4], *([tr("Next: {command}", command=item.next)] if item.next else [])]
            lines += [f"{'':{width + 3}}{line}" for line in more]
        lines.append("")
    cost = tr("unknown") if result.cost_usd is None else shown(dollars(result.cost_usd))
    rows = [(tr("Backlog"), result.backlog), (tr("Cost"), f"{cost}, {shown(duration(result.seconds))}")]
    rows += [(tr("Next"), result.next)] if result.next else []
    return "\n".join([*lines, tally(result), *([columns(rows)] if result.backlog else [])])


def show(project: Project, folder: BacklogFolder, follow: bool) -> None:
    """Prints a backlog as it stands. At a terminal, it first follows a live one to its end."""
    from rich.live import Live
    from rich.text import Text

    from recif.cli.views.run import console

    if follow and folder.live and (screen := console()).is_terminal and not screen.is_dumb_terminal:
        with Live(console=screen, auto_refresh=False, transient=True) as live:
            while folder.live:
                live.update(Text(strip_controls(summary(result_of_backlog(project, folder)))), refresh=True)
                time.sleep(_PAUSE)
    say(summary(result_of_backlog(project, folder)))
