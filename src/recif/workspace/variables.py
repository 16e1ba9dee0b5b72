"""The environment variables that make tools, imports and builds resolve inside a worktree."""

from __future__ import annotations

import os
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from recif.workspace.listing import section

_BUILD_FOLDERS = """CARGO_TARGET_DIR CARGO_BUILD_TARGET_DIR CARGO_BUILD_BUILD_DIR UV_PROJECT_ENVIRONMENT
PYTHONPYCACHEPREFIX MYPY_CACHE_DIR TOX_WORK_DIR MIX_BUILD_PATH MIX_BUILD_ROOT DUNE_BUILD_DIR""".split()  # noqa: SIM905
_CARGO_FOLDERS = {"target-dir": "CARGO_TARGET_DIR", "build-dir": "CARGO_BUILD_BUILD_DIR"}


def shared_build_folders(env: Mapping[str, str]) -> set[str]:
    """The variables that would have every worktree build in one place, over each other's results."""
    return {name for name in _BUILD_FOLDERS if env.get(name, "").startswith(("/", "~", ".."))}


def own_build_folders(worktree: Path, folder: str) -> dict[str, str]:
    """Overrides for a build folder outside the worktree that Cargo's configuration files name."""
    package, found = worktree / folder, {}
    homes = [place / ".cargo" for place in (package, *package.parents)]
    homes.append(Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo"))
    for file in (home / name for home in homes for name in ("config.toml", "config")):
        with suppress(OSError, ValueError):
            build = section(tomllib.loads(file.read_text()), "build")
            for key in build.keys() & _CARGO_FOLDERS:
                named = str(build[key])
                if "{" in named or not (file.parent.parent / named).resolve().is_relative_to(worktree):
                    found[_CARGO_FOLDERS[key]] = str(package / "target")
    return found


def tool_paths(
    worktree: Path, folder: str, import_roots: Sequence[Path], env: Mapping[str, str]
) -> dict[str, str]:
    """PATH, VIRTUAL_ENV and PYTHONPATH, with the worktree's own folders before those of `env`."""
    places = [worktree / place for place in (Path(folder), *Path(folder).parents)]
    tools = [place / name for place in places for name in (".venv/bin", "node_modules/.bin")]
    tools = [place for place in tools if place.is_dir()]
    added = {"PATH": _search_path(tools, env.get("PATH", os.defpath))}
    roots = [worktree / root for root in import_roots]
    if own := next((place.parent for place in tools if place.parent.name == ".venv"), None):
        added["VIRTUAL_ENV"] = str(own)
    roots += [place / "src" for place in places if _has_src_layout(place)]
    if roots:
        added["PYTHONPATH"] = _search_path(roots, env.get("PYTHONPATH", ""))
    return added


def _search_path(folders: Sequence[Path], rest: str) -> str:
    return os.pathsep.join(filter(None, dict.fromkeys([*map(str, folders), rest])))


def _has_src_layout(place: Path) -> bool:
    packaged = (place / "pyproject.toml").exists() or (place / "setup.py").exists()
    return packaged and (place / "src").is_dir() and not (place / "src" / "__init__.py").exists()
