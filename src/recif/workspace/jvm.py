"""Infers how a Maven or Gradle project is tested. Both fetch what they need as they run."""

from __future__ import annotations

import posixpath
import shlex
from itertools import takewhile

from recif.core.formats.manifests import GRADLE_FILES
from recif.workspace.listing import Listing


def _program(listing: Listing, wrapper: str, otherwise: str) -> str:
    place = next((place for place in listing.upwards() if wrapper in place), None)
    return shlex.quote(f"{listing.path_to(place)}/{wrapper}") if place else otherwise


def maven(listing: Listing) -> tuple[str, str]:
    """A module is built from the top of its project, with the modules that it needs."""
    if "pom.xml" not in listing:
        return "", ""
    command = f"{_program(listing, 'mvnw', 'mvn')} --batch-mode --fail-at-end test"
    parents = list(takewhile(lambda place: "<module>" in place.text("pom.xml"), listing.upwards()[1:]))
    if parents:
        top, module = listing.path_to(parents[-1]), parents[-1].path_to(listing)
        command += f" -f {shlex.quote(posixpath.join(top, 'pom.xml'))} -pl {shlex.quote(module)} -am"
    return "", command


def gradle(listing: Listing) -> tuple[str, str]:
    """Where a project has both, Maven alone runs its tests."""
    if "pom.xml" in listing or not listing.names & GRADLE_FILES:
        return "", ""
    return "", f"{_program(listing, 'gradlew', 'gradle')} test --continue --no-daemon"
