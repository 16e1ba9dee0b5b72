"""Prints the transcripts of a run."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from textwrap import indent

from rich.text import Text

from recif.app.monitor.follow import RunFollower
from recif.app.monitor.transcripts import SessionLog
from recif.app.run.control import agent_named
from recif.cli.views.output import say, say_json
from recif.cli.views.run import console
from recif.core.events import SessionStarted
from recif.core.formats.text import counted, headline
from recif.reports.transcript import EntryKind, TranscriptEntry

_PAUSE = 0.2
_LINES_SHOWN = 8
_LOOKS: dict[EntryKind, tuple[str, str]] = {
    "prompt": ("> ", "dim"),
    "text": ("", ""),
    "thought": ("~ ", "dim italic"),
    "tool": ("$ ", "cyan"),
    "output": ("  ", "dim"),
    "problem": ("! ", "red"),
}


def _entries(
    watch: RunFollower, path: str | None, follow: bool
) -> Iterator[tuple[SessionStarted, TranscriptEntry]]:
    transcripts: dict[tuple[str, str, float], SessionLog] = {}
    while True:
        for session in sorted(watch.state.sessions, key=lambda session: session.started.at):
            started = session.started
            if path in (None, started.agent):
                if (key := (started.agent, started.session, started.at)) not in transcripts:
                    transcripts[key] = SessionLog(watch, session)
                yield from ((started, entry) for entry in transcripts[key].read())
        if not (follow and watch.active) or (path and watch.state.agents[path].ended):
            return
        time.sleep(_PAUSE)
        watch.refresh()


def _shown(entry: TranscriptEntry, full: bool) -> Text:
    (prefix, style), lines = _LOOKS[entry.kind], entry.text.splitlines()
    if not full and entry.kind in ("prompt", "output") and len(lines) > _LINES_SHOWN + 1:
        lines[_LINES_SHOWN:] = [f"… {counted(len(lines) - _LINES_SHOWN, 'more line')} (--full)"]
    return Text(indent("\n".join(lines), prefix, lambda _: True), style)


def show_logs(watch: RunFollower, agent: str | None, *, follow: bool, full: bool, as_json: bool) -> None:
    entries = _entries(watch, agent_named(watch.state, agent) if agent else None, follow)
    if as_json:
        records = ({"agent": by.agent, "session": by.session, **vars(entry)} for by, entry in entries)
        if not follow:
            return say_json(list(records))
        for record in records:
            say(json.dumps(record))
        return None
    screen, speaker = console(), None
    for started, entry in entries:
        if started is not speaker:
            about = headline(f"{started.role} on {started.runtime} {started.model}")
            title = f"{started.agent} {started.session}"
            screen.print(Text.assemble("\n" if speaker else "", (title, "bold"), (f"  {about}", "dim")))
            speaker = started
        screen.print(_shown(entry, full), soft_wrap=True)
    return None if speaker else say("No session has said anything yet.", error=True)
