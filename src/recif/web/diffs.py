"""The files that differ between two commits, and each one's lines, a page at a time."""

from __future__ import annotations

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from recif.core.errors import GitError, InputError
from recif.core.formats.text import counted
from recif.core.secrets.masking import MASK, Masker, find_secrets, merged
from recif.core.system.files import decode, encoding_of
from recif.documents.form import Unreadable
from recif.documents.reading import is_packed, text_of
from recif.web.encoding import Json
from recif.workspace.repository import Repository

GONE = "Its commits are no longer in the repository."
PAGE = 1000
_OVERLAP = 200
"""The lines around a page that are read with it, so that a key which lies across two pages is masked."""
_LARGEST_CONVERTED = 20_000_000
_STATUSES = {"A": "added", "D": "deleted", "R": "renamed"}
_MODES = {
    "100644": "a plain file",
    "100755": "executable",
    "120000": "a symbolic link",
    "160000": "a submodule",
}
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]")
_NOT_UTF8 = re.compile(r"[\ud800-\udfff]")


class Line(NamedTuple):
    sign: str
    """`+`, `-`, a space, or `@` for a heading."""
    old: int | None
    new: int | None
    text: str


@dataclass(frozen=True)
class File:
    path: str
    old_path: str
    status: str
    modes: tuple[str, str]
    blobs: tuple[str, str]
    added: int | None
    removed: int | None
    """Neither is known of a file that git takes for binary."""

    @property
    def summary(self) -> Json:
        was, now = (_MODES.get(mode) for mode in self.modes)
        return {
            "path": visible(self.path),
            "old_path": visible(self.old_path) if self.old_path != self.path else None,
            "status": _STATUSES.get(self.status, "changed"),
            "mode": f"now {now}" if now and now != (was or _MODES["100644"]) else None,
            "added": self.added,
            "removed": self.removed,
        }


def visible(text: str) -> str:
    """Spells out the characters that would hide or reorder code. Whoever reviews it must know of them."""
    return _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)


def _is_absent(blob: str) -> bool:
    return not blob.strip("0")


def _files(fields: Iterator[str]) -> Iterator[File]:
    """Reads `diff-tree -z --raw --numstat`, which lists the files twice, in the same order."""
    raw = []
    while (field := next(fields, "")).startswith(":"):
        *details, status = field[1:].split()
        old_path = next(fields)
        raw.append((next(fields) if status[0] == "R" else old_path, old_path, status[0], details))
    for path, old_path, status, (old_mode, new_mode, old_blob, new_blob) in raw:
        added, removed = (None if count == "-" else int(count) for count in field.split("\t")[:2])
        yield File(path, old_path, status, (old_mode, new_mode), (old_blob, new_blob), added, removed)
        if status == "R":
            next(fields), next(fields)
        field = next(fields, "")


def _numbered(hunks: Iterable[str]) -> Iterator[Line]:
    old = new = 0
    for line in hunks:
        if start := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(start[1]), int(start[2])
        if start or line.startswith("\\"):
            yield Line("@", None, None, line.removeprefix("\\ "))
            continue
        sign = line[:1] or " "
        yield Line(sign, None if sign == "+" else old, None if sign == "-" else new, line[1:])
        old, new = old + (sign != "+"), new + (sign != "-")


def _readable(lines: list[Line]) -> tuple[list[Line], str]:
    """Decodes lines that are not UTF-8, with a note, and drops line ends that are the same throughout."""
    note, foreign = "", "\n".join(line.text for line in lines if _NOT_UTF8.search(line.text))
    if foreign and (encoding := encoding_of(os.fsencode(foreign))):
        note = f"Lines that are not UTF-8 are read as {encoding}."
        lines = [
            line._replace(text=os.fsencode(line.text).decode(encoding, "replace"))
            if _NOT_UTF8.search(line.text)
            else line
            for line in lines
        ]
    unended = {index - 1 for index, line in enumerate(lines) if line.text.startswith("No newline at end")}
    if all(line.text[-1:] == "\r" or line.sign == "@" or at in unended for at, line in enumerate(lines)):
        lines = [line._replace(text=line.text.removesuffix("\r")) for line in lines]
    return lines, note


def _masked(lines: list[Line]) -> list[Line]:
    """Masks secrets, even those of several lines, and leaves each line its number."""
    text, kept, position = "\n".join(line.text for line in lines), [], 0
    for span in merged([*Masker().variables_in(text), *find_secrets(text)]):
        kept += [text[position : span.start], re.sub(r"[^\n]+", MASK, text[span.start : span.end])]
        position = span.end
    texts = "".join([*kept, text[position:]]).split("\n")
    return [line._replace(text=visible(text)) for line, text in zip(lines, texts, strict=False)]


def _page(lines: list[Line], note: str, number: int) -> Json:
    start = number * PAGE
    before = min(start, _OVERLAP)
    shown = _masked(lines[start - before : start + PAGE + _OVERLAP])[before : before + PAGE]
    return {"lines": shown, "note": note, "remaining": max(0, len(lines) - start - PAGE)}


class Diffs:
    """Commits are named by their ids, so no answer ever changes."""

    def __init__(self, repository: Repository) -> None:
        self._git = repository.git
        self.files = lru_cache(32)(self._list)
        self._lines = lru_cache(8)(self._read)

    def _list(self, old: str, new: str) -> list[File]:
        if not all(re.fullmatch(r"[0-9a-f]{40,64}", commit) for commit in (old, new)):
            raise InputError("A diff is between two commits.", "Give the whole id of each.")
        try:
            return [*_files(iter(self._git.paths("diff-tree", "-r", "-M", "--raw", "--numstat", old, new)))]
        except GitError:
            raise InputError(GONE) from None

    def _hunks(self, old: str, new: str, *paths: str) -> dict[tuple[str, str], list[str]]:
        """Reads a patch, and gives the lines of each pair of blobs in it."""
        named = [f":(literal){path}" for path in paths]
        patch = self._git("diff-tree", "-r", "-M", "--patch", "--full-index", old, new, "--", *named)
        found: dict[tuple[str, str], list[str]] = defaultdict(list)
        for part in f"\n{patch}".split("\ndiff --git ")[1:]:
            head, mark, body = part.partition("\n@@")
            if body and (blobs := re.search(r"\nindex (\w+)\.\.(\w+)", head)):
                found[blobs[1], blobs[2]] = (mark + body).split("\n")[1:]
        return found

    def _converted(self, file: File) -> tuple[list[Line], str]:
        """Compares as text what git takes for binary, where it can be read."""
        sizes = [0 if _is_absent(blob) else int(self._git("cat-file", "-s", blob)) for blob in file.blobs]
        texts: list[str | None] = [None]
        if max(sizes) <= _LARGEST_CONVERTED:
            texts = ["" if _is_absent(blob) else self._text(file.path, blob) for blob in file.blobs]
        if None in texts:
            return (
                [],
                f"A binary file: {counted(sizes[0], 'byte')} before, {counted(sizes[1], 'byte')} after.",
            )
        old, new = (text.removesuffix("\n").split("\n") if text else [] for text in texts)
        hunks = [*difflib.unified_diff(old, new, lineterm="")][2:]
        return [*_numbered(hunks)], "Git takes this file for binary. " + (
            "This is its text." if hunks else "Its bytes changed, and its text did not."
        )

    def _text(self, path: str, blob: str) -> str | None:
        data = os.fsencode(self._git.attempt("cat-file", "blob", blob).stdout)
        with suppress(Unreadable):
            return text_of(path, data) if is_packed(path) else decode(data)
        return None

    def _lines_of(self, file: File, hunks: dict[tuple[str, str], list[str]]) -> tuple[list[Line], str]:
        if file.blobs[0] == file.blobs[1]:
            return [], "Its content is the same."
        if file.added is None or is_packed(file.path):
            return self._converted(file)
        old, new = file.blobs
        # Git shows a file that changes type as one that is deleted, then one that is added.
        pairs = [(old, "0" * len(new)), ("0" * len(old), new)] if file.status == "T" else [file.blobs]
        lines = [*_numbered(line for pair in pairs for line in hunks[pair])]
        return _readable(lines) if lines else ([], "It is empty.")

    def _read(self, old: str, new: str, file: File) -> tuple[list[Line], str]:
        return self._lines_of(file, self._hunks(old, new, file.path, file.old_path))

    def listing(self, old: str, new: str) -> Json:
        return {"files": [file.summary for file in self.files(old, new)]}

    def file(self, old: str, new: str, place: int) -> File:
        if place >= len(files := self.files(old, new)):
            raise InputError(f"That change has only {counted(len(files), 'file')}.")
        return files[place]

    def page(self, old: str, new: str, place: int, page: int) -> Json:
        """Gives some of the lines of the file at a place in the listing. Both numbers count from 0."""
        return _page(*self._lines(old, new, self.file(old, new, place)), page)

    def pages(self, old: str, new: str) -> Iterator[tuple[int, int, Json]]:
        """Gives every page of every file, each after its two numbers."""
        hunks = self._hunks(old, new)
        for place, file in enumerate(self.files(old, new)):
            lines, note = self._lines_of(file, hunks)
            for number in range(max(0, len(lines) - 1) // PAGE + 1):
                yield place, number, _page(lines, note, number)
