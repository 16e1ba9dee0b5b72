"""Everything that pushing a git repository would give away."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from recif.core.errors import GitError

MESSAGE = "(commit message)"
_BATCH = 200


@dataclass(frozen=True)
class Stored:
    path: str
    commit: str
    data: bytes


def _git(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    # A partial clone would otherwise fetch what it lacks.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_NO_REPLACE_OBJECTS": "1"}
    environment["GIT_CEILING_DIRECTORIES"] = str(folder.resolve().parent)
    command = ["git", "-C", str(folder), "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"]
    done = subprocess.run([*command, *arguments], input=stdin, capture_output=True, env=environment)
    if done.returncode:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return done.stdout


def ignored(folder: Path) -> set[str]:
    listing = _git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return {os.fsdecode(path).rstrip("/") for path in listing.split(b"\0") if path}


def _first_appearances(folder: Path) -> dict[tuple[str, str], str]:
    """The commit that brought in each blob at each path."""
    every_change = ("--all", "--reverse", "--root", "-m", "--no-renames")
    log = _git(folder, "log", *every_change, "--raw", "-z", "--no-abbrev", "--format=%H")
    fields, commit = iter(os.fsdecode(log).split("\0")), ""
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
    blobs = list(_first_appearances(folder).items())
    for start in range(0, len(blobs), _BATCH):
        batch = blobs[start : start + _BATCH]
        wanted = "".join(f"{blob}\n" for (blob, _), _ in batch).encode()
        output, at = _git(folder, "cat-file", "--batch", stdin=wanted), 0
        for (blob, path), commit in batch:
            end = output.index(b"\n", at)
            size = output[at:end].split()[-1]
            if not size.isdigit():
                raise GitError(f"the object {blob} is missing")
            yield Stored(path, commit, output[end + 1 : end + 1 + int(size)])
            at = end + int(size) + 2
    messages = _git(folder, "log", "--all", "-z", "--format=%H %B")
    messages += _git(folder, "for-each-ref", "--format=%(objectname) %(contents)%00", "refs/tags")
    for entry in messages.split(b"\0"):
        name, _, message = entry.lstrip().partition(b" ")
        yield Stored(MESSAGE, name.decode(), message)
