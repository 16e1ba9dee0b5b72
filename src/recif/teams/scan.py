"""The publish scan: finds what must not be made public in a folder and in its git history."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from recif.core.errors import GitError, InputError
from recif.core.formats import documents
from recif.core.formats.text import digest
from recif.core.model import Document, Text
from recif.core.secrets.leaks import find_leaks, without_leaks
from recif.core.system.files import read_text, write_atomic
from recif.teams import history
from recif.teams.contents import LARGEST, UnreadableFile, texts
from recif.teams.tree import File, Files

ALLOW_LIST = "scan-allow.toml"
_ENV_FILE = re.compile(r"(?i)(?!.*\.(example|sample|template|dist)$)(\.env([._-].*)?|.*\.env)")
_KEY_STORE = re.compile(r"(?i).*\.(p12|pfx|jks|keystore)")


@dataclass(frozen=True)
class ScanFinding:
    path: str
    line: int
    rule: str
    excerpt: str
    """Masked."""
    id: str
    """Names this very text in this file, so that allowing it allows nothing else."""
    commit: str | None = None
    """Set if it is only in the history."""


class AllowRule(Document):
    id: Text
    reason: Text
    path: str = ""
    rule: str = ""


class AllowList(Document):
    version: int = 1
    allow: list[AllowRule] = []


@dataclass
class Scan:
    findings: list[ScanFinding] = field(default_factory=list)
    allowed: list[ScanFinding] = field(default_factory=list)
    files: int = 0
    history: bool = False


def _finding(path: str, line: int, rule: str, excerpt: str, about: str, commit: str | None) -> ScanFinding:
    return ScanFinding(without_leaks(path), line, rule, excerpt, digest(path, rule, about), commit)


def _unreadable(path: str, why: str, about: str = "", commit: str | None = None) -> ScanFinding:
    return _finding(path, 1, "unreadable", f"It was not scanned: {why}.", about, commit)


def findings_in(path: str, file: File, commit: str | None = None) -> Iterator[ScanFinding]:
    try:
        for place, text in texts(file.data):
            name = re.split("[/!]", path + place)[-1]
            for rule, pattern in (("env-file", _ENV_FILE), ("key-store", _KEY_STORE)):
                if pattern.fullmatch(name):
                    yield _finding(path + place, 1, rule, "Such a file holds secrets.", text, commit)
            lines = text.split("\n") if (leaks := find_leaks(text, thorough=True)) else []
            for leak in leaks:
                # A key's first line is the same for every key.
                about = lines[leak.line - 1 : leak.line + (2 if "BEGIN" in lines[leak.line - 1] else 0)]
                yield _finding(path + place, leak.line, leak.rule, leak.excerpt, "".join(about), commit)
    except UnreadableFile as why:
        yield _unreadable(path, str(why), file.digest, commit)


def _on_disk(root: Path, path: str) -> Iterator[ScanFinding]:
    full = root / path
    try:
        if full.is_symlink() and not Path(os.path.realpath(full)).is_relative_to(root):
            target = without_leaks(os.readlink(full))
            yield _finding(path, 1, "outside-link", f"It links to {target}", target, None)
        elif full.lstat().st_size > LARGEST:
            yield _unreadable(path, f"it is larger than {LARGEST >> 20} MiB", str(full.lstat().st_size))
        elif file := File.at(full):
            yield from findings_in(path, file)
        else:
            yield _unreadable(path, "it is not a regular file")
    except OSError as error:
        yield _unreadable(path, str(error.strerror).lower())


def _paths(root: Path, skipped: Collection[str], failures: list[ScanFinding]) -> Iterator[str]:
    def fail(error: OSError) -> None:
        failures.append(_unreadable(os.path.relpath(error.filename, root), str(error.strerror).lower()))

    for folder, folders, files in os.walk(root, onerror=fail):
        paths = {name: os.path.relpath(Path(folder, name), root) for name in [*folders, *files]}
        wanted = sorted(name for name, path in paths.items() if name != ".git" and path not in skipped)
        folders[:] = [name for name in wanted if name in folders and not Path(folder, name).is_symlink()]
        yield from (paths[name] for name in wanted if name not in folders)


def _in_history(root: Path) -> Iterator[ScanFinding]:
    try:
        for each in history.stored(root):
            yield from findings_in(each.path, File(each.data), each.commit[:12])
    except GitError as error:
        yield _unreadable(".git", without_leaks(error.problem))


def allow_list(folder: Path) -> AllowList:
    return documents.load(AllowList, folder / ALLOW_LIST) if (folder / ALLOW_LIST).exists() else AllowList()


def _judged(found: Iterable[ScanFinding], allowed: AllowList, scan: Scan) -> Scan:
    ids, seen = {allowance.id for allowance in allowed.allow}, set()
    for finding in found:
        if not (finding.commit and finding.id in seen):
            (scan.allowed if finding.id in ids else scan.findings).append(finding)
        seen.add(finding.id)
    return scan


def scan(target: Path, *, with_history: bool = True, skip_ignored: bool = False) -> Scan:
    """Scans a folder or one file. History and ignored files matter only at the top of a repository."""
    if not target.exists():
        raise InputError(f"{target} does not exist.", "Give the folder that you mean to publish.")
    root, found = target.resolve(), list[ScanFinding]()
    if not root.is_dir():
        return _judged(_on_disk(root.parent, root.name), allow_list(root.parent), Scan(files=1))
    repository = (root / ".git").exists()
    paths = list(_paths(root, history.ignored(root) if repository and skip_ignored else (), found))
    found += [finding for path in paths for finding in _on_disk(root, path)]
    found += _in_history(root) if repository and with_history else ()
    return _judged(found, allow_list(root), Scan(files=len(paths), history=repository and with_history))


def scan_files(files: Files, allowed: AllowList) -> Scan:
    found = (finding for path, file in files.items() for finding in findings_in(path, file))
    return _judged(found, allowed, Scan(files=len(files)))


def allow(target: Path, found: Scan, ids: Collection[str], reason: str) -> Scan:
    """Records a person's review, beside the files and for others to read. Gives what is then left."""
    import tomlkit

    folder, every = target if target.is_dir() else target.parent, [*found.findings, *found.allowed]
    if unknown := set(ids) - {finding.id for finding in every}:
        raise InputError(f"No finding has the id '{min(unknown)}'.", "Copy it from between the brackets.")
    file = folder / ALLOW_LIST
    document = tomlkit.parse(read_text(file) if file.exists() else "version = 1\n")
    entries = document.setdefault("allow", tomlkit.aot())
    for finding in {finding.id: finding for finding in found.findings if finding.id in ids}.values():
        entries.append(
            {"id": finding.id, "path": finding.path, "rule": finding.rule, "reason": without_leaks(reason)}
        )
    write_atomic(file, tomlkit.dumps(document))
    return _judged(every, allow_list(folder), Scan(files=found.files, history=found.history))
