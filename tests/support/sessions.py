"""Runs one real session, under a real supervisor, with no run around it."""

import asyncio
import subprocess
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from recif.core.session import Allowance, SessionSpec, Usage
from recif.runtimes.folder import SessionFolder
from recif.runtimes.watch import watch
from recif.workspace.checkout import Checkout
from recif.workspace.repository import Repository

AMPLE = Allowance(usd=1000, tokens=1e9)


@dataclass
class Purse:
    """A meter that grants each of `allowances` in turn, and stops the session once `stop_when()` holds."""

    allowances: list[Allowance] = field(default_factory=lambda: [AMPLE])
    stop_when: Callable[[], bool] = bool
    readings: list[Usage] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)

    @property
    def stopping(self):
        return self.stop_when()

    def record(self, usage, action):
        if usage not in self.readings[-1:]:
            self.readings.append(usage)
        if action not in self.actions[-1:]:
            self.actions.append(action)

    def allowance(self):
        return self.allowances[0]

    async def top_up(self):
        if len(self.allowances) == 1:
            return False
        del self.allowances[0]
        return True


def make_worktree(path, files=None):
    """A worktree at `path`, as agents get, with `files` committed."""
    origin = path.with_name(f"{path.name}-origin")
    for name, text in {"README.md": "A sample project.\n", **(files or {})}.items():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        (origin / name).write_text(text)
    git = ["git", "-C", origin, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    repository = Repository.find(origin)
    Checkout(repository, path, path.with_name(f"{path.name}.index")).reset(repository.resolve("HEAD"))
    return path


def changed(worktree):
    status = subprocess.check_output(["git", "status", "--porcelain"], cwd=worktree, text=True)
    return sorted(line[3:] for line in status.splitlines())


def spec_for(worktree, runtime, **fields):
    run = f"test-{uuid.uuid4().hex[:8]}"
    defaults = {
        "run": run,
        "agent": "root",
        "step": "work",
        "attempt": 1,
        "goal": "Do the task.",
        "prompt": "Do the task.",
        "instructions": "You are a careful programmer.",
        "mark": f"{run}/session",
    }
    return SessionSpec(**defaults | fields, worktree=str(worktree), runtime=runtime)


def folder_of(spec):
    """Where the session's logs are: beside its worktree."""
    return SessionFolder(Path(spec.worktree).parent / spec.run)


def run_session(spec, purse=None):
    return asyncio.run(watch(folder_of(spec), spec, purse or Purse()))


def everything_written(spec):
    return "\n".join(file.read_text(errors="replace") for file in folder_of(spec).path.iterdir())


def survivors(spec):
    """The command lines of the processes still working in the session's worktree."""
    processes = psutil.process_iter(["cwd", "cmdline"])
    return [process.info["cmdline"] for process in processes if process.info["cwd"] == spec.worktree]
