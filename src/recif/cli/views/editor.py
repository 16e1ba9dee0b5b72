"""Opens a file in the user's editor."""

import os
import shlex
import subprocess
from pathlib import Path

from recif.core.errors import InputError


def open_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        subprocess.run([*shlex.split(editor), str(file)])
    except (OSError, ValueError):
        raise InputError(
            f"The editor '{editor}' could not be started.", "Set EDITOR to one that you have."
        ) from None
