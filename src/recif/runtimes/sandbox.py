"""Confines a command with the operating system's sandbox: bubblewrap on Linux, sandbox-exec on macOS."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from recif.core.errors import PreflightError
from recif.core.session import Permissions

_TEMP = Path("/tmp")
_SESSIONS = Path("/run/user")
_PRIVATE_TEMP = "/tmp/recif-private"
_CS_DARWIN_USER_TEMP_DIR = 65537
_CACHES = ".cache Library/Caches .npm .cargo/registry .cargo/git go/pkg .m2/repository .gradle"
_BUBBLEWRAP = (
    "--ro-bind / / --dev /dev --proc /proc --unshare-pid --unshare-ipc --cap-drop ALL --die-with-parent"
)
# Bubblewrap always brings loopback up in a network of its own making.
_NO_INTERFACES = ["unshare", "--map-current-user", "--net"]


@cache
def _works(*argv: str) -> bool:
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False


def _bubblewrap_works(*launcher: str) -> bool:
    program = shutil.which("bwrap")
    options = [*_BUBBLEWRAP.split(), *([] if launcher else ["--unshare-net"])]
    return program is not None and _works(*launcher, program, *options, "/bin/sh", "-c", ":")


def available() -> str | None:
    """The sandbox that really works here. Containers often have one installed that does not."""
    if sys.platform == "darwin":
        works = _works("/usr/bin/sandbox-exec", "-p", "(version 1)(allow default)", "/usr/bin/true")
        return "sandbox-exec" if works else None
    return "bubblewrap" if _bubblewrap_works() else None


def chosen(permissions: Permissions) -> str | None:
    """The sandbox that these permissions get. Raises if they require one and there is none."""
    sandbox = None if permissions.sandbox == "off" else available()
    if sandbox is None and permissions.sandbox == "required":
        raise PreflightError(
            "A sandbox is required, and none works on this machine.",
            'Install bubblewrap and allow user namespaces, or set sandbox = "auto".',
        )
    return sandbox


def wrap(
    argv: list[str],
    worktree: str,
    permissions: Permissions,
    *,
    temp: str = "",
    writable: Sequence[Path] = (),
    guard_git: bool = True,
) -> list[str]:
    """The command line that runs `argv` confined. Commands that share a `temp` folder share their /tmp.

    `guard_git` keeps git's configuration and hooks read-only, for when a program outside will run git there.
    """
    root = Path(os.path.realpath(worktree))
    guarded = git_controls(root, permissions) if guard_git else []
    match chosen(permissions):
        case "bubblewrap":
            return [*_bubblewrap(root, permissions, temp, writable, guarded), "--", *argv]
        case "sandbox-exec":
            return [*_seatbelt(root, permissions, temp, writable, guarded), *argv]
    return argv


def git_controls(worktree: Path, permissions: Permissions) -> list[Path]:
    """What an agent may not write of its `.git`, since its CLI runs git there outside the sandbox.

    Where the sandbox is required, that is all of it: git can be sent to another configuration.
    """
    git = worktree / ".git"
    return [git / "config", git / "hooks"] if git.is_dir() and permissions.sandbox != "required" else [git]


def toolchain_caches(permissions: Permissions) -> list[Path]:
    """Toolchains fail outright when they cannot write to these."""
    places = [Path.home() / name for name in _CACHES.split()]
    places += [
        Path(os.environ[name]) for name in ("XDG_CACHE_HOME", "GOCACHE", "GOMODCACHE") if os.getenv(name)
    ]
    return [place.resolve() for place in places if permissions.writes and place.is_dir()]


def missing_caches(temp: str, kept: list[Path]) -> dict[str, str]:
    """Sends toolchains to the temporary folder where their usual cache is not writable."""
    usual = {"XDG_CACHE_HOME": os.getenv("XDG_CACHE_HOME") or "~/.cache", "npm_config_cache": "~/.npm"}
    absent = [name for name, place in usual.items() if Path(place).expanduser().resolve() not in kept]
    return {name: f"{temp}/{name.lower()}" for name in absent}


def _needed_from_temp(worktree: Path) -> set[Path]:
    """The folders of the real /tmp that hold the worktree, its repository or the programs."""
    places = [str(worktree), sys.prefix, str(Path.home()), *os.get_exec_path()]
    with suppress(OSError, ValueError):
        places += (worktree / ".git/objects/info/alternates").read_text().splitlines()
    paths = [Path(os.path.realpath(place)) for place in places]
    return {Path(*path.parts[:3]) for path in paths if _TEMP in path.parents}


def _shown(folder: Path) -> list[str]:
    """Options that bring back a hidden folder. A link stays one, as its programs look beside themselves."""
    real = folder.resolve()
    if _SESSIONS in real.parents:
        return ["--ro-bind", str(real), str(folder)]
    return ["--symlink", str(real), str(folder)]


def _bubblewrap(
    worktree: Path, permissions: Permissions, temp: str, writable: Sequence[Path], guarded: list[Path]
) -> list[str]:
    argv = [shutil.which("bwrap") or "bwrap", *_BUBBLEWRAP.split()]
    if not permissions.network:
        bare = not permissions.loopback and _bubblewrap_works(*_NO_INTERFACES)
        argv = [*_NO_INTERFACES, *argv] if bare else [*argv, "--unshare-net"]
    argv += ["--bind", temp, str(_TEMP)] if temp else ["--tmpfs", str(_TEMP)]
    argv += ["--dir", _PRIVATE_TEMP]
    # A read-only mount does not stop a connection to a socket, and these lead out of the sandbox.
    if (session := _SESSIONS / str(os.getuid())).is_dir():
        argv += ["--tmpfs", str(session)]
        for folder in dict.fromkeys(os.get_exec_path()):  # fnm puts Node on PATH through a link in there.
            if session in Path(folder).parents and os.path.isdir(folder):
                argv += _shown(Path(folder))
    caches = toolchain_caches(permissions)
    mounts = [
        *(("--ro-bind-try", place) for place in sorted(_needed_from_temp(worktree))),
        *(("--bind", place) for place in (*caches, *writable)),
        ("--bind" if permissions.writes else "--ro-bind", worktree),
        # As a mount point, it cannot be replaced by another.
        ("--bind-try" if permissions.writes else "--ro-bind-try", worktree / ".git"),
        *(("--ro-bind-try", place) for place in guarded),
    ]
    for option, place in mounts:
        argv += [option, str(place), str(place)]
    if os.path.exists("/run/docker.sock") and not permissions.network:
        argv += ["--ro-bind", "/dev/null", os.path.realpath("/run/docker.sock")]
    for name, value in {"TMPDIR": _PRIVATE_TEMP, **missing_caches(_PRIVATE_TEMP, caches)}.items():
        argv += ["--setenv", name, value]
    return argv


def system_temp() -> list[str]:
    """Where `mktemp` writes on macOS, whatever TMPDIR says."""
    with suppress(ValueError, OSError):
        return [os.path.realpath(folder)] if (folder := os.confstr(_CS_DARWIN_USER_TEMP_DIR)) else []
    return []


def _seatbelt(
    worktree: Path, permissions: Permissions, temp: str, writable: Sequence[Path], guarded: list[Path]
) -> list[str]:
    def under(place: Path | str) -> str:
        return f"(subpath {json.dumps(str(place), ensure_ascii=False)})"

    # With no mounts there is no private /tmp: the user's own temporary folder stands in.
    temp = os.path.realpath(temp or os.getenv("TMPDIR") or _TEMP)
    caches = toolchain_caches(permissions)
    allowed: list[Path | str] = ["/dev", temp, *system_temp(), *caches, *writable]
    rules = [
        "(version 1)(allow default)(deny file-write*)",
        f"(allow file-write* {' '.join(map(under, allowed))})",
        f"({'allow' if permissions.writes else 'deny'} file-write* {under(worktree)})",
        *(f"(deny file-write* {under(place)})" for place in guarded),
    ]
    if not permissions.network:
        rules.append("(deny network*)")
        if permissions.loopback:
            rules.append('(allow network-bind network-inbound (local ip "localhost:*"))')
            rules.append('(allow network-outbound (remote ip "localhost:*"))')
    variables = [
        f"{name}={value}" for name, value in {"TMPDIR": temp, **missing_caches(temp, caches)}.items()
    ]
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(rules), "/usr/bin/env", *variables]
