"""Opens the files that a run's documents may cite: its source material, and those of a commit."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from recif.core.brief import Charter
from recif.core.system.git import Git
from recif.core.system.places import CONTEXT
from recif.documents.citations import Library
from recif.documents.diff import content
from recif.documents.form import Unreadable
from recif.documents.reading import text_of


def library_at(git: Git, commit: str, charter: Charter, context: Path, own: Collection[str]) -> Library:
    """`context` holds the source material. What the team wrote, `own`, may be cited but proves nothing."""

    def read(path: str) -> str | None:
        try:
            if path in charter.context:
                name = charter.text_forms.get(path, path).removeprefix(f"{CONTEXT}/")
                return text_of(name, (context / name).read_bytes())
            data = None if path in own else content(git, commit, path)
            return None if data is None else text_of(path, data)
        except (Unreadable, OSError):
            return None

    return Library(
        charter.context, charter.text_forms, git.paths("ls-tree", "-r", "--name-only", commit), read
    )
