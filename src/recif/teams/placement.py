"""Puts files and blocks among a user's own, with a receipt from which all of it can be undone.

Installing, updating and uninstalling are one operation: bring what the receipt lists to what is wanted.
Whatever the user has changed since is theirs, and stays.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from recif.core.errors import InputError
from recif.core.formats import documents
from recif.core.model import Record
from recif.teams.blocks import Block
from recif.teams.tree import File

PlacementAction = Literal["added", "updated", "removed", "kept"]


class InstallReceipt(Record):
    version: int = 1
    name: str
    release: str = ""
    source: str = ""
    commit: str = ""
    files: dict[str, str] = {}
    """The digest of each, as it was written."""
    blocks: dict[str, str] = {}
    made: list[str] = []
    """Folders, and files that hold blocks, that were not there before. They go once they are empty."""


@dataclass(frozen=True)
class PlacedChange:
    path: str
    action: PlacementAction
    why: str = ""


@dataclass
class Wanted:
    files: dict[Path, File] = field(default_factory=dict)
    blocks: dict[Path, str] = field(default_factory=dict)
    as_it_is: Path | None = None
    """A folder whose files stay on the receipt, and are not touched."""


class Placement:
    def __init__(self, receipt: Path, root: Path, *, confined: bool = True) -> None:
        """`confined` touches nothing outside `root`, whatever a link or the receipt says."""
        self.receipt_file, self.root, self._confined = receipt, root, confined
        if not self._within(receipt):
            raise InputError(f"{receipt.parent} is behind a link that leaves {root}.", "Remove the link.")
        self.receipt = documents.load(InstallReceipt, receipt) if receipt.exists() else None

    def key(self, path: Path) -> str:
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()

    def owns(self, path: Path) -> bool:
        return bool(self.receipt and self.key(path) in self.receipt.files)

    def _within(self, path: Path) -> bool:
        return not self._confined or Path(os.path.realpath(path)).is_relative_to(self.root.resolve())

    def _file_steps(self, wanted: Wanted, digests: dict[str, str], force: bool) -> Iterator[_Step]:
        written = self.receipt.files if self.receipt else {}
        files = {self.key(path): file for path, file in wanted.files.items()}
        for key in dict.fromkeys([*files, *written]):
            path, file = self.root / key, files.get(key)
            if wanted.as_it_is in path.parents:
                digests[key] = written[key]
                continue
            if not self._within(path.parent):
                yield PlacedChange(key, "kept", "a link leads out of the project"), None, None
                continue
            now = present.digest if (present := File.at(path)) else "folder" if path.exists() else None
            if now not in (None, written.get(key), file and file.digest) and not (force and key in written):
                digests |= {key: written[key]} if file and key in written else {}
                yield (
                    PlacedChange(key, "kept", "you edited it" if key in written else "it is yours"),
                    None,
                    None,
                )
                continue
            if file and (key in written or now is None):
                digests[key] = file.digest
            if now != (file and file.digest):
                yield PlacedChange(key, _action(now, file)), path, file

    def _block_steps(
        self, owner: str, wanted: Wanted, digests: dict[str, str], force: bool
    ) -> Iterator[_Step]:
        written = self.receipt.blocks if self.receipt else {}
        blocks = {self.key(path): text for path, text in wanted.blocks.items()}
        for key in dict.fromkeys([*blocks, *written]):
            path, block = Path(os.path.realpath(self.root / key)), Block(owner, key)
            if not self._within(path):
                yield PlacedChange(key, "kept", "a link leads out of the project"), None, None
                continue
            data = path.read_bytes() if path.exists() else b""
            after = block.put(data, blocks[key]) if key in blocks else block.removed(data)
            now, then = _digest(block.content(data)), _digest(block.content(after))
            if now not in (None, written.get(key), then) and not force:
                digests |= {key: written[key]} if then and key in written else {}
                yield PlacedChange(key, "kept", "you edited its block"), None, None
                continue
            digests |= {key: then} if then else {}
            if now != then:
                yield PlacedChange(key, _action(now, then), "a marked block"), path, File(after)

    def _made(self, paths: list[Path]) -> set[str]:
        """Another receipt may have made a folder that this one will be the last to leave."""
        made = set(self.receipt.made if self.receipt else [])
        for other in self.receipt_file.parent.glob("*.receipt.json"):
            with suppress(InputError):
                made |= set(documents.load(InstallReceipt, other).made)
        for path in paths:
            while not os.path.lexists(path):
                made.add(self.key(path))
                path = path.parent
        return made

    def plan(self, receipt: InstallReceipt, wanted: Wanted, *, force: bool = False) -> PlacementPlan:
        files: dict[str, str] = {}
        blocks: dict[str, str] = {}
        steps = [
            *self._file_steps(wanted, files, force),
            *self._block_steps(receipt.name, wanted, blocks, force),
        ]
        for change, path, _ in steps:
            if blocker := path and next((each for each in path.parents if each.is_file()), None):
                raise InputError(f"{change.path} cannot be written: {blocker} is a file.", "Move that file.")
        homes = {path.parent for path in (*wanted.files, self.receipt_file)}
        made = sorted(self._made([*homes, *wanted.blocks]))
        return PlacementPlan(
            self, receipt.model_copy(update={"files": files, "blocks": blocks, "made": made}), steps
        )

    def prune(self, made: Sequence[str]) -> None:
        for path in sorted((self.root / key for key in made), key=lambda path: -len(path.parts)):
            if self._within(path) and not path.is_symlink():
                with suppress(OSError):
                    if path.is_dir():
                        path.rmdir()
                    elif not path.stat().st_size:
                        path.unlink()


_Step = tuple[PlacedChange, Path | None, File | None]


def _digest(content: str | None) -> str | None:
    return None if content is None else File.of(content).digest


def _action(before: object, after: object) -> PlacementAction:
    return "removed" if not after else "updated" if before else "added"


@dataclass(frozen=True)
class PlacementPlan:
    placement: Placement
    receipt: InstallReceipt
    steps: list[_Step]

    @property
    def changes(self) -> list[PlacedChange]:
        return [change for change, _, _ in self.steps]

    def _record(self, receipt: InstallReceipt) -> None:
        file = File.of(receipt.model_dump_json(indent=2) + "\n")
        if File.at(self.placement.receipt_file) != file:
            file.write(self.placement.receipt_file)

    def apply(self, *, keep_receipt: bool = True) -> list[PlacedChange]:
        """Makes the changes. A receipt comes first, so that an interrupted install can be undone."""
        if any(path for _, path, _ in self.steps):
            earlier = self.placement.receipt or self.receipt
            both = {
                "files": self.receipt.files | earlier.files,
                "blocks": self.receipt.blocks | earlier.blocks,
            }
            self._record(self.receipt.model_copy(update=both))
        for _, path, file in self.steps:
            if path and file:
                file.write(path)
            elif path:
                path.unlink(missing_ok=True)
        if keep_receipt:
            self._record(self.receipt)
        else:
            self.placement.receipt_file.unlink(missing_ok=True)
        self.placement.prune(self.receipt.made)
        return self.changes
