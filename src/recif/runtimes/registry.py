"""Finds the adapter for a kind of runtime, importing only the one that is used."""

from __future__ import annotations

from importlib import import_module

from recif.core.errors import PreflightError, suggestion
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
    if not (place := BUILT_IN.get(kind) or kinds().get(kind)):
        raise PreflightError(f"There is no kind of runtime named '{kind}'.", suggestion(kind, kinds()))
    module, _, name = place.partition(":")
    fix = f"Repair or uninstall the package that provides {place}."
    try:
        adapter = getattr(import_module(module), name)
    except Exception as error:
        raise PreflightError(f"The runtime '{kind}' could not be loaded: {error!r}.", fix) from error
    if not (isinstance(adapter, type) and issubclass(adapter, Adapter)):
        raise PreflightError(f"The runtime '{kind}' is not an Adapter.", fix)
    return adapter
