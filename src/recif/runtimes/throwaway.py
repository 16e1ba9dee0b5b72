"""Decides whether a read-only session may run code in its throw-away worktree, and tells the model."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from recif.core.prompts import render
from recif.core.session import SessionSpec


def settle_scratch(spec: SessionSpec, sandbox_works: Callable[[], bool]) -> SessionSpec:
    """Keeps `permissions.scratch` only where a sandbox will confine the shell."""
    permissions = spec.permissions
    if permissions.writes or not permissions.scratch:
        return spec
    granted = permissions.sandbox != "off" and sandbox_works()
    instructions = render("runtimes/scratch", instructions=spec.instructions, granted=granted)
    return replace(spec, permissions=replace(permissions, scratch=granted), instructions=instructions)
