"""Reads a session's logs as they grow."""

from __future__ import annotations

from contextlib import suppress

from recif.app.monitor.follow import RunFollower
from recif.core.formats.text import strip_controls
from recif.reports.state import SessionState
from recif.reports.transcript import TranscriptEntry, entries


class SessionLog:
    def __init__(self, watch: RunFollower, session: SessionState) -> None:
        started = session.started
        self.session, self.closed = session, False
        self._folder = watch.folder.session(started.agent, started.session)
        self._kind = watch.state.charter.config.runtime_named(started.runtime).kind
        self._offset, self._prompted = 0, False

    def read(self) -> list[TranscriptEntry]:
        """What has come since the last call."""
        if self.closed:
            return []
        result, found = self.session.result, self._prompt()
        self.closed = result is not None
        found += entries(self._lines(), self._kind)
        if result and not self._offset:  # `recif clean` removed the logs, or they are on another machine.
            found += entries(result.reply.splitlines(), "")
        if result and result.ending != "done":
            found.append(
                TranscriptEntry(
                    "problem", strip_controls(f"It ended early ({result.ending}). {result.detail}").strip()
                )
            )
        return found

    def _prompt(self) -> list[TranscriptEntry]:
        with suppress(OSError):
            if not self._prompted and (text := (self._folder / "prompt.md").read_text("utf-8", "replace")):
                self._prompted = True
                return [TranscriptEntry("prompt", strip_controls(text).strip())]
        return []

    def _lines(self) -> list[str]:
        try:
            with (self._folder / "stdout.log").open("rb") as log:
                log.seek(self._offset)
                data = log.read()
        except OSError:
            return []
        data = data if self.closed else data[: data.rfind(b"\n") + 1]
        self._offset += len(data)
        return [line.decode(errors="replace") for line in data.splitlines()]
