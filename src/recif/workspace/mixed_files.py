"""Files that are partly tests or test settings. That part can be put back while the rest stays new."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from recif.workspace.commands import is_test_file
from recif.workspace.listing import Listing, section

_PYTEST_SECTION = re.compile(r"(?ms)^\[(?:tool:pytest|coverage:\w+)\].*?(?=^\[|\Z)")
_RUST_TESTS = re.compile(r"(?ms)^#\[cfg\(test\)\]\s*mod \w+(?:;| \{.*?(?:^\}|\Z))")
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


_SWAPS: dict[str, Callable[[str, str], str | None]] = {
    "package.json": partial(_swap_tables, json, "scripts jest mocha ava"),
    "pyproject.toml": partial(_swap_toml, "tool.pytest tool.coverage tool.tox project.entry-points.pytest11"),
    "Cargo.toml": partial(_swap_toml, "test package.autotests lib.test lib.doctest lib.harness"),
    "setup.cfg": partial(_swap_blocks, _PYTEST_SECTION),
    ".rs": partial(_swap_blocks, _RUST_TESTS),
}


def with_old_tests(base: Listing, commit: str, path: str) -> str | None:
    """The file as in `commit`, with its test part as in `base`. None if that would change nothing."""
    name = posixpath.basename(path)
    if not (swap := _SWAPS.get(name) or _SWAPS.get(posixpath.splitext(name)[1])):
        return None
    old = base.text(path)
    had_tests = _RUST_TESTS.search(old) or _HAS_TEST_SCRIPT.search(old)
    # pytest obeys a settings file wherever it appears; the others only bind tests that they already had.
    if not had_tests and (name.endswith((".rs", ".json")) or not any(map(is_test_file, base.files))):
        return None
    with suppress(ValueError, TypeError, AttributeError):
        return swap(old, Listing(base.repository, commit).text(path))
    return old or None
