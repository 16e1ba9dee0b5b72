"""Finds a project's forge from its git remotes, and fetches from it and pushes to it."""

from __future__ import annotations

import re
from functools import cached_property

from recif.app.project import Project
from recif.core.config.forge import ForgeSettings
from recif.core.secrets.masking import Masker
from recif.forges import registry
from recif.forges.address import Address, address_of
from recif.forges.base import Repo
from recif.forges.errors import ForgeError, Unavailable

_UPSTREAM = "upstream"
_REFUSALS = (
    (
        "protected|rule violation|hook declined",
        "The branch is protected there. Allow pushes to it, or start a run with another --branch.",
    ),
    (
        r"without .?workflow",
        "The work changes a workflow. Give your git credentials the `workflow` scope.",
    ),
    (
        r"denied|authenticat|could not read (?:Username|Password)|\b40[13]\b|not found|host key",
        "Récif uses your own git credentials. Check that `git push` works there without a prompt.",
    ),
)


class Remote:
    """The repository that branches are pushed to, and the one that has the issues and pull requests.

    They differ where the first is a fork, and its parent is the remote named `upstream`.
    """

    def __init__(self, project: Project, settings: ForgeSettings, kind: str = "") -> None:
        """`kind` is the kind of forge, if an earlier call has found it."""
        self.project, self.settings, self._git = project, settings, project.repository.git
        names = self._git("remote").split()
        self.push_to = self.base_at = self._chosen(names)
        address = self._address(self.push_to)
        if not ((url := settings.url or address.url) and address.name):
            raise ForgeError(
                f"The remote '{self.push_to}' is not the address of a repository on a forge.",
                "Set `remote`, or `kind` and `url`, under [forge] in .recif/config.toml.",
            )
        self.kind, self.pushed_name = settings.kind or kind or registry.kind_at(url), address.name
        self.forge = registry.connect(self.kind, url, address.name, settings)
        if _UPSTREAM in names and self.push_to != _UPSTREAM:
            parent = self.forge.repository().parent
            if parent and parent.casefold() == self._address(_UPSTREAM).name.casefold():
                self.base_at, self.forge.name = _UPSTREAM, parent
        self._writers: dict[str, bool] = {name.casefold(): True for name in settings.writers} | {"": False}

    def _chosen(self, names: list[str]) -> str:
        usual = names[0] if len(names) == 1 else "origin"
        name = self.settings.remote or self._git.maybe("config", "remote.pushDefault") or usual
        if name not in names:
            fix = "Add it with `git remote add`, or set `remote` under [forge] in .recif/config.toml."
            raise ForgeError(f"This repository has no remote named '{name}'.", fix)
        return name

    def _address(self, remote: str) -> Address:
        """Reads the URL as git rewrites it, unless that makes it a folder."""
        used = address_of(self._git("remote", "get-url", remote))
        return used if used.url else address_of(self._git("config", f"remote.{remote}.url"))

    def close(self) -> None:
        self.forge.client.close()

    @cached_property
    def repo(self) -> Repo:
        return self.forge.repository()

    def may_steer(self, user: str) -> bool | None:
        """Tells whether a user's words may reach agents. None if the forge will not say."""
        return (
            self._writers[user.casefold()] if user.casefold() in self._writers else self.forge.may_write(user)
        )

    def require_access(self) -> None:
        """Raises if a pull request could not be opened, before anything is spent on one."""
        if self.repo.archived:
            raise ForgeError(f"{self.repo.name} is archived.", "Unarchive it, or leave --pr out.")
        self.forge.require_write_access(self.pushed_name)
        if head := self.project.repository.resolve("HEAD"):
            self._run("push", "--dry-run", self.push_to, f"{head}:refs/heads/recif/preflight")

    def _run(self, *args: str, unless: str = "") -> bool:
        """Runs a git command that uses the network. False if it fails in the way that `unless` matches."""
        done = self._git.attempt(*args)
        if not done.returncode or (unless and re.search(unless, done.stderr)):
            return not done.returncode
        problem = f"`git {args[0]}` failed: {Masker().text(done.stderr.strip())[-1500:]}"
        for pattern, fix in _REFUSALS:
            if re.search(pattern, done.stderr, re.IGNORECASE):
                raise ForgeError(problem, fix)
        raise Unavailable(problem, "Check the network and the remote's address, and try again.")

    def ref(self, remote: str, branch: str) -> str:
        """Names Récif's own copy of a remote branch, so that the user's stays as it is."""
        return f"refs/recif/remotes/{remote}/{branch}"

    def fetch(self, remote: str, branch: str) -> str | None:
        """Returns the commit of a remote branch, or None if it has no such branch."""
        options = "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="
        spec = f"+refs/heads/{branch}:{self.ref(remote, branch)}"
        found = self._run("fetch", *options, remote, spec, unless="couldn't find remote ref")
        return self.project.repository.resolve(self.ref(remote, branch)) if found else None

    def push(self, commit: str, branch: str) -> bool:
        """Moves a remote branch forwards. False if someone else has just moved it."""
        if (self.project.repository.git_folder / "lfs" / "objects").is_dir():  # Its hook does not run.
            self._run("lfs", "push", self.push_to, commit)
        options = "--quiet", "--no-follow-tags", "--recurse-submodules=no"
        spec = f"{commit}:refs/heads/{branch}"
        return self._run("push", *options, self.push_to, spec, unless=r"fetch first|non-fast-forward")
