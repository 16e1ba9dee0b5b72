"""Infers how a Python project is installed and tested."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from recif.workspace import environments
from recif.workspace.listing import Listing, section
from recif.workspace.repository import Repository

_MANIFESTS = {"pyproject.toml", "setup.py", "requirements.txt"}
_TEST_SETS = ("test", "tests", "testing", "dev")
_TEST_REQUIREMENTS = re.compile(r"(requirements[-_./](tests?|testing|dev)|(tests?|dev)[-_]requirements)\.txt")
_TEST_MODULE = re.compile(r"(^|/)(test_\w+|\w+_test)\.py$")
_PYTEST = "python -m pytest -q"


def _test_modules(listing: Listing) -> list[str]:
    """With no manifest to say that this is a Python project, only the usual places count."""
    if listing.names & _MANIFESTS:
        return [path for path in listing.files if _TEST_MODULE.search(path)]
    folders = sorted({"tests", "test", "testing"} & listing.names)
    inside = [f"{folder}/{path}" for folder in folders for path in listing.inside(folder).files]
    return [path for path in (*sorted(listing.names), *inside) if _TEST_MODULE.search(path)]


def _test_set(sets: Container[str]) -> str:
    return next((name for name in _TEST_SETS if name in sets), "")


def _group(groups: dict[str, Any], name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
    for entry in [] if name in seen else groups.get(name, []):
        if isinstance(entry, dict):
            yield from _group(groups, entry.get("include-group", ""), (*seen, name))
        else:
            yield str(entry)


def _has_built_modules(repository: Repository, roots: list[Path]) -> bool:
    """Such as a _version.py or an extension: installing made them in the checkout, and no commit has them."""
    options = "--others", "--ignored", "--exclude-standard", "--directory"
    ignored = repository.git.paths("ls-files", *options, "--", *map(str, roots))
    return any("/" in path and path.endswith((".py", ".so")) for path in ignored)


class _Project:
    def __init__(self, listing: Listing) -> None:
        self.listing, self.manifest = listing, listing.table("pyproject.toml")
        self.dependencies: list[str] = section(self.manifest, "project").get("dependencies", [])
        self.extras = section(self.manifest, "project", "optional-dependencies")
        self.groups = section(self.manifest, "dependency-groups")
        self.test_modules = _test_modules(listing)
        configured = "pytest.ini" in listing or "pytest" in section(self.manifest, "tool")
        self.runner = ["pytest"] if configured or self.test_modules else []

    def locked_setup(self) -> str:
        """With the project's own package manager, if this machine has it."""
        listing, extra, group = self.listing, _test_set(self.extras), _test_set(self.groups)
        top = next((place for place in listing.upwards() if "uv.lock" in place), None)
        uses_poetry = "poetry.lock" in listing or "poetry" in section(self.manifest, "tool")
        if top and shutil.which("uv"):
            lock, installer = top.text("uv.lock"), "uv pip"
            setup = "uv sync --quiet" + (extra and f" --extra {extra}") + (group and f" --group {group}")
        elif uses_poetry and shutil.which("poetry"):
            lock, installer = listing.text("poetry.lock"), ".venv/bin/python -m pip"
            setup = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction"
            setup += extra and f" --extras {extra}"
        else:
            return ""
        lacks_runner = self.runner and 'name = "pytest"' not in lock
        return f"{setup} && {installer} install --quiet pytest" if lacks_runner else setup

    def is_provided_for(self) -> bool:
        """Whether the user's environment has all that it needs. Only running a setup.py would tell."""
        listing = self.listing
        roots = environments.editable_roots(listing.repository.root)
        if _has_built_modules(listing.repository, roots) if roots else "setup.py" in listing:
            return False
        needed = [*self.dependencies, *self.runner, *listing.text("requirements.txt").splitlines()]
        for name in ("test", "tests", "testing"):
            needed += [*self.extras.get(name, []), *_group(self.groups, name)]
        return environments.provides(needed)

    def pip_arguments(self) -> list[str]:
        listing, extra = self.listing, _test_set(self.extras)
        if "setup.py" in listing or "build-system" in self.manifest:
            declared = listing.text("setup.py") + listing.text("setup.cfg")
            extra = extra or _test_set(re.findall(r"""(?m)(?:["']|^)(\w+)["']?\s*[:=]""", declared))
            arguments = ["-e", f".[{extra}]" if extra else "."]
        else:
            arguments = [*self.dependencies, *self.extras.get(extra, [])]
        arguments += _group(self.groups, _test_set(self.groups))
        nested = listing.inside("requirements").names if "requirements" in listing else ()
        for file in sorted([*listing.names, *(f"requirements/{name}" for name in nested)]):
            if file == "requirements.txt" or _TEST_REQUIREMENTS.fullmatch(file):
                arguments += ["-r", file]
        return arguments

    def machine_runner(self) -> str:
        """A test command that needs nothing installed, if there is one."""
        if pytest := shutil.which("pytest"):
            # As a module, it can import from the current folder.
            beside = os.path.dirname(pytest) == os.path.dirname(shutil.which("python3") or "")
            return "python3 -m pytest -q" if beside else "pytest -q"
        folders = {path.rpartition("/")[0] or "." for path in self.test_modules}
        if len(folders) == 1 and all("TestCase" in self.listing.text(path) for path in self.test_modules):
            return f"python3 -m unittest discover -s {shlex.quote(folders.pop())}"
        return ""


def _pip_setup(arguments: list[str]) -> str:
    """It leaves exactly these packages, so that one which is no longer declared cannot pass a check."""
    packages = shlex.join(arguments)
    if shutil.which("uv"):
        return f"uv venv -q --allow-existing .venv && uv pip install -q --exact -p .venv {packages}"
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    return f"{python} -m venv --clear .venv && .venv/bin/pip install -q {packages}"


def commands(listing: Listing) -> tuple[str, str]:
    """The set-up and the test command."""
    project = _Project(listing)
    test = _PYTEST if project.runner else ""
    if project.manifest and (setup := project.locked_setup()):
        return setup, test
    arguments = project.pip_arguments()
    if not (arguments or test) or project.is_provided_for():
        return "", test
    if not arguments and (runner := project.machine_runner()):
        return "", runner
    return _pip_setup(arguments + [name for name in project.runner if name not in arguments]), test
