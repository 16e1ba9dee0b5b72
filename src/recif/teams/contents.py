"""All the text that a file holds, whatever it is packed or encoded in."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any

from recif.core.system.files import decode

LARGEST = 64 * 2**20
_DEEPEST = 4
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh91AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SEALED = (b"7z\xbc\xaf", b"Rar!\x1a", b"\x28\xb5\x2f\xfd", b"PACK\0\0\0", b"\x04\x22\x4d\x18")
_BROKEN = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


class UnreadableFile(Exception):
    """Says why."""


def _members(data: bytes) -> Iterator[tuple[str, bytes]] | None:
    """What an archive holds, or None if it is not one."""
    if data.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        return ((f"!{each.filename}", archive.open(each).read(LARGEST + 1)) for each in archive.infolist())
    if data[257:262] == b"ustar":
        tar = tarfile.TarFile(fileobj=io.BytesIO(data))
        files = ((each.name, tar.extractfile(each)) for each in tar if each.isfile())
        return ((f"!{name}", file.read(LARGEST + 1)) for name, file in files if file)
    opener = next((opener for mark, opener in _COMPRESSED.items() if data.startswith(mark)), None)
    return iter([("", opener(io.BytesIO(data)).read(LARGEST + 1))]) if opener else None


def _strings(data: bytes) -> str:
    """The readable stretches of a binary file, in one-byte and two-byte encodings."""
    if data.startswith(b"%PDF"):
        for stream in re.findall(rb"(?s)stream\r?\n(x.*?)endstream", data):
            with suppress(zlib.error):
                data += zlib.decompressobj().decompress(stream, max(1, LARGEST - len(data)))
    stretches = re.findall(rb"[ -~\t\n]{8,}|(?:[ -~]\0){8,}[ -~]?", data)
    return "\n".join(stretch.replace(b"\0", b"").decode() for stretch in stretches)


def texts(data: bytes) -> Iterator[tuple[str, str]]:
    """Each text, with where it is inside the file, such as `!word/document.xml`."""
    pending, total = [("", data, 0)], len(data)
    while pending:
        place, data, depth = pending.pop()
        if total > LARGEST or depth > _DEEPEST:
            raise UnreadableFile(f"it holds more than {LARGEST >> 20} MiB, or archives too deeply nested")
        if data.startswith(_SEALED):
            raise UnreadableFile("it is an archive of a kind that cannot be opened here")
        try:
            members = _members(data)
            for name, member in members or ():
                pending.append((place + name, member, depth + 1))
                if (total := total + len(member)) > LARGEST:
                    break
        except _BROKEN:
            raise UnreadableFile("it is a damaged or encrypted archive") from None
        if members is None:
            text = decode(data)
            # Without a byte-order mark, UTF-16 is only a guess, and binary data can pass for it.
            guessed = b"\0" in data and not data.startswith((b"\xff\xfe", b"\xfe\xff"))
            if text is None or (guessed and len(text.encode(errors="replace")) > len(text) * 1.3):
                text = _strings(data)
            yield place, text
