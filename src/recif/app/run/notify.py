"""Tells the world outside about a run: the `notify` command, and traces. Neither can harm the run."""

from __future__ import annotations

import json
import logging
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from recif.core.errors import RecifError, describe, how_to_add
from recif.core.events import Asked, Event, RunStarted
from recif.core.formats.text import digest, headline, strip_controls
from recif.core.model import Record
from recif.core.system.commands import execute
from recif.core.system.processes import shell
from recif.kernel import journal
from recif.kernel.folder import RunFolder
from recif.reports.outcome import stored_outcome
from recif.reports.result import Result, result_of
from recif.reports.state import RunState

FORMAT = 1
TIMEOUT = 30
_FACTS = ("event", "run", "status", "message", "goal", "agent", "branch", "report", "backlog", "pr")
_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def _once(folder: Path, news: str, what: str, send: Callable[[], None]) -> None:
    """Sends news unless the folder has a receipt for it. A failure is only a warning."""
    receipt = folder / "announced" / digest(news, length=16)
    if receipt.exists():
        return
    try:
        send()
        receipt.parent.mkdir(exist_ok=True)
        receipt.touch()
    except Exception as error:
        logging.getLogger("recif").warning("Warning: %s failed. %s", what, strip_controls(describe(error)))


def _run_command(command: str, project: Path, facts: dict[str, str], result: Record) -> None:
    document = json.dumps({"version": FORMAT, **facts, "result": result.model_dump(mode="json")})
    env = os.environ | {f"RECIF_NOTIFY_{name.upper()}": value for name, value in facts.items()}
    with TemporaryFile() as stdin, TemporaryFile() as log:
        os.pwrite(stdin.fileno(), f"{document}\n".encode(), 0)
        code = execute(shell(command), project, env, TIMEOUT, stdin=stdin, log=log).exit_code
        if code is None:
            raise RecifError(f"It was stopped after {TIMEOUT} s.", "End it with & to let it run on.")
        if code:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 1000))
            raise RecifError(f"It exited with code {code}.", log.read().decode(errors="replace"))


def notify(command: str, project: Path, folder: Path, news: str, result: Record, **facts: str) -> None:
    """Runs the `notify` command, if there is one, once for each piece of news about a run or a backlog."""
    facts = dict.fromkeys(_FACTS, "") | facts
    facts |= {
        "message": headline(" ".join(facts["message"].split()), 500),
        "goal": headline(facts["goal"], 200),
    }
    if command:
        _once(folder, news, "the notify command", partial(_run_command, command, project, facts, result))


class Notifier:
    def __init__(self, folder: RunFolder, state: RunState, ends: bool = True) -> None:
        """`ends` is whether the run's end is news. In a backlog, only the end of the whole is."""
        self._folder, self._state, self._config, self._ends = folder, state, state.charter.config, ends
        self._sender = ThreadPoolExecutor(1, "recif-notify")
        """One thread, so that news arrives in order and no agent waits for it."""
        self._sent: dict[str, Future[None]] = {}

    def add(self, event: Event) -> None:
        """Takes each new event, after the state has."""
        if isinstance(event, Asked) and self._config.notify:
            self._ask(event, result_of(self._state, str(self._folder.report), live=True))

    def finish(self, result: Result) -> None:
        """Called once the report is written. It also sends what a crash kept from being sent."""
        ended = self._state.ended
        if self._config.notify and ended:
            if ended.status == "waiting" and not ended.reset_at:
                for asked in self._state.questions.values():
                    self._ask(asked, result)
            elif self._ends:
                self._notify(f"end {ended.at}", "end", stored_outcome(result), result)
        if self._config.otel != "off" and any(map(os.environ.get, _ENDPOINTS)):
            self._trace()
        wait(self._sent.values())

    def _send(self, news: str, send: Callable[[], None]) -> None:
        if news not in self._sent:
            self._sent[news] = self._sender.submit(send)

    def _ask(self, asked: Asked, result: Result) -> None:
        self._notify(f"question {asked.question}", "question", asked.title, result, asked.agent)

    def _notify(self, news: str, event: str, message: str, result: Result, agent: str = "") -> None:
        folder = self._folder
        # The journal's copy of the command has its secrets masked, such as a webhook's.
        command = journal.unmasked(
            RunStarted(charter=self._state.charter), folder.private
        ).charter.config.notify
        facts = {
            "event": event,
            "run": result.run,
            "status": result.status,
            "message": message,
            "goal": self._state.charter.brief.goal,
            "agent": agent,
            "branch": result.branch,
            "report": result.report if event == "end" else "",
            "backlog": self._state.charter.backlog,
        }
        self._send(news, partial(notify, command, folder.project, folder.path, news, result, **facts))

    def _trace(self) -> None:
        from recif.reports.spans import Span, traces

        def prompt_of(agent: str, session: str) -> str:
            with suppress(OSError):
                return (self._folder.session(agent, session) / "prompt.md").read_text("utf-8", "replace")
            return ""

        def export(trace: Span) -> None:
            try:
                from recif.app.run import tracing
            except ImportError:
                fix = f'Set otel = "off", or add the extra. {how_to_add("otel")}'
                raise RecifError("The `otel` extra is missing.", fix) from None
            tracing.export(trace)

        events = journal.read(self._folder.journal)
        for trace in traces(events, prompt_of if self._config.otel == "prompts" else None):
            news = f"trace {trace.end}"
            self._send(
                news, partial(_once, self._folder.path, news, "sending the trace", partial(export, trace))
            )
