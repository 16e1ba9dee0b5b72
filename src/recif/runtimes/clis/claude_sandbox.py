"""Sets up Claude Code's own sandbox, and clears up after it."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from recif.core.session import SessionSpec
from recif.runtimes.sandbox import git_controls

# What Claude Code hides by default. Naming them spares every request a long notice about that default.
_CREDENTIALS = ".ssh .aws .config/gcloud .azure .okta .vault-token .terraform.d .terraformrc .gnupg"
_OWN_CREDENTIALS = ".credentials.json .device-keys.json"
_PLACEHOLDERS = (
    ".bash_profile .bashrc .profile .zprofile .zshrc .gitconfig .gitmodules .idea .mcp.json .ripgreprc "
    ".vscode .claude .claude/*"
)


def sandbox_settings(spec: SessionSpec, home: Path, writable: list[str], hidden: list[str]) -> dict[str, Any]:
    """The `sandbox` settings. `home` is the user's folder; commands must not see the `hidden` variables."""
    permissions = spec.permissions.for_commands
    read_only = (
        git_controls(Path(spec.worktree), permissions) if permissions.writes else [Path(spec.worktree)]
    )
    secrets = [Path.home() / name for name in _CREDENTIALS.split()]
    secrets += [home / name for name in _OWN_CREDENTIALS.split()]
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {
            "allowWrite": writable,
            "denyWrite": [str(path) for path in read_only],
            "denyRead": [str(path) for path in secrets],
        },
        "credentials": {"preset": "none", "envVars": [{"name": name, "mode": "deny"} for name in hidden]},
        "network": {
            "allowedDomains": ["*"] if permissions.network else [],
            "allowLocalBinding": permissions.loopback,
            "strictAllowlist": True,
        },
    }


class Placeholders:
    """The empty files that the sandbox mounts over. If it is killed they stay, and would be committed."""

    def __init__(self, worktree: Path) -> None:
        self._worktree = worktree
        self._before = self._present()

    def _present(self) -> set[Path]:
        found = (path for pattern in _PLACEHOLDERS.split() for path in self._worktree.glob(pattern))
        return {path for path in found if not path.parent.is_symlink()}

    def remove(self) -> None:
        for path in sorted(self._present() - self._before, reverse=True):  # A folder after what it holds.
            with suppress(OSError):
                if path.is_dir():
                    path.rmdir()
                elif path.stat().st_size == 0:
                    path.unlink()
