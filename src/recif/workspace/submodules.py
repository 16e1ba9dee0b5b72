"""Fills a worktree's submodules from the user's own copies, with no network and no change to them."""

from __future__ import annotations

from pathlib import Path

from recif.core.errors import GitError
from recif.workspace.git import Git


def links(git: Git) -> dict[str, str]:
    """The commit of each submodule, by path."""
    if not (git.folder / ".gitmodules").exists():
        return {}
    entries = (
        entry.partition("\t") for entry in git.paths("ls-files", "--stage") if entry.startswith("160000")
    )
    return {path: details.split()[1] for details, _, path in entries}


def fill(git: Git, checkout: Path) -> None:
    """One that the user has not initialised stays empty, as it is for them."""
    for path, commit in links(git).items():
        source, copy = checkout / path, Git(git.folder / path)
        if not (source / ".git").exists():
            continue
        if not (copy.folder / ".git").exists():
            Git(git.folder)("clone", "--quiet", "--shared", "--no-checkout", str(source), str(copy.folder))
        if copy.maybe("checkout", "--quiet", "--force", "--detach", commit) is None:
            problem = f"The submodule {path} is at commit {commit[:12]}, which your copy of it does not have."
            raise GitError(problem, "Run: git submodule update --init --recursive")
        copy("clean", "-ffdxq")
        fill(copy, source)


def changed(git: Git) -> list[str]:
    copies = {path: Git(git.folder / path) for path in links(git) if (git.folder / path / ".git").exists()}
    return [
        path for path, copy in copies.items() if copy.maybe("status", "--porcelain", "--untracked-files=no")
    ]
