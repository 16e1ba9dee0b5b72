"""Path patterns, as in .gitignore: what they match, and whether two can match the same file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NAME_IN_BRACKETS = re.compile(r"(?:(?<=/)|^)\[([^/]*[^\W\d]{2}[^/]*)\](?=[/.]|$)")


def _tidy(pattern: str) -> str:
    pattern = pattern.strip().replace("\\", "/")
    return "**" if pattern in (".", "./", "/") else re.sub(r"^\./", "/", pattern)


def anchored(pattern: str) -> str:
    """Anchors a pattern for ownership: `setup.py` is the one at the top, while `*.md` is any."""
    pattern = _tidy(pattern)
    return pattern if pattern.startswith(("*", "/", "!")) else f"/{pattern}"


@cache
def _spec(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    """Brackets are part of a name, as in app/[user-id]/, unless they are a class, as in *.[ch]."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(_NAME_IN_BRACKETS.sub(r"\\[\1\\]", pattern) for pattern in patterns)


def is_valid(pattern: str) -> bool:
    with suppress(ValueError, re.error):
        owned([pattern], "file")
        return bool(_tidy(pattern).strip("/"))
    return False


def matches(patterns: Iterable[str], path: str) -> bool:
    tidy = tuple(map(_tidy, patterns))
    return bool(tidy) and _spec(tidy).match_file(path)


def owned(patterns: Iterable[str], path: str) -> bool:
    return matches(map(anchored, patterns), path)


def all_owned(patterns: Iterable[str], paths: Iterable[str]) -> list[str]:
    return list(filter(_spec(tuple(map(anchored, patterns))).match_file, paths))


def _segments(pattern: str) -> tuple[str, ...]:
    pattern = anchored(pattern)
    # A class is taken for any character: it is safer to see an overlap too many.
    parts = tuple(
        part if _NAME_IN_BRACKETS.match(part) else re.sub(r"\[.+?\]", "?", part)
        for part in pattern.split("/")
        if part
    )
    anywhere = ("**",) if "/" not in pattern.rstrip("/") else ()
    may_be_folder = pattern.endswith("/") or "." not in parts[-1][1:]
    return anywhere + parts + (("**",) if may_be_folder else ())


@cache
def _meet(left: tuple[str, ...], right: tuple[str, ...], star: str) -> bool:
    """Whether two sequences, of path segments or of characters, can stand for the same thing."""
    if not left or not right:
        return all(item == star for item in left + right)
    if star in (left[0], right[0]):
        return _meet(left[1:], right, star) or _meet(left, right[1:], star)
    if star == "**":
        same = _meet(tuple(left[0]), tuple(right[0]), "*")
    else:
        same = left[0] == right[0] or "?" in (left[0], right[0])
    return same and _meet(left[1:], right[1:], star)


def overlap(left: str, right: str) -> bool:
    if left.startswith("!") or right.startswith("!"):
        return False
    inside = owned([left], _tidy(right).strip("/")) or owned([right], _tidy(left).strip("/"))
    return inside or _meet(_segments(left), _segments(right), "**")
