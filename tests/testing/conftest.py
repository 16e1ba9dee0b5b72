"""Runs a command under a recorder, in a folder of files."""

import os
import subprocess
import textwrap
from itertools import count
from types import SimpleNamespace

import pytest

from recif.testing import Recorder


@pytest.fixture
def worktree(tmp_path):
    (folder := tmp_path / "work tree").mkdir()
    return folder


@pytest.fixture
def record(tmp_path, worktree):
    """Gives the report's fields, with the command's `code` and `output`."""
    numbers = count()

    def run(command, files=(), **options):
        for path, text in dict(files).items():
            (worktree / path).parent.mkdir(parents=True, exist_ok=True)
            (worktree / path).write_text(textwrap.dedent(text).lstrip("\n"))
        (scratch := tmp_path / f"scratch é {next(numbers)}").mkdir()
        recorder = Recorder(scratch, worktree, **options)
        env = recorder.environment({**os.environ, "CI": "1", "NO_COLOR": "1"})
        done = subprocess.run(
            command, shell=True, cwd=worktree, env=env, capture_output=True, text=True, timeout=300
        )
        print(output := done.stdout + done.stderr)
        return SimpleNamespace(**vars(recorder.report(output)), code=done.returncode, output=output)

    return run
