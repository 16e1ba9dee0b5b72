"""The files of an import's source, read without their secrets and never from outside it."""

from __future__ import annotations

import os
import re
from pathlib import Path, PurePosixPath
from typing import Any

from recif.core.errors import InputError
from recif.core.formats import documents
from recif.teams import adapters
from recif.teams.contents import LARGEST
from recif.teams.importing.draft import Draft
from recif.teams.package import never_shared
from recif.teams.scan import findings_in
from recif.teams.tree import File

_PRIVATE = re.compile(r"(.*/)?\.agentlas/(project-soul|vault-|curator-|skill-trials|validation-ledger).*")


def unwanted(path: str) -> str:
    return never_shared(path) or ("private memory" if _PRIVATE.fullmatch(path) else "")


class Source:
    def __init__(self, root: Path, draft: Draft) -> None:
        self.root, self.draft = root, draft

    def locate(self, name: str, beside: str) -> str:
        """Finds the file that the one at `beside` names, or raises why it cannot come along."""
        places = (Path(self.root, folder, name) for folder in (PurePosixPath(beside).parent, ""))
        files = [Path(os.path.realpath(place)) for place in places]
        if name.startswith("~") or not files[0].is_relative_to(self.root):
            raise InputError("it is outside the source")
        found = next(
            (file for file in files if file.is_relative_to(self.root) and os.path.isfile(file)), None
        )
        if found is None:
            raise InputError("the source has no such file")
        path = found.relative_to(self.root)
        if why := next(filter(None, (unwanted(each.as_posix()) for each in (path, *path.parents))), ""):
            raise InputError(f"it is {why}")
        return path.as_posix()

    def content(self, path: str) -> File:
        file = self.root / path
        file = file.resolve() if file.is_symlink() else file
        if file.stat().st_size > LARGEST or not (content := File.at(file)):
            raise InputError(f"it is not a file of at most {LARGEST >> 20} MiB")
        return content

    def text(self, path: str) -> str:
        content = self.content(path)
        if (text := content.text) is None:
            raise InputError("it is not text")
        if adapters.is_generated(content):
            raise InputError("an adapter, which is generated afresh")
        if text.encode() != content.data:
            self.draft.note(path, "repaired", "saved again as UTF-8 with plain line ends")
        return self.draft.cleaned(path, text)

    def data(self, path: str) -> dict[str, Any]:
        return documents.parse(self.text(path), path, PurePosixPath(path).suffix)

    def carry(self, path: str, target: str) -> None:
        """Copies a file as it is, unless it leaks."""
        try:
            content = self.content(path)
            if any(findings_in(path, content)):
                content = self._without_leaks(path, content)
        except InputError as error:
            return self.draft.left_out(path, error.problem)
        self.draft.files[target] = content
        return self.draft.note(path, "imported", target)

    def _without_leaks(self, path: str, content: File) -> File:
        text = "" if content.data.startswith(b"%PDF") or b"\0" in content.data else content.text or ""
        if (cleaned := self.draft.cleaned(path, text)) != text:
            content = File.of(cleaned, content.kind)
        if finding := next(findings_in(path, content), None):
            raise InputError(f"the scan refuses it ({finding.rule})")
        return content
