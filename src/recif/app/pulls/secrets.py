"""Refuses to push commits that add a secret."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence

from recif.core.errors import RecifError
from recif.core.formats import globs
from recif.core.formats.text import listing
from recif.core.secrets.leaks import find_leaks
from recif.core.secrets.masking import Masker
from recif.workspace.repository import Repository

_MESSAGES = "a commit message"


class SecretError(RecifError):
    code = "secret"


def _added(repository: Repository, commits: Sequence[str]) -> dict[str, str]:
    """Gathers by file the lines that commits add, even those that a later commit removes."""
    options = "--format=", "--patch", "--unified=0", "--text", "--no-renames", "--no-prefix", "--no-color"
    patch = repository.git(
        "log", *options, "--diff-merges=remerge", "--no-ext-diff", "--no-textconv", *commits
    )
    lines: dict[str, list[str]] = defaultdict(list)
    for file in re.split(r"(?m)^diff --git ", patch):
        header, _, hunks = file.partition("\n@@")
        path = header.rpartition("\n+++ ")[2].strip()
        lines[path] += [line[1:] for line in hunks.split("\n") if line.startswith("+")]
    # Without its zero bytes, a secret in UTF-16 reads as any other.
    return {path: "\n".join(found).replace("\0", "") for path, found in lines.items() if found}


def refuse_secrets(repository: Repository, commit: str, known: Sequence[str], allowed: Sequence[str]) -> None:
    """Scans what a push of `commit` would add to the commits that the remote has."""
    commits, masker = [commit, "--not", *known], Masker()
    texts = _added(repository, commits) | {_MESSAGES: repository.git("log", "--format=%B", *commits)}
    found = []
    for path, text in texts.items():
        if not (allowed and globs.owned(allowed, path)):
            rules = [leak.rule for leak in find_leaks(text, thorough=True) if leak.kind == "secret"]
            rules += [span.rule for span in masker.variables_in(text)]
            found += [f"{path} ({rules[0]})"] if rules else []
    if found:
        raise SecretError(
            f"Nothing was pushed, because its commits seem to hold a secret: {listing(found, 10)}.",
            "If it is real, start a new run that leaves it out. If not, add the file to `allow_secrets` "
            "under [forge] in .recif/config.toml, and run `recif pr`.",
        )
