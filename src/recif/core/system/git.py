"""Runs the `git` program, unaffected by hooks, by the caller's git variables or by Ctrl-C."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from recif.core.errors import PreflightError
from recif.core.system.git_errors import explain

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.splitIndex=false",  # It would leave half of each spare index in the user's git folder.
    "gc.auto=0",
    "maintenance.auto=false",
    "lfs.skipDownloadErrors=true",  # A large file that cannot be had stays a pointer.
)
_FLAGS = tuple(part for setting in _SETTINGS for part in ("-c", setting))
REDIRECTIONS = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_CONFIG",
    "GIT_PREFIX",
)
"""Set when Récif is started from a git hook or alias. They would point every command at the checkout."""


class Git:
    def __init__(
        self, folder: Path, options: Sequence[str] = (), env: Mapping[str, str | None] | None = None
    ) -> None:
        """A variable that is None in `env` is removed."""
        self.folder, self._options = folder, options
        ours = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
        merged = {**os.environ, **dict.fromkeys(REDIRECTIONS), **ours, **(env or {})}
        self._env = {name: value for name, value in merged.items() if value is not None}

    def using(self, *options: str, **env: str) -> Git:
        """The same git, with more options and variables."""
        return Git(self.folder, [*self._options, *options], self._env | env)

    def attempt(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        try:
            done = subprocess.run(
                ["git", "-C", str(self.folder), *_FLAGS, *self._options, *args],
                input=os.fsencode(stdin),
                capture_output=True,
                env=self._env,
                start_new_session=True,
            )
        except FileNotFoundError:
            raise PreflightError("git is not installed.", "Install git 2.38 or later.") from None
        return subprocess.CompletedProcess(
            args, done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr)
        )

    def __call__(self, *args: str, stdin: str = "") -> str:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode and "git-lfs" in done.stderr and not shutil.which("git-lfs"):
            raise PreflightError("This repository uses Git LFS, and git-lfs is missing.", "Install git-lfs.")
        if done.returncode:
            raise explain(args[0], self.folder, done.stderr)
        return done.stdout.removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        done = self.attempt(*args)
        return None if done.returncode else done.stdout.removesuffix("\n")

    def paths(self, command: str, *args: str) -> list[str]:
        return self(command, "-z", *args).split("\0")[:-1]

    def feed(self, paths: Sequence[str], command: str, *args: str) -> None:
        self(command, "-z", *args, stdin="".join(f"{path}\0" for path in paths))
