"""Infers a project's set-up and test commands from its manifests and lock files."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from recif.core.formats.manifests import MANIFESTS, declares_dependencies
from recif.workspace import python
from recif.workspace.listing import Listing, section
from recif.workspace.runners import MAKEFILES

_NODE_INSTALLS = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "pnpm-workspace.yaml": "pnpm install --no-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "package-lock.json": "npm ci --no-audit --no-fund",
}
_WORKSPACE_TESTS = {"npm": "npm test --workspaces --if-present", "pnpm": "pnpm --recursive test"}
_NODE_NEEDS = ("dependencies", "devDependencies", "workspaces")


@dataclass(frozen=True)
class Inferred:
    setup: str
    tests: list[str]
    """Both run in the folder that was looked at."""


def _in_folder(command: str, place: Listing, start: Listing) -> str:
    relative = posixpath.relpath(place.folder or ".", start.folder or ".")
    return command if relative == "." else f"(cd {shlex.quote(relative)} && {command})"


def _node_setup(listing: Listing) -> str:
    """A workspace installs at its top, wherever the run was started."""
    for place in listing.upwards():
        if install := next((command for lock, command in _NODE_INSTALLS.items() if lock in place), ""):
            return _in_folder(install, place, listing)
    top = next((place for place in listing.upwards() if "workspaces" in place.table("package.json")), listing)
    needed = any(top.table("package.json").get(key) for key in _NODE_NEEDS)
    return _in_folder("npm install --no-package-lock --no-audit --no-fund", top, listing) if needed else ""


def _node(listing: Listing) -> tuple[str, str]:
    if "package.json" not in listing:
        return "", ""
    setup, manifest = _node_setup(listing), listing.table("package.json")
    manager = next((name for name in ("pnpm", "yarn") if f"{name} install" in setup), "npm")
    if (script := section(manifest, "scripts").get("test")) and "no test specified" not in str(script):
        return setup, f"{manager} test"
    is_workspace = "workspaces" in manifest or "pnpm-workspace.yaml" in listing
    return setup, _WORKSPACE_TESTS.get(manager, "") if is_workspace and _has_tested_package(listing) else ""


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


_LANGUAGES: tuple[Callable[[Listing], tuple[str, str]], ...] = (python.commands, _node, _cargo, _go)


def infer(listing: Listing) -> Inferred:
    found = [language(listing) for language in _LANGUAGES]
    setups, tests = [setup for setup, _ in found if setup], [test for _, test in found if test]
    make_setup, make_test = _make(listing)
    if make_test and not any(map(declares_dependencies, listing.names)):
        return Inferred(make_setup, [make_test])  # A Makefile says more than the names of some files.
    return Inferred(" && ".join(setups) or make_setup, tests or ([make_test] if make_test else []))


def package_folder(listing: Listing) -> str:
    """The nearest folder, from this one up, that has a manifest; else the top."""
    return next((place.folder for place in listing.upwards() if place.names & MANIFESTS), "")
