"""Makes a worktree ready for use: its commit, the copied files and the set-up."""

from __future__ import annotations

import hashlib
import json
import os
import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from recif.core.errors import GitError
from recif.core.formats.manifests import LOCK_FILES, declares_dependencies
from recif.core.system.commands import Finished
from recif.core.system.files import read_json, write_atomic
from recif.core.system.places import CONTEXT, OWN_FOLDER
from recif.workspace import copies, setup_outputs
from recif.workspace.commands import named_files
from recif.workspace.listing import Listing
from recif.workspace.pool import Lease
from recif.workspace.repository import Change, Repository
from recif.workspace.scripts import MAKEFILES
from recif.workspace.setup_inputs import ReadTracker, affected
from recif.workspace.toolchains import infer
from recif.workspace.worktree import Worktree

_WITHOUT_REINSTALLING = {r"\bnpm ci\b": "npm install --no-save --prefer-offline", r"\bvenv --clear\b": "venv"}
"""Other package managers leave what is installed alone, and still run the project's own scripts."""


@dataclass
class _Build:
    """What the set-up last read and made in a check's worktree."""

    commit: str
    read: list[str]
    folders: list[str]
    made: dict[str, str]


@dataclass
class Preparation:
    repository: Repository
    run_setup: Callable[[str, Lease], Finished]
    setup: str | None = None
    """None infers one from each commit, in `folder`."""
    copy: Sequence[str] = ()
    folder: str = ""
    context: Path | None = None
    """Source material, which every worktree gets under `CONTEXT`."""
    _inferred: dict[str, str] = field(default_factory=dict)

    @cached_property
    def copied(self) -> dict[str, Path]:
        """The source of each path to copy in."""
        context = {CONTEXT: self.context} if self.context and self.context.is_dir() else {}
        return copies.find(self.repository, self.copy) | context

    def fill(self, worktree: Worktree, commit: str) -> None:
        """Checks out the commit and copies files in."""
        worktree.reset(commit)
        if worktree.state.copied != list(self.copied):
            worktree.state.copied = list(self.copied)
            worktree.save_state()
        for path, source in self.copied.items():
            copies.copy(source, worktree.path / path, worktree.path)
        worktree.mark_saved()

    def for_agent(self, lease: Lease, commit: str, again: bool = False) -> Finished | None:
        """Installs the commit's dependencies, or does so `again`. Gives the set-up's result if it failed."""
        worktree = lease.worktree
        self.fill(worktree, commit)
        command = self._setup_for(commit)
        intact = all(os.path.lexists(worktree.path / path) for path in worktree.state.kept)
        if self._fingerprint(worktree, command) == worktree.state.setup and intact and not again:
            return None
        self._discard(worktree, commit, self._outdated(worktree, command))
        return self._run(lease, commit, command) if command else None

    def for_check(self, lease: Lease, commit: str) -> Finished | None:
        """Leaves what a fresh clone has after its set-up, and installs again only if it must."""
        worktree = lease.worktree
        self.fill(worktree, commit)
        command, root = self._setup_for(commit), worktree.path
        record = read_json(root.with_suffix(".build")) if worktree.state.setup else None
        if not (command and record):
            return self._from_scratch(lease, commit, command)
        build = _Build(**record)
        spoiled = setup_outputs.undo_additions(root, worktree.state.kept, build.made)
        built, stale = setup_outputs.built(build.made), self._stale_inputs(build, commit)
        if stale is None or set(spoiled).difference(built):
            return self._from_scratch(lease, commit, command)
        if self.setup is None and not built and not re.search(r"\b(p?npm|yarn|bun|make)\b", command):
            stale = []  # An editable install reads the source, and keeps nothing of it.
        same_manifests = self._fingerprint(worktree, command) == worktree.state.setup
        if same_manifests and not (spoiled or stale):
            return None
        setup_outputs.remove(root, built, build.made)
        self._discard(worktree, commit, [] if same_manifests else self._outdated(worktree, command))
        if not same_manifests:
            return self._build(lease, commit, command, command, build.read)[0]
        return self._rebuild(lease, commit, command, build, stale)

    def _stale_inputs(self, build: _Build, commit: str) -> list[Change] | None:
        """None if the commit that it was built from is gone."""
        try:
            changes = self.repository.changes(build.commit, commit) if commit != build.commit else []
        except GitError:
            return None
        return affected(changes, set(build.read), set(build.folders))

    def _rebuild(
        self, lease: Lease, commit: str, command: str, build: _Build, stale: Sequence[Change]
    ) -> Finished | None:
        """Runs the set-up over the dependencies that are there, and from scratch if that skips a step."""
        lighter = command
        for pattern, replacement in _WITHOUT_REINSTALLING.items():
            lighter = re.sub(pattern, replacement, lighter)
        failure, read = self._build(lease, commit, command, lighter, build.read)
        missed = [change for change in stale if change.status == "M" and change.path not in read]
        # A deleted source takes its output with it; otherwise, all that was built must be back.
        expected = [] if any(change.status == "D" for change in stale) else setup_outputs.built(build.made)
        root = lease.worktree.path
        absent = expected and not any(os.path.lexists(root / path) for path in expected)
        return self._from_scratch(lease, commit, command) if (missed or absent) and not failure else failure

    def _from_scratch(self, lease: Lease, commit: str, command: str) -> Finished | None:
        self._discard(lease.worktree, commit, lease.worktree.state.kept)
        return self._build(lease, commit, command, command)[0] if command else None

    def _build(
        self, lease: Lease, commit: str, command: str, spelling: str, read_before: Sequence[str] = ()
    ) -> tuple[Finished | None, set[str]]:
        """Runs the set-up and records what it read and made. Gives its failure, and what it read."""
        worktree, files = lease.worktree, self.repository.files(commit)
        file, tracker = worktree.path.with_suffix(".build"), ReadTracker(worktree.path, files)
        file.unlink(missing_ok=True)
        done = self.run_setup(spelling, lease)
        reads = tracker.reads()
        read = {path for path, was_read in reads.items() if was_read}
        # The tracker changed each file's status. Without this, git would write them all again.
        worktree.checkout.git.attempt("update-index", "-q", "--ignore-submodules", "--refresh")
        if not (failure := self._finish(worktree, commit, command, done)):
            made = setup_outputs.snapshot(worktree.path, worktree.state.kept)
            build = _Build(commit, sorted(read.union(read_before)), sorted(reads.keys() - set(files)), made)
            write_atomic(file, json.dumps(vars(build)))
        return failure, read

    def _run(self, lease: Lease, commit: str, command: str) -> Finished | None:
        return self._finish(lease.worktree, commit, command, self.run_setup(command, lease))

    def _finish(self, worktree: Worktree, commit: str, command: str, done: Finished) -> Finished | None:
        """Keeps what the set-up made, even if it failed, so that none of it is taken for work."""
        copied = tuple(f"{path}/" for path in (*self.copied, OWN_FOLDER))
        made = [path for path in worktree.untracked() if not f"{path}/".startswith(copied)]
        # Byte code is told stale by size and second alone, which two commits can share.
        worktree.state.kept = [path for path in made if "__pycache__/" not in path]
        fingerprint = self._fingerprint(worktree, command)
        worktree.state.setup = fingerprint if done.exit_code == 0 else fingerprint.split()[0]
        worktree.save_state()
        self.fill(worktree, commit)  # Undoes its changes to tracked files and to the private repository.
        if done.exit_code == 0:
            return None
        return Finished(done.exit_code, f"The set-up failed: {command}\n{done.output}", done.seconds)

    def _outdated(self, worktree: Worktree, command: str) -> list[str]:
        """All that another command made, or else the lock files that this one made."""
        same = self._fingerprint(worktree, command).split()[:1] == worktree.state.setup.split()[:1]
        return [path for path in worktree.state.kept if not same or posixpath.basename(path) in LOCK_FILES]

    def _discard(self, worktree: Worktree, commit: str, paths: Sequence[str]) -> None:
        """Removes these outputs of the set-up, and records that it is no longer complete."""
        if paths or worktree.state.setup:
            worktree.state.kept = [path for path in worktree.state.kept if path not in paths]
            worktree.state.setup = ""
            worktree.save_state()
        if paths:
            self.fill(worktree, commit)

    def _setup_for(self, commit: str) -> str:
        if self.setup is not None:
            return self.setup
        if commit not in self._inferred:
            self._inferred[commit] = infer(Listing(self.repository, commit, self.folder)).setup
        return self._inferred[commit]

    def _fingerprint(self, worktree: Worktree, command: str) -> str:
        """Two digests: of the command, and of the manifests, lock files and scripts that it reads."""
        if not command:
            return ""
        scripts = named_files(command) | set(MAKEFILES if "make" in command.split() else ())
        entries = (entry.partition("\t") for entry in worktree.checkout.git.paths("ls-files", "--stage"))
        inputs = [blob + path for blob, _, path in entries if declares_dependencies(path) or path in scripts]
        parts = (f"{self.folder}\0{command}", "\0".join(inputs))
        return " ".join(hashlib.sha256(os.fsencode(part)).hexdigest()[:16] for part in parts)
