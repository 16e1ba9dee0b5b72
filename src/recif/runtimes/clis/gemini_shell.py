"""A stand-in for `bash` that confines Gemini CLI's commands with Récif's sandbox.

The CLI's own tool sandbox takes no setting for the network or for writable caches, and litters the worktree.
"""

from __future__ import annotations

import os
import shlex
import shutil
from pathlib import Path

from recif.core.session import SessionSpec
from recif.runtimes import sandbox


class SandboxedShell:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._witness = folder / "used"

    @property
    def used(self) -> bool:
        return self._witness.exists()

    def install(self, spec: SessionSpec, temporary: Path, hook: str, hidden: list[str]) -> str:
        """Gives the PATH on which it comes first. The CLI runs `hook` with it too, and that stays free."""
        path = spec.env.get("PATH") or os.environ.get("PATH", os.defpath)
        confined = sandbox.wrap([], spec.worktree, spec.permissions.for_commands, temp=str(temporary))
        if confined[-1:] == ["--"]:  # Bubblewrap moves the folder where the CLI has each command report.
            confined[-1:-1] = ["--bind", str(temporary), str(temporary)]
        lines = [
            "#!/bin/sh",
            f'[ "$2" = {shlex.quote(hook)} ] && exec /bin/sh "$@"',
            f": > {shlex.quote(str(self._witness))}",
            *(f"unset {shlex.quote(name)}" for name in hidden),
            f"PATH={shlex.quote(path)}",
            f'exec {shlex.join([*confined, shutil.which("bash") or "/bin/bash"])} "$@"',
        ]
        self._folder.mkdir()
        (self._folder / "bash").write_text("\n".join(lines) + "\n")
        (self._folder / "bash").chmod(0o700)
        return f"{self._folder}{os.pathsep}{path}"
