"""The real programs that tests may run."""

import os
import shutil
import sys
from functools import cache
from pathlib import Path

import pytest

AGENTS = Path(sys.prefix) / "agents" / "bin"
AGENT_NAMES = {"claude", "codex", "gemini"}
MACHINE_PATH = os.environ["PATH"]


@cache
def toolbox(base):
    """A folder of links to this machine's programs, less any agent CLI of its own."""
    folder = base / "toolbox"
    folder.mkdir()
    for place in MACHINE_PATH.split(os.pathsep):
        # A version manager's shims need the real HOME.
        if os.path.isdir(place) and not place.endswith("shims"):
            for program in Path(place).iterdir():
                link = folder / program.name
                if program.name not in AGENT_NAMES and not link.is_symlink():
                    link.symlink_to(program.absolute())
    return folder


def need(program, how):
    """The path of a program, or a skip that says how to get it."""
    found = shutil.which(program, path=str(AGENTS) if program in AGENT_NAMES else None)
    if not found:
        pytest.skip(f"{program} is missing: {how}")
    return found
