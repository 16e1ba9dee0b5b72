"""Fills a worktree's submodules from the user's own copies, with no network and no change to them."""

from __future__ import annotations

from pathlib import Path

from recif.core.errors import GitError
from recif.core.system.git import Git


def _links(git: Git, commit: str) -> dict[str, str]:
    """The commit of each submodule, by path."""
    if not (git.folder / ".gitmodules").exists():
        return {}
    entries = (entry.partition("\t") for entry in git.paths("ls-tree", "-r", commit))
    return {path: details.split()[2] for details, _, path in entries if details.startswith("160000")}


def fill(git: Git, commit: str, checkout: Path) -> None:
    """One that the user has not initialised stays empty, as it is for them."""
    for path, pinned in _links(git, commit).items():
        source, copy = checkout / path, Git(git.folder / path)
        if not (source / ".git").exists():
            continue
        if not (copy.folder / ".git").exists():
            Git(git.folder)("clone", "--quiet", "--shared", "--no-checkout", str(source), str(copy.folder))
        if copy.maybe("checkout", "--quiet", "--force", "--detach", pinned) is None:
            problem = f"The submodule {path} is at commit {pinned[:12]}, which your copy of it does not have."
            raise GitError(problem, "Run: git submodule update --init --recursive")
        copy("clean", "-ffdxq")
        fill(copy, pinned, source)


def take_back(git: Git, commit: str, excludes: Path) -> dict[str, str]:
    """Undoes what was done inside each submodule, and gives it as a patch, by path."""
    patches = {}
    for path, pinned in _links(git, commit).items():
        copy = Git(git.folder / path, ["-c", f"core.excludesFile={excludes}"])
        if (copy.folder / ".git").exists():
            copy("add", "--all")
            if patch := copy("diff-index", "--cached", "--binary", pinned):
                patches[path] = f"{patch}\n"
            copy("checkout", "--quiet", "--force", "--detach", pinned)
    return patches
