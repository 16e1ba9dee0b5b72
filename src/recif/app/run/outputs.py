"""Writes the files that a run leaves for people and scripts."""

from __future__ import annotations

import filecmp
import shutil
from itertools import count
from pathlib import Path

from recif.app.monitor.follow import RunFollower
from recif.app.monitor.history import save_facts
from recif.app.project import Project
from recif.core.secrets.masking import Masker
from recif.core.system.files import write_atomic
from recif.kernel.folder import RunFolder
from recif.reports.final.report import final_report
from recif.reports.result import Result, result_of
from recif.reports.state import RunState
from recif.workspace.repository import Repository


def current_result(folder: RunFolder) -> Result:
    return RunFollower(folder).result


def _place(source: Path, target: Path) -> None:
    """A different file of the same name is set aside, never overwritten."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_file() and filecmp.cmp(source, target, shallow=False):
        return
    if target.exists() or target.is_symlink():
        names = (target.with_name(f"{target.name}.~{number}~") for number in count(1))
        target.rename(next(name for name in names if not name.exists()))
    shutil.copy(source, target)


def _hand_over_documents(project: Project, folder: RunFolder, state: RunState) -> None:
    changes = project.repository.changes(state.charter.origin, state.head)
    paths = [change.path for change in changes if change.status != "D"]
    project.repository.export(state.head, paths, folder.outputs)
    for path in paths:
        if (source := folder.outputs / path).is_file() and not source.is_symlink():
            _place(source, Path(state.charter.out, path))


def report_of(repository: Repository, state: RunState, live: bool = False) -> str:
    stat = Masker().text(repository.diff(state.charter.base, state.head, "--stat=100"))
    return final_report(
        state, result_of(state, "", live), stat, str(repository.root) if state.charter.out else ""
    )


def write_outputs(project: Project, folder: RunFolder, state: RunState) -> Result:
    """`state.json` comes last, so that it says that the rest is there."""
    result = result_of(state, str(folder.report))
    if state.charter.out and result.status == "delivered":
        _hand_over_documents(project, folder, state)
    write_atomic(folder.report, report_of(project.repository, state))
    save_facts(folder, state)
    write_atomic(folder.summary, result.model_dump_json(indent=2) + "\n")
    return result
