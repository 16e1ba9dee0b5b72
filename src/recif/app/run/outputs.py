"""Writes the files that a run leaves for people and scripts."""

from __future__ import annotations

from recif.app.monitor.follow import RunFollower
from recif.app.monitor.history import save_facts
from recif.app.project import Project
from recif.core.events import Noted
from recif.core.secrets.masking import Masker
from recif.core.system.files import write_atomic
from recif.kernel.folder import RunFolder
from recif.reports.final.report import final_report
from recif.reports.result import Result, result_of
from recif.reports.state import RunState
from recif.workspace.repository import Repository


def current_result(folder: RunFolder) -> Result:
    return RunFollower(folder).result


def report_of(repository: Repository, state: RunState, live: bool = False) -> str:
    stat = Masker().text(repository.diff(state.charter.base, state.head, "--stat=100"))
    return final_report(
        state, result_of(state, "", live), stat, str(repository.root) if state.charter.out else ""
    )


def write_outputs(project: Project, folder: RunFolder, state: RunState) -> Result:
    """`state.json` comes last, so that it says that the rest is there."""
    result = result_of(state, str(folder.report))
    if state.charter.out and result.status == "delivered":
        from recif.app.run.handover import Handover

        state.notes += [Noted(kind="warning", text=text) for text in Handover(project, folder, state).run()]
        result = result_of(state, str(folder.report))
    write_atomic(folder.report, report_of(project.repository, state))
    save_facts(folder, state)
    write_atomic(folder.summary, result.model_dump_json(indent=2) + "\n")
    return result
