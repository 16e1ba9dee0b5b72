"""Reads text as people really save it, and writes files whole or not at all."""

from __future__ import annotations

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from recif.core.errors import InputError

LARGEST_TEXT = 100_000_000

_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_WESTERN = ("ascii", "utf-8", "utf-8-sig", *_WIDE, "cp1252")
_ALPHABETS = ("cp1250", "iso8859-2", "cp1251", "koi8-r", "cp866", "cp1253", "cp1254", "cp1255", "cp1256")
_WORLDWIDE = (*_WESTERN, *_ALPHABETS, "cp874", "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949")
_ASCII = bytes(range(128))
_ENOUGH_TO_TELL = 6
"""Bytes outside ASCII. From fewer, chardet takes "déjà vu" for Russian."""


def encoding_of(data: bytes) -> str | None:
    """The name of the codec that reads these bytes, or None if they are not text."""
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode():  # Loading chardet's models would add a seventh to a small run.
            return "utf-8"
    import chardet

    among = _WORLDWIDE if len(data.translate(None, _ASCII)) >= _ENOUGH_TO_TELL else _WESTERN
    return chardet.detect(data, max_bytes=len(data), include_encodings=among, compat_names=False)["encoding"]


def decode(data: bytes) -> str | None:
    """Turns bytes into text with plain line ends and no byte-order mark. None if they are not text."""
    with suppress(UnicodeDecodeError):
        if (encoding := encoding_of(data)) and "\0" not in (text := data.decode(encoding)):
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
    """Replaces a file so that readers see the old or the new. `durable` also survives a loss of power."""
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


def remove_tree(path: Path) -> None:
    """Removes a file, a link or a folder, even with the read-only folders that some package managers make."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        for folder, inner, _ in os.walk(path):
            for place in (Path(folder), *(Path(folder, name) for name in inner)):
                if not place.is_symlink():
                    place.chmod(0o700)
        shutil.rmtree(path)


def changed_since(path: Path, moment: int) -> bool:
    """Whether a file was written, moved or made after `moment`, in nanoseconds of the file system's clock."""
    return os.path.lexists(path) and path.lstat().st_ctime_ns > moment
