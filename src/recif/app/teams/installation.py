"""Installs a team into the three agent CLIs, and takes it out again."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.app.options import StrPath
from recif.app.project import project_root, refuse_agents, working_folder
from recif.app.teams.share import team_folder
from recif.core.errors import InputError, suggestion
from recif.core.formats.text import slug
from recif.core.system.git import Git
from recif.core.system.places import OWN_FOLDER, config_home
from recif.teams import catalogue, layout
from recif.teams.folder import MANIFEST, check_name, load
from recif.teams.hosts import hosts_named
from recif.teams.package import package
from recif.teams.placement import InstallReceipt, PlacedChange, Placement, Wanted
from recif.teams.trust import Privilege, powers

Consent = Callable[[str, Sequence[Privilege]], bool]
"""Is shown a team's name and what it would run, and says whether to go on."""

_GIT_URL = re.compile(r"(https?|ssh|git|file)://.+|[\w.-]+@[\w.-]+:.+")
_RECEIPT = ".receipt.json"


@dataclass(frozen=True)
class Installed:
    name: str
    release: str
    commit: str
    changes: list[PlacedChange]
    left_out: dict[str, str]


def _receipts(project: Path | None) -> Path:
    return (project / OWN_FOLDER if project else config_home()) / "installed"


def placement_of(name: str, project: Path | None) -> Placement:
    receipt = _receipts(project) / f"{name}{_RECEIPT}"
    # A project's receipt may have come with a clone, so it is believed about nothing outside the project.
    return Placement(receipt, project or Path.home(), confined=bool(project))


@contextmanager
def _fetched(source: str, project_dir: StrPath | None) -> Iterator[tuple[Path, str, str]]:
    """The team's folder, where it came from, and at which commit."""
    if not _GIT_URL.fullmatch(source):
        folder = team_folder(source, project_dir)
        yield folder, "template" if folder.parent == catalogue.BUILT_IN else "folder", ""
        return
    url, _, ref = source.partition("#")
    public = re.sub(r"^(https?://)[^/@]+@", r"\1", url)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, slug(re.split("[/:]", url.rstrip("/"))[-1].removesuffix(".git")) or "team")
        branch = [f"--branch={ref}"] if ref else []
        cloned = Git(Path(scratch)).attempt("clone", "--quiet", "--depth=1", *branch, "--", url, str(folder))
        if cloned.returncode:
            raise InputError(f"{public} could not be cloned.", cloned.stderr.replace(url, public).strip())
        if not (folder / MANIFEST).is_file():
            fix = "Clone it, then make a team of it: recif team import CLONE --out DIR"
            raise InputError(f"{public} is not a team: it has no {MANIFEST}.", fix)
        yield folder, public, Git(folder)("rev-parse", "HEAD")


def install(
    source: str,
    consent: Consent,
    *,
    user: bool = False,
    clis: Sequence[str] = (),
    force: bool = False,
    project_dir: StrPath | None = None,
) -> Installed:
    """Installs a team. `force` overwrites edits to an earlier install, and never the user's own files."""
    refuse_agents()
    hosts, root = hosts_named(clis), project_root(working_folder(project_dir))
    with _fetched(source, project_dir) as (folder, origin, commit):
        shipped = package(load(folder), folder)
    if folder.resolve() == root and not user:
        raise InputError(
            "This project is the team itself, which already works here.",
            "Add --user, or install it from another project.",
        )
    name, project = shipped.team.name, None if user else root
    placement, home = (
        placement_of(name, project),
        catalogue.home_of("user" if user else "project", root) / name,
    )
    receipt = InstallReceipt(name=name, release=shipped.team.manifest.release, source=origin, commit=commit)
    wanted = layout.wanted(shipped, layout.Site(project), hosts, placement.owns)
    if home.resolve() == folder.resolve():
        wanted.as_it_is = home
        receipt = (placement.receipt or receipt).model_copy(update={"release": receipt.release})
    elif (home / MANIFEST).exists() and not placement.owns(home / MANIFEST):
        raise InputError(
            f"{home} is another team of the same name.",
            f"Install that one (recif team install {name}), or move it.",
        )
    else:
        wanted.files |= {home / path: file for path, file in shipped.files.items()}
    plan = placement.plan(receipt, wanted, force=force)
    news = any(change.action != "kept" for change in plan.changes)
    if news and (asked := powers(shipped)) and not consent(name, asked):
        raise InputError(f"The team '{name}' was not installed.", "If you trust it, add --yes.")
    return Installed(name, receipt.release, receipt.commit, plan.apply(), shipped.left_out)


def remove(placement: Placement) -> list[PlacedChange]:
    return placement.plan(placement.receipt, Wanted()).apply(keep_receipt=False) if placement.receipt else []


def uninstall(name: str, *, user: bool = False, project_dir: StrPath | None = None) -> list[PlacedChange]:
    refuse_agents()
    root = project_root(working_folder(project_dir))
    project, other = (None, root) if user else (root, None)
    placement = placement_of(check_name(name, "team"), project)
    if not placement.receipt:
        known = [file.name.removesuffix(_RECEIPT) for file in _receipts(project).glob(f"[!_]*{_RECEIPT}")]
        fix = suggestion(name, known) if known else "No team is."
        if placement_of(name, other).receipt:
            fix = (
                "It is in this project: leave out --user." if user else "It is installed for you: add --user."
            )
        raise InputError(
            f"The team '{name}' is not installed {'for you' if user else 'in this project'}.", fix
        )
    return remove(placement)
