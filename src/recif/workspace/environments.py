"""The user's active Python environment: what it has, and what it imports from the checkout."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

_REQUIREMENT = re.compile(r"\s*([\w.-]*)(?:\[.*?\])?\s*(?:(==|>=|~=)\s*([\d.]+))?")


def _active() -> Path | None:
    if named := os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX"):
        return Path(named)
    on_path = Path(shutil.which("python3") or "/").parent.parent
    return on_path if (on_path / "pyvenv.cfg").exists() else None


def _site_files(pattern: str) -> list[Path]:
    environment = _active()
    return list(environment.glob(f"lib/python*/site-packages/{pattern}")) if environment else []


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _is_met(requirement: str, installed: dict[str, str]) -> bool:
    parts = _REQUIREMENT.match(requirement)
    assert parts
    name, relation, wanted = parts.groups("")
    if (version := installed.get(_normal(name))) is None:
        return False
    want = _numbers(wanted)
    have = (_numbers(version) + [0] * len(want))[: len(want)]
    return have == want if relation == "==" else have >= want


def provides(requirements: Iterable[str]) -> bool:
    """Judged by name, and by a pinned or lowest version. One with a marker may not apply, so it is let be."""
    names = (info.stem.partition("-") for info in _site_files("*.dist-info"))
    installed = {_normal(name): version for name, _, version in names}
    binding = [line for line in requirements if re.match(r"\s*[^#\s]", line) and ";" not in line]
    return bool(installed) and all(_is_met(line, installed) for line in binding)


def _within(checkout: Path, places: Iterable[Path]) -> list[Path]:
    real = [place.resolve() for place in places if place.is_absolute() and "site-packages" not in place.parts]
    return [place.relative_to(checkout) for place in real if place.is_relative_to(checkout)]


def editable_roots(checkout: Path) -> list[Path]:
    """The folders of the checkout that editable installs import from, relative to it."""
    lines = [line for file in _site_files("*.pth") for line in file.read_text(errors="replace").splitlines()]
    finders = "".join(file.read_text(errors="replace") for file in _site_files("_*editable*.py"))
    mapped = [path.removesuffix("/__init__.py") for path in re.findall(r"""['"](/[^'"]+)['"]""", finders)]
    return _within(checkout, [*map(Path, lines), *(Path(path).parent for path in mapped)])


def import_roots(checkout: Path) -> list[Path]:
    """Those, after the ones on PYTHONPATH."""
    named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return _within(checkout, map(Path, named)) + editable_roots(checkout)
