"""Keeps the audit branch in step with the journal. The same journal always gives the same commits."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from recif.app.run.outputs import report_of
from recif.core.errors import GitError
from recif.core.events import Event, Progressed, RunStarted
from recif.core.system.threads import in_thread
from recif.reports.trail.commits import Commit, Trail
from recif.workspace.repository import Repository

_EVERY = 1.0
_BATCH = 20


def _data(text: str) -> str:
    clean = text.encode(errors="replace")
    return f"data {len(clean)}\n{clean.decode()}\n"


def _stream(ref: str, continues: bool, commits: Iterable[Commit]) -> Iterator[str]:
    """In the language of `git fast-import`, which makes any number of commits in one process."""
    for index, commit in enumerate(commits):
        yield f"commit {ref}\ncommitter Récif <recif@localhost> {int(commit.at)} +0000\n"
        yield _data(f"{commit.message}\n")
        yield f"from {ref}^0\n" if continues and not index else ""
        yield from (f"M 644 inline {path}\n{_data(text)}" for path, text in sorted(commit.files.items()))
    yield "done\n"


class Audit:
    def __init__(self, repository: Repository, events: list[Event]) -> None:
        assert isinstance(events[0], RunStarted)
        self._repository, self._started = repository, events[0]
        self._ref = f"refs/heads/{events[0].charter.audit_branch}"
        self._wanted = bool(events[0].charter.audit_branch)
        self._history = events[1:]
        self._position = 0
        self._made = 0
        """Commits on the branch."""
        self._trail: Trail | None = None
        self._writing = threading.Lock()

    def add(self, event: Event) -> None:
        if self._wanted and not isinstance(event, Progressed):
            self._history.append(event)

    async def keep_up(self) -> None:
        while True:
            await asyncio.sleep(_EVERY)
            await in_thread(self.write)

    def write(self) -> None:
        """A failure here must not cost the run anything: the next call catches up from the journal."""
        with self._writing:
            trail, self._trail = self._trail, None
            with suppress(GitError, OSError):
                self._trail = trail and self._extend(trail)
            if self._wanted and not self._trail:  # At once, since this call may be the last.
                with suppress(GitError, OSError):
                    self._trail = self._catch_up()

    def _catch_up(self) -> Trail:
        self._repository.clear_ref_locks(self._ref)
        self._made = int(self._repository.git.maybe("rev-list", "--count", self._ref) or 0)
        self._position = 0
        return self._extend(Trail(self._started, partial(report_of, self._repository), self._made))

    def _extend(self, trail: Trail) -> Trail:
        commits = self._commits(trail)
        while batch := list(islice(commits, _BATCH)):
            self._repository.git(
                "fast-import", "--quiet", "--done", stdin="".join(_stream(self._ref, self._made > 0, batch))
            )
            self._made += len(batch)
        return trail

    def _commits(self, trail: Trail) -> Iterator[Commit]:
        while self._position < len(self._history):
            self._position += 1
            yield from trail.add(self._history[self._position - 1])
