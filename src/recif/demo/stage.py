"""Lays out the sample project in a scratch folder."""

from __future__ import annotations

import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from recif.app.options import Options
from recif.core.errors import InputError
from recif.core.system.places import CONFIG, OWN_FOLDER
from recif.core.translation import stored
from recif.workspace.repository import Repository

GOAL = "Fix tidepool: durations fail their tests, and the low tide is wrong below zero."
SCRIPTED = stored(
    "This demo uses no model: the agents' replies are scripted, and it costs nothing.\nThe "
    "planning rules, worktrees, tests, merges and report are the real ones."
)
REAL = stored("This demo runs a real agent, on your own account.")
_HERE = Path(__file__).parent


def lay_out(folder: Path | None) -> Path:
    project = (folder or Path(tempfile.mkdtemp(prefix="recif-demo-"))).resolve()
    if project.exists() and (not project.is_dir() or any(project.iterdir())):
        raise InputError(f"--dir {project} is not an empty folder.", "Name a new one.")
    shutil.copytree(
        _HERE / "project", project, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__")
    )
    script = json.dumps([sys.executable, str(_HERE / "script.py")], ensure_ascii=False)
    (project / OWN_FOLDER).mkdir()
    (project / CONFIG).write_text(f'[runtimes.scripted]\nkind = "command"\ncommand = {script}\n')
    repository = Repository.create(project)
    repository.git("add", "--all")
    repository.committer(
        "commit", "--quiet", "--no-gpg-sign", "--message", "Add tidepool, with failing tests"
    )
    return project


def options(project: Path, runtime: str | None, model: str | None) -> Options:
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    checks = [f"{python} -m unittest -q"]
    return {
        "project_dir": project,
        "runtime": runtime or "scripted",
        "model": model,
        "checks": checks,
        "yes": True,
        "budget_usd": 3,
    }
