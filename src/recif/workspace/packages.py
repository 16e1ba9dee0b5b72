"""Finds the packages below the top of a monorepo, and which of them need each other."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection

from recif.core.formats.manifests import MANIFESTS, is_unknown_manifest
from recif.workspace.listing import Listing

PACKAGE_FILES = MANIFESTS | {"requirements.txt"}
_NOT_A_PACKAGE = re.compile(
    r"(^|/)([._][^/]*|node_modules|vendor|third[-_]party|docs?|(example|sample|demo|template|fixture|test)s?"
    r"|testdata|benchmarks?)/"
)


def manifests_below(listing: Listing) -> list[str]:
    """Those of the project's own packages, known or not, outermost first and relative to the listing."""
    named = (path for path in listing.files if "/" in path and _is_manifest(posixpath.basename(path)))
    return sorted((path for path in named if not _NOT_A_PACKAGE.search(path)), key=lambda p: p.count("/"))


def _is_manifest(name: str) -> bool:
    return name in PACKAGE_FILES or is_unknown_manifest(name)


def folders_below(listing: Listing) -> list[str]:
    known = (path for path in manifests_below(listing) if posixpath.basename(path) in PACKAGE_FILES)
    return list(dict.fromkeys(map(posixpath.dirname, known)))


def with_what_they_need(listing: Listing, folders: Collection[str]) -> dict[str, set[str]]:
    """Each package with those that its manifests mention, and so on. It is safer to see a need too many."""
    places = {folder: listing.inside(folder) for folder in folders}
    texts = {
        folder: "\n".join(map(place.text, sorted(place.names & PACKAGE_FILES))).replace("_", "-")
        for folder, place in places.items()
    }
    needs = {folder: {folder} for folder in folders}
    for needed, text in texts.items():
        declared = re.findall(r'(?m)(?:^|\{)\s*(?:"?name"?\s*[=:]\s*"|module\s+)([^"\s]+)', text)[:1]
        names = "|".join(map(re.escape, [posixpath.basename(needed).replace("_", "-"), *declared]))
        for folder in folders:
            if re.search(rf"(?<![\w-])({names})(?![\w-])", texts[folder]):
                needs[folder].add(needed)
    for middle in folders:
        for folder in folders:
            if middle in needs[folder]:
                needs[folder] |= needs[middle]
    return needs
