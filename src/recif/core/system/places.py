"""Where Récif keeps what does not belong to a project."""

import os
from pathlib import Path

import platformdirs


def state_home() -> Path:
    """Pooled worktrees and caches."""
    chosen = os.environ.get("RECIF_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_state_path("recif")


def config_home() -> Path:
    """The user's own defaults."""
    return platformdirs.user_config_path("recif")
