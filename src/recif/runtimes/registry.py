"""Finds the adapter for a kind of runtime, importing only the one that is used."""

from __future__ import annotations

from importlib import import_module
from typing import cast

from recif.runtimes.adapter import Adapter

ENTRY_POINTS = "recif.runtimes"

# In the order of preference when the user names none.
BUILT_IN = {
    "claude": "recif.runtimes.clis.claude:ClaudeAdapter",
    "codex": "recif.runtimes.clis.codex:CodexAdapter",
    "gemini": "recif.runtimes.clis.gemini:GeminiAdapter",
    "api": "recif.runtimes.api.adapter:ApiAdapter",
    "command": "recif.runtimes.command:CommandAdapter",
}


def kinds() -> dict[str, str]:
    """Every kind on this machine, with where its adapter is."""
    from importlib.metadata import entry_points

    added = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    return BUILT_IN | {name: place for name, place in added.items() if name not in BUILT_IN}


def adapter_for(kind: str) -> type[Adapter]:
    module, _, name = (BUILT_IN.get(kind) or kinds()[kind]).partition(":")
    return cast(type[Adapter], getattr(import_module(module), name))
