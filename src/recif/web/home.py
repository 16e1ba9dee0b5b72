"""Lists the work that waits to be reviewed, or that is still going on."""

from __future__ import annotations

from recif.core.errors import RecifError
from recif.kernel.folder import RunFolder
from recif.web.branches import Branch, Branches
from recif.web.dashboard import Dashboard
from recif.web.encoding import Json

_NEWEST = 30


def _is_dealt_with(branch: Branch, heads: dict[str, str]) -> bool:
    """Whether the person has taken the work, or has shown that they do not want it."""
    result = branch.result
    if branch.unfinished:
        return False
    deleted = f"refs/heads/{result.charter.branch}" not in heads
    applied = bool(branch.fit and branch.fit.applied)
    return applied or deleted or result.status == "cancelled" or branch.pull.state != "open"


def home(dashboard: Dashboard, branches: Branches) -> Json:
    folders, position = RunFolder.all(dashboard.project.root), branches.position()
    heads = dashboard.project.repository.refs("refs/heads")
    rows, damaged = [], []
    covered: set[str] = set()
    for folder in reversed(folders[-_NEWEST:]):
        try:
            branch = branches.of(folder.run, position)
        except (RecifError, OSError) as error:
            damaged.append(" ".join(str(error).splitlines()))
            continue
        names, first = {each.folder.run for each in branch.runs}, branch.runs[0].charter
        if not (names & covered or _is_dealt_with(branch, heads)):
            rows.append(branch.row)
        covered |= {*names, first.follows}  # A run that goes on from another holds its work.
    return {"runs": rows, "older": max(0, len(folders) - _NEWEST), "damaged": damaged}
