"""Has a command's test runners report each test."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from recif.core.system.commands import Finished
from recif.core.system.files import remove_tree
from recif.kernel.executor import CommandJob
from recif.testing import Recorder

Start = Callable[[Mapping[str, str], Sequence[Path]], Finished]
"""Runs the command with this environment, able to write in these folders too."""


def recorded(job: CommandJob, worktree: Path, env: Mapping[str, str], run: Start) -> Finished:
    """Runs a job in a leased worktree, and adds its results by test if it asks for them."""
    if not job.recorded:
        return run(env, [])
    # The same for each check in this worktree, so that tools which cache by their environment can.
    remove_tree(scratch := worktree.with_suffix(".results"))
    scratch.mkdir()
    try:
        recorder = Recorder(scratch, worktree, job.junit, job.only)
        done = run(recorder.environment(env), [scratch])
        report = recorder.report(done.output)
    finally:
        remove_tree(scratch)
    return done if report.state == "none" else replace(done, results=report.dumps())
