"""Checks, imports and publishes teams."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from recif.app.options import StrPath
from recif.app.project import project_root, working_folder
from recif.core.errors import InputError
from recif.core.formats import documents
from recif.core.formats.text import slug
from recif.core.prompts import render
from recif.core.system.git import Git
from recif.teams import adapters, catalogue, checking
from recif.teams.blocks import Block
from recif.teams.folder import MANIFEST, Manifest, check_name, load
from recif.teams.importing import writer
from recif.teams.importing.draft import Note
from recif.teams.importing.reader import SourceReader
from recif.teams.package import TICKETS, package
from recif.teams.placement import InstallReceipt, PlacedChange, Placement, Wanted
from recif.teams.scan import ScanFinding, allow_list, scan, scan_files
from recif.teams.tree import File, Files, write_all
from recif.teams.trust import powers

_README = "README.md"
_PUBLISHED = ".recif-package.json"


def team_folder(name: str, project_dir: StrPath | None = None) -> Path:
    start = working_folder(project_dir)
    return catalogue.find(name, project_root(start), start)


def check(name: str, project_dir: StrPath | None = None) -> list[checking.Problem]:
    """Finds a team's problems. A built-in template has no adapters to drift until it is installed."""
    folder = team_folder(name, project_dir)
    try:
        team = load(folder)
    except InputError as error:
        return [checking.Problem(folder.name, error.problem, error.fix)]
    return (
        checking.source_problems(team)
        if folder.parent == catalogue.BUILT_IN
        else checking.problems(team, folder)
    )


def sync(name: str, project_dir: StrPath | None = None) -> list[str]:
    folder = team_folder(name, project_dir)
    if folder.parent == catalogue.BUILT_IN:
        raise InputError(f"'{name}' is a built-in template.", f"Install it: recif team install {name}")
    return adapters.sync(folder)


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """A draft, which becomes `folder` only if it is finished."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and is not an empty folder.", "Choose another place.")
    missing = [parent for parent in folder.parents if not parent.exists()]
    draft = folder.with_name(f".{folder.name}.{os.urandom(4).hex()}")
    draft.mkdir(parents=True)
    try:
        yield draft
        folder.mkdir(exist_ok=True)
        for entry in draft.iterdir():  # It may be where the user's shell stands.
            entry.rename(folder / entry.name)
    finally:
        shutil.rmtree(draft if folder.exists() or not missing else missing[-1])


@dataclass(frozen=True)
class Imported:
    name: str
    folder: Path
    roles: list[str]
    skills: list[str]
    tickets: int
    notes: list[Note]
    delivers: str = "code"


def import_team(
    source: StrPath, out: StrPath, name: str | None = None, delivers: str | None = None
) -> Imported:
    """Makes a team of other tools' agents. Unless `delivers` is given, their descriptions decide it."""
    from recif.app.teams.import_memory import import_tickets

    origin, folder = Path(source).expanduser().resolve(), Path(out).expanduser().resolve()
    if not origin.exists():
        raise InputError(f"{source} does not exist.", "Give the folder that holds the agents.")
    if folder.is_relative_to(origin):
        raise InputError(
            f"{out} is inside the source, which is never changed.", "Give --out a folder outside it."
        )
    name = check_name(name or slug(folder.name) or "team", "team")
    chosen = (
        {"delivers": documents.validate(Manifest, {"delivers": delivers}, "--delivers").delivers}
        if delivers
        else {}
    )
    with new_folder(folder) as place:
        draft = SourceReader(origin).read()
        draft.settings |= chosen
        team = writer.write(draft, origin, place, name)
        tickets = import_tickets(draft, origin, place, name)
    notes = sorted(draft.notes, key=lambda note: note.path)
    return Imported(
        name, folder, list(team.roles), sorted(draft.skills), tickets, notes, team.manifest.delivers
    )


@dataclass(frozen=True)
class Published:
    name: str
    folder: Path
    findings: list[ScanFinding]
    """If there are any, nothing was written."""
    changes: list[PlacedChange]
    left_out: dict[str, str]


def _address(folder: Path) -> str:
    """Where the repository is pushed to, unless that would give away a credential or a path."""
    url = Git(folder).maybe("remote", "get-url", "origin") if (folder / ".git").exists() else None
    return url if url and url.startswith(("https://", "git@")) and "@" not in url[4:] else "GIT_URL"


def _destination(source: Path, name: str, out: StrPath | None, start: Path) -> Path:
    if out is None and (source / ".git").exists():
        return source
    usual = source.with_name(f"{name}-public") if start.is_relative_to(source) else start / "dist" / name
    folder = (start / Path(out or usual).expanduser()).resolve()
    if folder != source and (folder.is_relative_to(source) or source.is_relative_to(folder)):
        raise InputError(f"{folder} and the team are one inside the other.", "Give --out a folder apart.")
    if folder != source and (folder / MANIFEST).exists() and not (folder / _PUBLISHED).exists():
        raise InputError(f"{folder} holds another team.", "Choose another --out.")
    return folder


def _findings(source: Path, folder: Path, files: Files) -> list[ScanFinding]:
    """In the team, in what would be written, and in what is already there to be pushed with it."""
    scans = [
        scan(source, with_history=folder == source, skip_ignored=True),
        scan_files(files, allow_list(source)),
    ]
    if folder != source and folder.exists():
        scans.append(scan(folder, skip_ignored=True))
    return list({finding.id: finding for each in reversed(scans) for finding in each.findings}.values())


def publish(
    name: str, out: StrPath | None = None, url: str | None = None, project_dir: StrPath | None = None
) -> Published:
    """Prepares a team for sharing, in place if it is a repository of its own. Nothing is pushed."""
    source = team_folder(name, project_dir).resolve()
    shipped = package(load(source), source)
    team, files, left_out = shipped.team, shipped.files, shipped.left_out
    folder = _destination(source, team.name, out, working_folder(project_dir))
    about = adapters.description_of(team)
    usage = render(
        "teams/readme", team=team, about=about, url=url or _address(folder), powers=powers(shipped)
    )
    own = files[_README].data if _README in files else b""
    files[_README] = File(Block(team.name, _README).put(own, usage).lstrip(b"\n"))
    if files.pop(TICKETS, None):
        left_out[TICKETS] = "memory that is not approved"
    if findings := _findings(source, folder, files):
        return Published(team.name, folder, findings, [], {})
    if folder == source:
        written = [] if files[_README].data == own else [_README]
        write_all({path: files[path] for path in written}, source)
        changes = [PlacedChange(path, "updated") for path in (*written, *adapters.sync(source))]
        return Published(team.name, folder, [], changes, {})
    placement = Placement(folder / _PUBLISHED, folder)
    wanted = Wanted({folder / path: file for path, file in files.items()})
    if (readme := folder / _README).exists() and not placement.owns(readme):  # A new repository's own.
        del wanted.files[readme]
        wanted.blocks[readme] = usage
    changes = placement.plan(InstallReceipt(name=team.name, release=team.manifest.release), wanted).apply()
    return Published(team.name, folder, [], changes, left_out)
