"""Where Récif keeps its files, in a project and outside any."""

import os
from pathlib import Path

OWN_FOLDER = ".recif"
"""At the top of a project, as are the paths below."""
CONFIG = f"{OWN_FOLDER}/config.toml"
CONTEXT = f"{OWN_FOLDER}/context"
MEMORY = f"{OWN_FOLDER}/memory"
LOCAL_MEMORY = f"{OWN_FOLDER}/local"
"""What runs have learned and the repository does not have yet, where it tracks its memory."""
MODULES = f"{OWN_FOLDER}/modules"
RUNS = f"{OWN_FOLDER}/runs"
DRAFTS = f"{RUNS}/drafts"
TEAMS = f"{OWN_FOLDER}/teams"


def state_home() -> Path:
    """The folder of caches, and of what a run keeps outside its project."""
    import platformdirs  # Here, since `--help` needs this module's names and none of its folders.

    chosen = os.environ.get("RECIF_HOME")
    return Path(chosen).expanduser().absolute() if chosen else platformdirs.user_state_path("recif")


def worktrees_home() -> Path:
    """The folder of pooled worktrees. By default no part of its path is hidden, as many tools skip those."""
    if os.environ.get("RECIF_HOME"):
        return state_home().resolve() / "worktrees"
    home = Path.home().resolve()
    hidden = any(part.startswith(".") for part in home.parts)
    return Path(f"/var/tmp/recif-worktrees-{os.getuid()}").resolve() if hidden else home / "recif-worktrees"


def config_home() -> Path:
    """The folder of the user's own defaults."""
    import platformdirs

    return platformdirs.user_config_path("recif")
