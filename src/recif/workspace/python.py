"""Python projects: what to install, and how to make imports find the worktree rather than the checkout."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from recif.workspace.listing import Listing, section

_TEST_SETS = ("test", "tests", "testing", "dev")
_TEST_REQUIREMENTS = re.compile(r"(requirements[-_./](tests?|testing|dev)|(tests?|dev)[-_]requirements)\.txt")


def _active_environment() -> Path | None:
    named = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    on_path = Path(shutil.which("python3") or "/").parent.parent
    return Path(named) if named else on_path if (on_path / "pyvenv.cfg").exists() else None


def _site_files(pattern: str) -> list[Path]:
    environment = _active_environment()
    return list(environment.glob(f"lib/python*/site-packages/{pattern}")) if environment else []


def _package_name(requirement: str) -> str:
    return re.sub(r"[-_.]+", "_", re.split(r"[^\w.-]", requirement.strip())[0]).lower()


def _already_installed(requirements: list[str]) -> bool:
    installed = {_package_name(info.name.partition("-")[0]) for info in _site_files("*.dist-info")}
    unconditional = [line for line in requirements if re.match(r"\s*[^#\s]", line) and ";" not in line]
    return bool(installed) and {_package_name(line) for line in unconditional} <= installed


def has_tests(listing: Listing) -> bool:
    names = set(listing.names)
    for folder in {"tests", "test", "testing"} & listing.names:
        names |= listing.inside(folder).names
    configured = "pytest.ini" in listing or "pytest" in section(listing.table("pyproject.toml"), "tool")
    nested = "tests" in listing and any(
        name in listing for name in ("pyproject.toml", "setup.py", "requirements.txt")
    )
    return (
        configured
        or nested
        or any(re.fullmatch(r"test_\w+\.py|\w+_test\.py|conftest\.py", name) for name in names)
    )


def _group(groups: dict[str, Any], name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
    for entry in [] if name in seen else groups.get(name, []):
        if isinstance(entry, dict):
            yield from _group(groups, entry.get("include-group", ""), (*seen, name))
        else:
            yield str(entry)


def _pip_arguments(listing: Listing, manifest: dict[str, Any]) -> list[str]:
    project, groups = section(manifest, "project"), section(manifest, "dependency-groups")
    extra = next((name for name in _TEST_SETS if name in section(project, "optional-dependencies")), "")
    if "setup.py" in listing or "build-system" in manifest:
        declared = listing.text("setup.py") + listing.text("setup.cfg")
        extra = extra or next(
            (name for name in _TEST_SETS if re.search(rf"""(?m)(["']|^){name}["']?\s*[:=]""", declared)), ""
        )
        arguments = ["-e", f".[{extra}]" if extra else "."]
    else:
        arguments = [
            *project.get("dependencies", []),
            *section(project, "optional-dependencies").get(extra, []),
        ]
    arguments += _group(groups, next((name for name in _TEST_SETS if name in groups), ""))
    nested = listing.inside("requirements").names if "requirements" in listing else ()
    for file in sorted([*listing.names, *(f"requirements/{name}" for name in nested)]):
        if file == "requirements.txt" or _TEST_REQUIREMENTS.fullmatch(file):
            arguments += ["-r", file]
    return arguments


def _locked_setup(listing: Listing, manifest: dict[str, Any]) -> str:
    if any("uv.lock" in place for place in listing.upwards()) and shutil.which("uv"):
        extras = section(manifest, "project", "optional-dependencies")
        extra = next((f" --extra {name}" for name in _TEST_SETS if name in extras), "")
        groups = section(manifest, "dependency-groups")
        return (
            "uv sync --quiet"
            + extra
            + next((f" --group {name}" for name in _TEST_SETS if name in groups), "")
        )
    if ("poetry.lock" in listing or "poetry" in section(manifest, "tool")) and shutil.which("poetry"):
        return "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
    return ""


def commands(listing: Listing) -> tuple[str, str]:
    """The set-up and the test command. The user's own environment serves if it has all that is needed."""
    manifest, tested = listing.table("pyproject.toml"), has_tests(listing)
    test = "python -m pytest -q" if tested else ""
    if manifest and (setup := _locked_setup(listing, manifest)):
        return setup, test
    runner = ["pytest"] if tested else []
    needed = [
        *section(manifest, "project").get("dependencies", []),
        *listing.text("requirements.txt").splitlines(),
    ]
    opaque = "setup.py" in listing and not import_roots(listing.repository.root, pth_only=True)
    if (manifest or needed or tested) and not opaque and _already_installed(needed + runner):
        return "", test
    arguments = _pip_arguments(listing, manifest)
    if not arguments and (not tested or shutil.which("pytest")):
        return "", "pytest -q" if tested else ""
    packages = shlex.join(arguments + runner)
    if shutil.which("uv"):
        return f"uv venv --quiet --allow-existing .venv && uv pip install --quiet -p .venv {packages}", test
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    return f"{python} -m venv .venv && .venv/bin/pip install --quiet {packages}", test


def import_roots(checkout: Path, pth_only: bool = False) -> list[Path]:
    """The folders of the checkout that the user's Python imports from, relative to it."""
    places = (
        []
        if pth_only
        else [Path(entry) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    )
    for file in _site_files("*.pth"):
        places += [
            Path(line) for line in file.read_text(errors="replace").splitlines() if line.startswith("/")
        ]
    for finder in _site_files("_*editable*.py"):
        places += [
            Path(path).parent
            for path in re.findall(r"""['"](/[^'"]+)['"]""", finder.read_text(errors="replace"))
        ]
    inside = [
        place.resolve() for place in places if place.is_absolute() and "site-packages" not in place.parts
    ]
    return [place.relative_to(checkout) for place in inside if place.is_relative_to(checkout)]
