"""Gathers a run's source material, and gives each document in it a text form."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from recif.core.errors import InputError, PreflightError
from recif.core.formats.text import listing, strip_controls
from recif.core.system.files import encoding_of
from recif.core.translation import stored
from recif.documents import reading
from recif.documents.form import NO_TEXT, Unreadable, parts

MOST_CONTEXT = 200_000_000
_SAMPLE = 8192
_MOST_GLANCED = 2000


@dataclass
class Material:
    files: dict[str, Path] = field(default_factory=dict)
    """By the name that agents will know each by."""
    forms: dict[str, str] = field(default_factory=dict)
    """The name of each document's text form."""
    texts: dict[str, str] = field(default_factory=dict)
    """By the name of the text form."""
    notices: list[str] = field(default_factory=list)

    def save(self, folder: Path) -> None:
        for name, source in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / name)
        for name, text in self.texts.items():
            (folder / name).write_text(text, encoding="utf-8")


def _files_in(folder: Path, top: str) -> dict[str, Path]:
    """Hidden ones stay out, and so does the lock file that Office keeps beside an open document."""
    inside = {f"/{item.relative_to(folder)}": item for item in sorted(folder.rglob("*")) if item.is_file()}
    return {top + name: item for name, item in inside.items() if "/." not in name and "/~$" not in name}


def _files(paths: list[Path]) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for number, path in enumerate(paths, 1):
        if not path.exists():
            raise InputError(
                stored("--context {path}: there is no such file or folder.", path=path),
                stored("Correct the path."),
            )
        top = path.resolve().name
        top = f"{number}/{top}" if any(name.partition("/")[0] == top for name in files) else top
        files |= _files_in(path, top) if path.is_dir() else {top: path}
    if sum(file.stat().st_size for file in files.values()) > MOST_CONTEXT:
        raise InputError(
            f"--context names more than {MOST_CONTEXT // 10**6} MB.", "Name only what the goal needs."
        )
    return files


def documents_in(folder: Path) -> list[str]:
    """Names some of the PDF and Office files in a folder, or one level down."""
    files = islice(chain(folder.glob("[!.~]*"), folder.glob("[!.]*/[!.~]*")), _MOST_GLANCED)
    return sorted(
        strip_controls(str(file.relative_to(folder))) for file in files if reading.is_packed(file.name)
    )


def unseen(folder: Path) -> Iterator[str]:
    """Warns of documents beside a run that has no source material and no repository."""
    if names := documents_in(folder):
        yield stored(
            "Agents will not see {names}. To give them a file, add --context PATH.", names=listing(names, 3)
        )


def _is_text(file: Path) -> bool:
    with file.open("rb") as stream:
        return encoding_of(stream.read(_SAMPLE)) is not None


def _gaps(name: str, text: str) -> Iterator[str]:
    if not text.strip():
        yield stored("The source {name} is empty.", name=name)
    blank = [part for part, said in parts(text).items() if said.strip() == NO_TEXT]
    if blank and reading.unit_of(name):
        yield stored(
            "{name} has no text on these pages, which may be scans or pictures: {pages}.",
            name=name,
            pages=listing(blank, 10),
        )


def _add_form(material: Material, name: str, text: str) -> None:
    form = f"{name}.md"
    while form in material.files:
        form = f"{form.removesuffix('.md')}.text.md"
    material.forms[name], material.texts[form] = form, text
    material.notices += _gaps(name, text)


def read_material(paths: list[Path], for_document: bool) -> Material:
    """Reads all that `--context` names.

    An unreadable document stops a run that is to write from it. To a run on code it may be the very
    sample that shows a bug, so there it is only named.
    """
    material, unreadable, opaque = Material(_files(paths)), dict[str, Unreadable](), list[str]()
    for name, file in material.files.items():
        try:
            if reading.has_text_form(name):
                _add_form(material, name, reading.text_of(name, file.read_bytes()))
            elif not _is_text(file):
                reading.check_archive(file)
                opaque.append(name)
        except Unreadable as error:
            unreadable[strip_controls(name)] = error
        except OSError as error:
            raise PreflightError(f"{file}: {error.strerror}.", "Fix that, and run it again.") from None
    if unreadable and for_document:
        problem = "\n".join(
            stored("The source {name} cannot be read: {problem}", name=name, problem=error.problem)
            + f"\n  {error.fix}"
            for name, error in unreadable.items()
        )
        raise Unreadable(problem, stored("Replace each of these, or leave it out."))
    material.notices += [
        stored("{name} has no text form: {problem}", name=name, problem=error.problem)
        for name, error in unreadable.items()
    ]
    if opaque and for_document:
        material.notices.append(
            stored(
                "Agents may be unable to open {names}. Only text, PDF, DOCX, XLSX and PPTX are read.",
                names=listing(opaque, 10),
            )
        )
    return material
