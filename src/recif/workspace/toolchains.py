"""Infers a project's set-up and test commands from its manifests and lock files."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from recif.core.brief import Check
from recif.core.formats.manifests import MANIFESTS, declares_dependencies, is_unknown_manifest
from recif.workspace import jvm, packages, python
from recif.workspace.listing import Listing, section
from recif.workspace.scripts import MAKEFILES

_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "pnpm-workspace.yaml": "pnpm install --no-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
}
_WORKSPACE_TESTS = {"npm": "npm test --workspaces --if-present", "pnpm": "pnpm --recursive test"}
_BUN_TEST_FILE = re.compile(r"[._](test|spec)\.[cm]?[jt]sx?$")
_NODE_NEEDS = ("dependencies", "devDependencies", "workspaces")


@dataclass(frozen=True)
class Package:
    """One of a monorepo. Its folders are given from the top of the repository."""

    folder: str
    tests: list[str]
    """They run in `folder`."""
    needs: list[str]
    """The folders of the packages whose code its tests may run, its own included."""


@dataclass(frozen=True)
class Inferred:
    setup: str
    tests: list[str]
    """Both run in the folder that was looked at."""
    packages: list[Package] = field(default_factory=list)
    """The tested packages below, where that folder has no test command."""

    def checks(self, folder: str) -> list[Check]:
        """`folder` is the one that was looked at."""
        found = [Check(command=test, origin="detected", folder=folder) for test in self.tests]
        every = {needed for package in self.packages for needed in package.needs}
        for package in self.packages:
            # Anything may bear on a package, but for the other packages that it does not need.
            others = [f"!/{other}/**" for other in sorted(every - {*package.needs})]
            paths = ("**", *others, *(f"/{needed}/**" for needed in package.needs)) if others else ()
            found += [
                Check(command=test, origin="detected", folder=package.folder, paths=paths)
                for test in package.tests
            ]
        return found


def _in_folder(command: str, place: Listing, start: Listing) -> str:
    relative = start.path_to(place)
    return command if relative == "." else f"(cd {shlex.quote(relative)} && {command})"


def _may_install(listing: Listing) -> list[Listing]:
    """This folder and the workspaces above it; or, if it needs nothing of its own, any folder above."""
    if not any(listing.table("package.json").get(key) for key in _NODE_NEEDS):
        return listing.upwards()
    return [listing, *filter(_is_node_workspace, listing.upwards()[1:])]


def _is_node_workspace(place: Listing) -> bool:
    return "workspaces" in place.table("package.json") or "pnpm-workspace.yaml" in place


def _node_setup(listing: Listing) -> str:
    """A workspace installs at its top, wherever the run was started."""
    for place in _may_install(listing):
        if install := next((command for lock, command in _NODE_INSTALLS.items() if lock in place), ""):
            return _in_folder(install, place, listing)
    top = next((place for place in listing.upwards() if "workspaces" in place.table("package.json")), listing)
    needed = any(top.table("package.json").get(key) for key in _NODE_NEEDS)
    return _in_folder("npm install --no-package-lock --no-audit --no-fund", top, listing) if needed else ""


def _node(listing: Listing) -> tuple[str, str]:
    if "package.json" not in listing:
        return "", ""
    setup, manifest = _node_setup(listing), listing.table("package.json")
    manager = next((name for name in ("pnpm", "yarn", "bun") if f"{name} install" in setup), "npm")
    if (script := section(manifest, "scripts").get("test")) and "no test specified" not in str(script):
        return setup, "bun run test" if manager == "bun" else f"{manager} test"
    if _is_node_workspace(listing) and _has_tested_package(listing):
        return setup, _WORKSPACE_TESTS.get(manager, "")
    return setup, "bun test" if manager == "bun" and any(map(_BUN_TEST_FILE.search, listing.files)) else ""


def _has_tested_package(workspace: Listing) -> bool:
    manifests = (workspace.table(path) for path in workspace.files if path.endswith("/package.json"))
    return any("test" in section(manifest, "scripts") for manifest in manifests)


def _cargo(listing: Listing) -> tuple[str, str]:
    # Building here makes target/ part of the set-up, so that it is kept between tasks.
    setup = "cargo fetch --quiet && (cargo test --no-run --quiet || true)"
    scope = " --workspace" if "workspace" in listing.table("Cargo.toml") else ""
    return (setup, f"cargo test{scope} --no-fail-fast") if "Cargo.toml" in listing else ("", "")


def _go(listing: Listing) -> tuple[str, str]:
    return ("go mod download", "go test ./...") if "go.mod" in listing else ("", "")


def _make(listing: Listing) -> tuple[str, str]:
    text = "\n".join(map(listing.text, MAKEFILES))
    targets = set(re.findall(r"(?m)^([\w-]+)\s*:(?!=)", text))

    def first(*names: str) -> str:
        return next((f"make {name}" for name in names if name in targets), "")

    return first("setup", "deps", "bootstrap"), first("test", "check")


_Language = Callable[[Listing], tuple[str, str]]
"""Gives a set-up and a test command, either of which may be empty."""
_LANGUAGES: tuple[_Language, ...] = (python.commands, _node, _cargo, _go, jvm.maven, jvm.gradle)


def _infer_here(listing: Listing, installed: Collection[_Language] = ()) -> Inferred:
    """The set-ups of the languages that are `installed` are left out."""
    found = {language: language(listing) for language in _LANGUAGES}
    setups = [setup for language, (setup, _) in found.items() if setup and language not in installed]
    tests = [test for _, test in found.values() if test]
    make_setup, make_test = _make(listing)
    if make_test and not any(map(declares_dependencies, listing.names)):
        return Inferred(make_setup, [make_test])  # A Makefile says more than the names of some files.
    return Inferred(" && ".join(setups) or make_setup, tests or ([make_test] if make_test else []))


def _infer_package(package: Listing, top: Listing) -> Inferred:
    """Its tests, and what it adds to the set-up of the top, which installs the members of its workspace."""
    workspace = python.workspace_of(package)
    installed: list[_Language] = [python.commands] if workspace and workspace.folder == top.folder else []
    if _is_node_workspace(top):
        installed.append(_node)
    own = _infer_here(package, installed)
    # Only the top's .venv is on PATH.
    prefix = ".venv/bin/" if re.search(r"\.venv|uv sync|poetry install", own.setup) else ""
    tests = [prefix + test if test.startswith("python ") else test for test in own.tests]
    return Inferred(own.setup and _in_folder(own.setup, package, top), tests)


def infer(listing: Listing) -> Inferred:
    """The commands of this folder; or, if it has no test command, those of the packages below it too."""
    here = _infer_here(listing)
    folders = [] if here.tests else packages.folders_below(listing)
    tested: dict[str, Inferred] = {}
    for folder in folders:
        is_covered = folder.startswith(tuple(f"{outer}/" for outer in tested))
        if not is_covered and (own := _infer_package(listing.inside(folder), listing)).tests:
            tested[folder] = own
    if not tested:
        return here
    needs = packages.with_what_they_need(listing, folders)
    found = [
        Package(listing.inside(at).folder, own.tests, sorted(listing.inside(n).folder for n in needs[at]))
        for at, own in tested.items()
    ]
    return Inferred(
        " && ".join(filter(None, [here.setup, *(own.setup for own in tested.values())])), [], found
    )


def not_understood(listing: Listing, inferred: Inferred) -> list[str]:
    """The manifests from which nothing could be inferred, from the top of the repository."""
    names = sorted(listing.names) + ([] if inferred.tests else packages.manifests_below(listing))
    unread = [
        name
        for name in names
        if is_unknown_manifest(posixpath.basename(name))
        or (name.endswith((".json", ".toml")) and declares_dependencies(name) and listing.is_broken(name))
    ]
    return [posixpath.join(listing.folder, name) for name in unread]


def package_folder(listing: Listing) -> str:
    """The nearest folder, from this one up, that has a manifest; else the top."""
    return next((place.folder for place in listing.upwards() if place.names & MANIFESTS), "")
