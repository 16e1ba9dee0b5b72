"""Infers how a Python project is installed and tested."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
import shutil
import sys
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Any

from recif.core.formats import globs
from recif.workspace import environments, packages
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


def _members(workspace: Listing) -> list[str]:
    """The folders of a uv workspace's members, relative to it."""
    settings = section(workspace.table("pyproject.toml"), "tool", "uv", "workspace")
    patterns = [f"/{glob}/pyproject.toml" for glob in settings.get("members", [])]
    patterns += [f"!/{glob}/pyproject.toml" for glob in settings.get("exclude", [])]
    manifests = [path for path in workspace.files if path.endswith("/pyproject.toml")] if patterns else []
    return [posixpath.dirname(path) for path in manifests if globs.matches(patterns, path)]


def workspace_of(listing: Listing) -> Listing | None:
    """The top of the uv workspace that this folder is the top of, or a member of."""
    for place in listing.upwards() if "pyproject.toml" in listing else []:
        if (members := _members(place)) and place.path_to(listing) in (".", *members):
            return place
    return None


def _django_command(listing: Listing) -> str:
    """For a manage.py here, or in one folder below that has no manifest of its own."""
    scripts = [path for path in listing.files if re.fullmatch(r"([^/]+/)?manage\.py", path)]
    script = "manage.py" if "manage.py" in scripts else scripts[0] if len(scripts) == 1 else ""
    folder = posixpath.dirname(script)
    if not script or "DJANGO_SETTINGS_MODULE" not in listing.text(script):
        return ""
    if folder and listing.inside(folder).names & _MANIFESTS:
        return ""
    return shlex.join(filter(None, ["python", script, "test", folder, "--noinput"]))


class _Project:
    def __init__(self, listing: Listing) -> None:
        self.listing, self.manifest = listing, listing.table("pyproject.toml")
        self.dependencies: list[str] = section(self.manifest, "project").get("dependencies", [])
        self.extras = section(self.manifest, "project", "optional-dependencies")
        self.groups = section(self.manifest, "dependency-groups")
        self.workspace = workspace_of(listing)
        top = self.workspace
        self.members = [top.inside(folder) for folder in _members(top)] if top else []
        self.test_modules = _test_modules(listing)
        configured = "pytest.ini" in listing or "pytest" in section(self.manifest, "tool")
        self.django = "" if configured or self._uses_pytest_django() else _django_command(listing)
        self.runner = ["pytest"] if (configured or self.test_modules) and not self.django else []
        self.tests_are_below = not configured and self._leaves_tests_to_packages()

    def _uses_pytest_django(self) -> bool:
        names = (name for name in self.listing.names if name == "pyproject.toml" or "requirements" in name)
        return "conftest.py" in self.listing or any("pytest-django" in self.listing.text(n) for n in names)

    def _leaves_tests_to_packages(self) -> bool:
        """Whether this is only the top of a workspace, or a place for the settings of linters."""
        if self.workspace is self.listing:
            folders = [self.listing.path_to(member) for member in self.members]
        elif self.manifest.keys() == {"tool"} and "poetry" not in section(self.manifest, "tool"):
            folders = [] if self.pip_arguments() else packages.folders_below(self.listing)
        else:
            return False
        prefixes = tuple(f"{folder}/" for folder in folders)
        return bool(prefixes) and all(path.startswith(prefixes) for path in self.test_modules)

    def _uv_sync(self) -> str:
        extras, groups = [self.extras], [self.groups]
        for place in [self.workspace, *self.members] if self.workspace else []:
            manifest = place.table("pyproject.toml")
            extras.append(section(manifest, "project", "optional-dependencies"))
            groups.append(section(manifest, "dependency-groups"))
        options = ["--all-packages"] if self.workspace else []
        for kind, tables in (("extra", extras), ("group", groups)):
            options += [f"--{kind} {name}" for name in sorted({*map(_test_set, tables)}) if name]
        return " ".join(["uv sync --quiet", *options])

    def locked_setup(self) -> str:
        """With the project's own package manager, if this machine has it."""
        listing, extra = self.listing, _test_set(self.extras)
        top = self.workspace or next((place for place in listing.upwards() if "uv.lock" in place), None)
        uses_poetry = "poetry.lock" in listing or "poetry" in section(self.manifest, "tool")
        if top and shutil.which("uv"):
            lock, installer, setup = top.text("uv.lock"), "uv pip", self._uv_sync()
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
        if self.members:
            return False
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
        for member in self.members:
            if member.folder != listing.folder:
                arguments += ["-e", f"./{listing.path_to(member)}"]
        arguments += _group(self.groups, _test_set(self.groups))
        nested = listing.inside("requirements").names if "requirements" in listing else ()
        for file in sorted([*listing.names, *(f"requirements/{name}" for name in nested)]):
            if file == "requirements.txt" or _TEST_REQUIREMENTS.fullmatch(file):
                arguments += ["-r", file]
        return arguments

    def machine_runner(self) -> str:
        """A test command that needs nothing installed, if there is one."""
        if self.django:
            return self.django.replace("python", "python3", 1)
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
    test = project.django or (_PYTEST if project.runner and not project.tests_are_below else "")
    if project.manifest and (setup := project.locked_setup()):
        return setup, test
    arguments = project.pip_arguments()
    if not (arguments or test) or project.is_provided_for():
        return "", test
    if not arguments and (runner := project.machine_runner()):
        return "", runner
    return _pip_setup(arguments + [name for name in project.runner if name not in arguments]), test
