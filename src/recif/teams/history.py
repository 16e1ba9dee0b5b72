"""Everything that pushing a git repository would give away."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from recif.core.errors import GitError
from recif.core.system.git import Git

MESSAGE = "(commit message)"
_BATCH = 200


@dataclass(frozen=True)
class Stored:
    path: str
    commit: str
    data: bytes


def _git(folder: Path) -> Git:
    """Sees only the repository in this folder, as it is stored. A partial clone fetches nothing."""
    env: dict[str, str | None] = {name: None for name in os.environ if name.startswith("GIT_")}
    env |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_NO_REPLACE_OBJECTS": "1"}
    env["GIT_CEILING_DIRECTORIES"] = str(folder.resolve().parent)
    return Git(folder, ("-c", "log.showSignature=false"), env)


def ignored(folder: Path) -> set[str]:
    paths = _git(folder).paths("ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    return {path.rstrip("/") for path in paths}


def _first_appearances(git: Git) -> dict[tuple[str, str], str]:
    """The commit that brought in each blob at each path."""
    every_change = ("--all", "--reverse", "--root", "-m", "--no-renames")
    log = git("log", *every_change, "--raw", "-z", "--no-abbrev", "--format=%H")
    fields, commit = iter(log.split("\0")), ""
    first: dict[tuple[str, str], str] = {}
    for field in map(str.strip, fields):
        if field.startswith(":"):
            (_, mode, _, blob, _), path = field.split(), next(fields)
            if mode not in ("000000", "160000"):
                first.setdefault((blob, path), commit)
        elif field:
            commit = field
    return first


def stored(folder: Path) -> Iterator[Stored]:
    """Every version of every file on any branch or tag, then every commit's and tag's message."""
    git = _git(folder)
    blobs = list(_first_appearances(git).items())
    for start in range(0, len(blobs), _BATCH):
        batch = blobs[start : start + _BATCH]
        wanted = "".join(f"{blob}\n" for (blob, _), _ in batch)
        output, at = os.fsencode(git("cat-file", "--batch", stdin=wanted) + "\n"), 0
        for (blob, path), commit in batch:
            end = output.index(b"\n", at)
            size = output[at:end].split()[-1]
            if not size.isdigit():
                raise GitError(f"the object {blob} is missing")
            yield Stored(path, commit, output[end + 1 : end + 1 + int(size)])
            at = end + int(size) + 2
    messages = git("log", "--all", "-z", "--format=%H %B")
    messages += git("for-each-ref", "--format=%(objectname) %(contents)%00", "refs/tags")
    for entry in os.fsencode(messages).split(b"\0"):
        name, _, message = entry.lstrip().partition(b" ")
        yield Stored(MESSAGE, name.decode(), message)
