"""Lists the work that waits to be reviewed, or that is still going on."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recif.app.backlog.store import BacklogFolder
from recif.app.project import Project
from recif.core.errors import RecifError
from recif.kernel.folder import RunFolder
from recif.web.backlogs import Backlogs
from recif.web.branches import Branches
from recif.web.encoding import Json
from recif.web.learning import Learning

_NEWEST = 30


@contextmanager
def _noting(damaged: list[str]) -> Iterator[None]:
    """One thing that cannot be read must not hide the rest."""
    try:
        yield
    except (RecifError, OSError) as error:
        damaged.append(" ".join(str(error).splitlines()))


def _current(root: Path, newest: list[RunFolder], damaged: list[str]) -> list[BacklogFolder]:
    """Picks the latest backlog of each source, newest first, unless all its runs are long past."""
    latest: dict[str, BacklogFolder] = {}
    for folder in reversed(BacklogFolder.every(root)):
        with _noting(damaged):
            latest.setdefault(folder.read().source, folder)
    since = newest[0].run if len(newest) == _NEWEST else ""
    return [each for each in latest.values() if each.live or not each.runs or each.runs[-1].run >= since]


def _work(root: Path, branches: Branches, backlogs: Backlogs) -> Json:
    folders, position = RunFolder.all(root), branches.position()
    shown, rows, damaged, covered = [], [], list[str](), set[str]()
    for each in _current(root, folders[-_NEWEST:], damaged):
        with _noting(damaged):
            backlog, found = backlogs.read(each, position)
            goes_on = backlog["status"] == "running" or (backlog["resumable"] and not each.cancel.exists())
            if goes_on or any(each.result.over and not each.is_dealt_with for each in found):
                shown.append(backlog)
            covered |= {run.folder.run for branch in found for run in branch.runs}
    for folder in reversed(folders[-_NEWEST:]):
        with _noting(damaged):
            branch = branches.of(folder.run, position)
            names, first = {each.folder.run for each in branch.runs}, branch.runs[0].charter
            if not (names & covered or branch.is_dealt_with):
                rows.append(branch.row)
            covered |= {*names, first.follows}  # A run that goes on from another holds its work.
    older = sum(folder.run not in covered for folder in folders[:-_NEWEST])
    return {"backlogs": shown, "runs": rows, "older": older, "damaged": [*dict.fromkeys(damaged)]}


class Home:
    def __init__(self, project: Project, branches: Branches, backlogs: Backlogs, learning: Learning) -> None:
        self._root, self._branches, self._backlogs = project.root, branches, backlogs
        self._learning, self._turn = learning, threading.Lock()

    def show(self) -> Json:
        with self._turn:  # A second reader then finds all that the first has asked of git.
            return _work(self._root, self._branches, self._backlogs) | self._learning.evidence()

    def read_ahead(self) -> None:
        """Reads the latest runs while the person is still opening the link."""

        def read() -> None:
            with suppress(RecifError, OSError), self._turn:  # The page will say what is wrong.
                _work(self._root, self._branches, self._backlogs)

        threading.Thread(target=read, daemon=True).start()
