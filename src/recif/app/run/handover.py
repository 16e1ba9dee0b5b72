"""Hands a delivered document to its reader, with the sources that it cites and in the formats asked for."""

from __future__ import annotations

import filecmp
import os
import shutil
from contextlib import suppress
from importlib import import_module
from itertools import chain, count
from pathlib import Path

from recif.app.project import Project
from recif.core.errors import describe
from recif.core.formats.text import headline
from recif.core.system.places import CONTEXT
from recif.core.translation import in_language, stored
from recif.documents.edition import Edition, language_of
from recif.documents.form import Unreadable
from recif.documents.library import library_at
from recif.documents.reading import has_text_form, is_prose, plain_text, text_of
from recif.documents.writers.layout import Layout
from recif.kernel.folder import RunFolder
from recif.modules.reading import written
from recif.reports.state import RunState

_SOURCES = "sources"


def _place(source: Path, target: Path) -> None:
    """Copies a file. A different one of the same name is set aside, never overwritten."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_file() and filecmp.cmp(source, target, shallow=False):
        return
    if target.exists() or target.is_symlink():
        names = (target.with_name(f"{target.name}.~{number}~") for number in count(1))
        target.rename(next(name for name in names if not name.exists()))
    shutil.copy(source, target)


class Handover:
    """Builds the result in the run's `outputs` folder, then copies it to `--out`."""

    def __init__(self, project: Project, folder: RunFolder, state: RunState) -> None:
        self._project, self._folder, self._charter, self._head = project, folder, state.charter, state.head
        paths = written(project.repository, state.charter.origin, state.head)
        self._notes = [path for path in paths if path in state.working_notes]
        self._files = [path for path in paths if path not in self._notes]
        self._library = library_at(project.repository.git, state.head, state.charter, folder.context, paths)
        self._copies: dict[str, str] = {}
        """Where each cited source goes."""
        self.problems: list[str] = []

    def _copy_of(self, path: str) -> str:
        if path not in self._copies:
            name = path.removeprefix(f"{CONTEXT}/")
            top = f"{_SOURCES}.d" if _SOURCES in self._files else _SOURCES
            folders = chain([top], (f"{top}/{number}" for number in count(2)))
            places = (f"{folder}/{name.removeprefix(f'{_SOURCES}/')}" for folder in folders)
            taken = {*self._files, *self._copies.values()}
            self._copies[path] = next(place for place in places if place not in taken)
            (copy := self._folder.outputs / self._copies[path]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._folder.context / name, copy)
        return self._copies[path]

    def _place_of(self, path: str) -> str | None:
        if path in self._charter.context:
            return self._copy_of(path)
        if any(f"{file}/".startswith(f"{path}/") for file in self._files):
            return path
        in_project = self._project.root / path
        is_kept = path not in self._notes and in_project.exists()
        return os.path.relpath(in_project, self._charter.out) if is_kept else None

    def _finish(self, path: str) -> Edition:
        file = self._folder.outputs / path
        text = text_of(path, data := file.read_bytes())
        edition = Edition(path, text, self._library, self._place_of)
        for citation in edition.citations:
            if citation.path in self._charter.context:
                self._copy_of(citation.path)
        if is_prose(path) and (linked := edition.markdown()) != text:
            file.write_text(linked, encoding="utf-8")
        elif file.suffix.lower() in (".html", ".htm") and CONTEXT in (markup := plain_text(data)):
            file.write_text(edition.page(markup), encoding="utf-8")
        return edition

    def _write(self, path: str, edition: Edition) -> None:
        source = self._folder.outputs / path
        with in_language(language_of(edition.markdown()) or self._charter.config.language):
            layout = Layout(edition.with_sources(), source, self._folder.outputs)
        for name in self._charter.formats:
            if (target := Path(path).with_suffix(f".{name}").as_posix()) in self._files:
                continue  # The team made that one itself.
            try:
                import_module(f"recif.documents.writers.{name}").write(layout, self._folder.outputs / target)
            except Exception as error:  # The work is paid for, so the other files must still be handed over.
                reason = headline(describe(error), 200)
                self.problems.append(
                    stored("{file} could not be written: {reason}", file=target, reason=reason)
                )

    def _build(self) -> None:
        outputs, editions = self._folder.outputs, {}
        self._project.repository.export(self._head, self._files, outputs)
        self._project.repository.export(self._head, self._notes, self._folder.notes)
        for link in filter(Path.is_symlink, (outputs / path for path in self._files)):
            link.unlink()  # It could lead a reader, or a file written here, anywhere on the machine.
        for path in self._files:
            if (is_prose(path) or has_text_form(path)) and (outputs / path).is_file():
                with suppress(Unreadable):
                    editions[path] = self._finish(path)
        prose = list(filter(is_prose, editions)) if self._charter.formats else []
        for path in [path for path in prose if not path.lower().endswith(".txt")] or prose:
            self._write(path, editions[path])
        for name in self._charter.formats:
            if not prose and not any(path.lower().endswith(f".{name}") for path in self._files):
                self.problems.append(
                    stored("There is no {format} file: the result has no Markdown.", format=name.upper())
                )

    def run(self) -> list[str]:
        """Returns what could not be done."""
        self._build()
        for file in sorted(self._folder.outputs.rglob("*")):
            if file.is_file():
                _place(file, self._charter.out / file.relative_to(self._folder.outputs))
        return self.problems
