"""Sends parcels through the git remote.

A parcel is a commit whose parent is the work and whose tree holds what goes with it: an order and the
run's source material one way, a result and transcripts the other. Its ref is named after its id, so no
attempt can overwrite another's.
"""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.core.errors import GitError, PreflightError
from recif.core.secrets.masking import Masker
from recif.core.system.git import Git
from recif.workspace.repository import Repository

_RETRY_AFTER = (0.5, 2)
_PATHS_AT_ONCE = 200
_STALLED = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60")
_PUSH = ("push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


def project_name(url: str) -> str:
    """What stays the same however a machine spells the address of a repository."""
    return re.split(r"[/:]", url.rstrip("/").removesuffix(".git").rstrip("/"))[-1].lower()


def located(url: str, folder: Path) -> str:
    """The address of a remote that answers. It may be given by its name, or as a relative path."""
    git = Git(folder, _STALLED)
    url = git("ls-remote", "--get-url", url)
    if (path := folder / os.path.expanduser(url)).exists():
        url = str(path.resolve())
    if (done := git.attempt("ls-remote", url, "HEAD")).returncode:
        raise PreflightError(
            Masker().text(f"The git remote {url} cannot be reached: {done.stderr.strip()}"),
            "Give --remote a repository that every machine can push to without a prompt.",
        )
    return url


def files_under(folder: Path, top: Path) -> dict[str, Path]:
    """By their paths from `top`."""
    return {str(file.relative_to(top)): file for file in folder.rglob("*") if file.is_file()}


class Remote:
    def __init__(self, repository: Repository, url: str, run: str) -> None:
        self._repository, self._url, self._refs = repository, url, f"refs/recif-cluster/{run}"
        self._git = Git(repository.root, _STALLED)

    def store(self, files: Mapping[str, Path]) -> dict[str, str]:
        """The blob of each file, byte for byte, whatever the repository's attributes say."""
        paths, blobs = list(map(str, files.values())), []
        for start in range(0, len(paths), _PATHS_AT_ONCE):
            some = paths[start : start + _PATHS_AT_ONCE]
            blobs += self._git("hash-object", "-w", "--no-filters", "--", *some).split()
        return dict(zip(files, blobs, strict=True))

    def send(self, commit: str, blobs: Mapping[str, str], texts: Mapping[str, str], also: str = "") -> str:
        """Pushes a parcel, and gives its id. `also` is a second commit that must travel with it."""
        written = {name: self._git("hash-object", "-w", "--stdin", stdin=texts[name]) for name in texts}
        entries = [f"100644 {blob}\t{name}" for name, blob in {**blobs, **written}.items()]
        with TemporaryDirectory() as folder:
            git = Git(self._repository.root, env={"GIT_INDEX_FILE": f"{folder}/index"})
            git.feed(entries, "update-index", "--index-info")
            parcel = self._repository.commit(
                git("write-tree"), [commit, *filter(None, [also])], f"Parcel {os.urandom(8).hex()}"
            )
        self._exchange(*_PUSH, self._url, f"{parcel}:{self._refs}/{parcel}")
        return parcel

    def receive(self, parcel: str) -> tuple[str, dict[str, bytes]]:
        """The commit of the work, and the content of each file that came with it."""
        self._exchange(*_FETCH, self._url, f"{self._refs}/{parcel}")
        entries = [entry.partition("\t") for entry in self._git.paths("ls-tree", "-r", parcel)]
        wanted = "".join(f"{details.split()[2]}\n" for details, _, _ in entries)
        batch, files, position = os.fsencode(self._git("cat-file", "--batch", stdin=wanted)), {}, 0
        for _, _, name in entries:
            start = batch.index(b"\n", position) + 1
            end = start + int(batch[position:start].split()[2])
            files[name], position = batch[start:end], end + 1
        return self._git("rev-parse", f"{parcel}^"), files

    def discard(self, parcels: Iterable[str]) -> None:
        deletions = [f":{self._refs}/{parcel}" for parcel in parcels]
        for start in range(0, len(deletions), _PATHS_AT_ONCE):
            self._exchange(*_PUSH, self._url, *deletions[start : start + _PATHS_AT_ONCE])

    def clear(self) -> None:
        """Removes all the run's parcels."""
        listed = self._exchange("ls-remote", self._url, f"{self._refs}/*")
        self.discard(line.rpartition("/")[2] for line in listed.splitlines())

    def _exchange(self, *args: str) -> str:
        for pause in (*_RETRY_AFTER, 0):
            if not (done := self._git.attempt(*args)).returncode:
                return done.stdout
            time.sleep(pause)
        raise GitError(
            Masker().text(f"git {args[0]} failed with {self._url}: {done.stderr.strip()}"),
            "Every machine needs the same --remote, and the right to push refs/recif-cluster/* there.",
        )


def unpack(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        if ".." in Path(name).parts:
            raise GitError(f"A parcel holds a path that leaves its folder: {name}")
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
