"""Manifests that are partly the settings of checks. That part can be put back while the rest stays new."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from recif.workspace.listing import Listing, section

_INI_SECTION = re.compile(
    r"(?ms)^\[(?:tool:pytest|coverage:\w+|flake8|pycodestyle|mypy.*?|pylint.*?)\].*?(?=^\[|\Z)"
)
_JVM_SWITCH = re.compile(r"(?i)skip|surefire|failsafe|exclude|include|enabled|onlyIf|ignore|filter|\btest\b")
_LINTERS = "tool.ruff tool.mypy tool.pyright tool.pylint tool.black tool.isort tool.flake8 tool.ty"
_HAS_TEST_SCRIPT = re.compile(r'"test"\s*:\s*"(?!echo \\"Error: no test)')


def _swap_blocks(block: re.Pattern[str], old: str, new: str) -> str | None:
    was, now = ([each.strip() for each in block.findall(text)] for text in (old, new))
    return None if was == now else "\n".join([block.sub("", new), *was, ""])


def _swap_tables(codec: Any, keys: str, old: str, new: str) -> str | None:
    before, after, changed = codec.loads(old) if old else {}, codec.loads(new), False
    for *tables, key in (dotted.split(".") for dotted in keys.split()):
        if (was := section(before, *tables).get(key)) != section(after, *tables).get(key):
            table = after
            for name in tables:
                table = table.setdefault(name, {})
            table.pop(key, None)
            table.update({} if was is None else {key: was})
            changed = True
    return str(codec.dumps(after)) if changed else None


def _swap_toml(keys: str, old: str, new: str) -> str | None:
    import tomlkit

    return _swap_tables(tomlkit, keys, old, new)


def _swap_build_file(old: str, new: str) -> str | None:
    """Puts a whole build file back if a changed line may switch tests off, since it is a program."""
    changed = set(old.splitlines()) ^ set(new.splitlines())
    switches = [line for line in changed if _JVM_SWITCH.search(line) and "<scope>" not in line]
    return old if old and switches else None


_SWAPS: dict[str, Callable[[str, str], str | None]] = {
    "package.json": partial(_swap_tables, json, "scripts jest mocha ava eslintConfig eslintIgnore prettier"),
    "pyproject.toml": partial(
        _swap_toml, f"tool.pytest tool.coverage tool.tox project.entry-points.pytest11 {_LINTERS}"
    ),
    "Cargo.toml": partial(_swap_toml, "test package.autotests lib.test lib.doctest lib.harness lints"),
    "setup.cfg": partial(_swap_blocks, _INI_SECTION),
    **dict.fromkeys(("pom.xml", "build.gradle", "build.gradle.kts"), _swap_build_file),
}


def holds_settings(path: str) -> bool:
    return posixpath.basename(path) in _SWAPS


def with_old_settings(base: Listing, commit: str, path: str, has_checks: bool) -> str | None:
    """Returns the file as in `commit`, with those settings as in `base`. None if that changes nothing."""
    swap, old = _SWAPS[posixpath.basename(path)], base.text(path)
    # Python's tools obey a settings file wherever it appears; scripts bind only a package that had them.
    if not (_HAS_TEST_SCRIPT.search(old) or '"lint' in old if path.endswith(".json") else has_checks):
        return None
    with suppress(ValueError, TypeError, AttributeError):
        return swap(old, Listing(base.repository, commit).text(path))
    return old or None
