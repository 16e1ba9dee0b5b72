"""Turns git's error output into a cause and a fix."""

from __future__ import annotations

import re
from pathlib import Path

from recif.core.errors import GitError

_CAUSES = (
    ("No space left|quota exceeded|File too large", "The disk is full.", "Free some space: recif clean"),
    (
        "dubious ownership",
        "The repository belongs to another user.",
        "If you trust it: git config --global --add safe.directory {folder}",
    ),
    (
        r"\.lock'?: File exists",
        "Another git command holds a lock.",
        "Wait for it. If none is running, delete the .lock file named above.",
    ),
    (
        "Permission denied|insufficient permission|Read-only file system",
        "Git may not read or write a file.",
        "Give your user access to the repository and to the file named above.",
    ),
    (
        "filter .*failed|external filter",
        "A filter that .gitattributes names failed.",
        "Install its program, or unlock the repository (`git-crypt unlock`), until `git status` works.",
    ),
    (
        "promisor remote",
        "This partial clone lacks files, and its remote did not send them.",
        "Check that `git fetch` works without a prompt.",
    ),
    (
        "bad config|bad \\w+ config value",
        "Git's configuration is invalid.",
        "Correct the setting named above.",
    ),
    (
        "unrelated histories",
        "The two commits have no common history here.",
        "In a shallow clone, fetch more of it: git fetch --unshallow",
    ),
    (
        "would be overwritten|not uptodate",
        "Uncommitted files are in the way.",
        "Commit, stash or move the files named above.",
    ),
    (
        "unmerged|not concluded your",
        "A merge or a rebase is in progress in the checkout.",
        "Finish it or abort it. `git status` says how.",
    ),
    (
        "invalid path|File name too long",
        "Git cannot store or check out one of the paths.",
        "Rename the file named above.",
    ),
    (
        "bad (object|file)|not a tree|not a valid|unable to read|invalid object|corrupt|unknown revision",
        "A commit or a file is missing from the repository, or damaged.",
        "Run `git fsck`, and restore what it names from a remote or a backup.",
    ),
)
_UNKNOWN = (
    "Git could not do what was asked.",
    "Check that `git status` and `git fsck` work in the repository.",
)


def explain(command: str, folder: Path, stderr: str) -> GitError:
    """The error for a git command that failed, with git's own words as evidence."""
    cause, fix = next((each[1:] for each in _CAUSES if re.search(each[0], stderr, re.IGNORECASE)), _UNKNOWN)
    said = stderr.strip()[-1500:] or "nothing"
    return GitError(f"{cause} `git {command}` in {folder} said: {said}", fix.format(folder=folder))
