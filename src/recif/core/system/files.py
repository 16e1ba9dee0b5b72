"""Reads text as people really save it, and writes files whole or not at all."""

from __future__ import annotations

import codecs
import json
import os
from pathlib import Path
from typing import Any

from recif.core.errors import InputError

LARGEST_TEXT = 100_000_000

# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)


def _encodings(data: bytes) -> list[str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return [encoding]
    even, odd = data[0::2].count(0), data[1::2].count(0)
    if max(even, odd) > len(data) // 8:
        return ["utf-16-le" if odd > even else "utf-16-be"]
    return ["utf-8", "cp1252"]


def decode(data: bytes) -> str | None:
    """The text with plain line ends and no byte-order mark, or None if it is not text."""
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.lstrip("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    return None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_TEXT + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.", "Give the path of a readable file.") from None
    if len(data) > LARGEST_TEXT:
        raise InputError(
            f"{path}: it is larger than {LARGEST_TEXT // 10**6} MB.", "Split it, or name another file."
        )
    if (text := decode(data)) is None:
        raise InputError(f"{path}: this is not a text file.", "Save it as plain text, in UTF-8.")
    return text


def write_atomic(path: Path, text: str, *, durable: bool = False) -> None:
    """Readers see the old file or the new one. `durable` also survives a loss of power."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("w", encoding="utf-8", errors="replace") as file:
            file.write(text)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def read_json(path: Path) -> Any:
    """The content of a file that Récif wrote atomically, or None if there is none."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
