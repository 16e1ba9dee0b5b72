"""A marked block in a file that belongs to someone else. No byte outside the block ever changes."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass

from recif.core.errors import InputError
from recif.core.system.files import encoding_of

_MARKER = re.compile(r"recif:(begin|end) ")
_ANY_BLOCK = re.compile(r"(?s)recif:begin (\S+) .*?recif:end \1 ")


def outside_blocks(text: str) -> str:
    return _ANY_BLOCK.sub("", text).replace("<!-- -->", "").strip()


def _encoding(data: bytes) -> str:
    """A codec that gives every byte back as it was. With escapes, UTF-8 does that for any narrow text."""
    found = encoding_of(data) or ""
    if found == "utf-16":
        return "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) else "utf-16-le"
    return found if found.startswith("utf-16") else "utf-8"


@dataclass(frozen=True)
class Block:
    owner: str
    file: str

    @property
    def _markers(self) -> tuple[str, str]:
        comment = "# {}" if self.file.endswith(".toml") else "<!-- {} -->"
        return comment.format(f"recif:begin {self.owner}"), comment.format(f"recif:end {self.owner}")

    def _open(self, data: bytes) -> tuple[str, re.Match[str] | None]:
        text = data.decode(_encoding(data), errors="surrogateescape")
        begin, end = map(re.escape, self._markers)
        # The line end before a block is its own, so that a file that ended without one can do so again.
        found = re.search(rf"(?s)(?:\r?\n)?{begin}\r?\n(.*?){end}(?:\r?\n|\Z)", text)
        if not found and re.search(f"(?m)({begin}|{end})\r?$", text):
            raise InputError(
                f"{self.file} has only one of the two markers of the block '{self.owner}'.",
                "Put the other back, or remove the block.",
            )
        return text, found

    def content(self, data: bytes) -> str | None:
        found = self._open(data)[1]
        return found[1].replace("\r\n", "\n").strip() if found else None

    def put(self, data: bytes, content: str) -> bytes:
        text, found = self._open(data)
        begin, end = self._markers
        content = _MARKER.sub(r"recif \1 ", content.strip())
        # Codex adds its own tables above a comment that stands alone at the end of its configuration.
        gap = "  " if self.file.endswith(".toml") else "\n"
        block = f"\n{begin}\n{content}{gap}{end}\n"
        block = block.replace("\n", "\r\n") if "\r\n" in text else block
        start, stop = found.span() if found else (len(text), len(text))
        if _encoding(data) == "utf-8":
            legacy = block.encode(encoding_of(data) or "utf-8", errors="replace")
            block = legacy.decode(errors="surrogateescape")
        return (text[:start] + block + text[stop:]).encode(_encoding(data), errors="surrogateescape")

    def removed(self, data: bytes) -> bytes:
        text, found = self._open(data)
        if not found:
            return data
        before, after = text[: found.start()], text[found.end() :]
        if before[-1:] not in ("", "\n") and after[:1] not in ("", "\r", "\n"):
            before += "\r\n" if "\r\n" in text else "\n"
        return (before + after).encode(_encoding(data), errors="surrogateescape")
