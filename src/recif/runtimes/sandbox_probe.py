"""Finds out what keeps a sandbox from working on this machine, and how to fix that."""

from __future__ import annotations

import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from recif.runtimes import sandbox

_SYSCTL = Path("/proc/sys")
# A kernel setting, the value at which it forbids user namespaces, and the fix.
_SETTINGS = (
    (
        "kernel.apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces. Give bwrap a profile that allows them, or run: sudo sysctl {}=0",
    ),
    ("kernel.unprivileged_userns_clone", "0", "User namespaces are off. Run: sudo sysctl {}=1"),
    ("user.max_user_namespaces", "0", "User namespaces are off. Run: sudo sysctl {}=15000"),
)
_OTHERWISE = "Allow user namespaces. In a container, its seccomp or AppArmor profile may forbid them."


def namespace_fix(sysctl: Path = _SYSCTL) -> str:
    for name, forbidding, fix in _SETTINGS:
        with suppress(OSError):
            if sysctl.joinpath(*name.split(".")).read_text().strip() == forbidding:
                return fix.format(name)
    return _OTHERWISE


@cache
def _error_of(*argv: str) -> str | None:
    """The last line that a command printed, if it fails."""
    try:
        done = subprocess.run(argv, input="", capture_output=True, errors="replace", timeout=10)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    said = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
    return said[:200] if done.returncode else None


def sandbox_obstacle(*, nested: bool = False) -> str | None:
    """What blocks the sandbox, with the fix, or None. `nested` also tries a user namespace inside it."""
    if sys.platform == "darwin":
        return None if sandbox.available() else "sandbox-exec fails. Run Récif outside any other sandbox."
    if not (program := shutil.which("bwrap")):
        return "bubblewrap is not installed. Install it, as with: sudo apt install bubblewrap"
    inside = (program, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all")
    if not sandbox.available():
        said = _error_of(*inside, "/bin/sh", "-c", ":") or "no reason given"
        return f"bubblewrap is installed but cannot start ({said}). {namespace_fix()}"
    if nested and shutil.which("unshare") and (error := _error_of(*inside, "unshare", "-Um", "true")):
        return f"bubblewrap starts, but a user namespace inside it is blocked ({error}). {namespace_fix()}"
    return None
