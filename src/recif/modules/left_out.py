"""Tells an agent which of its new files were left out of its work."""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile

from recif.core.events import SessionEnded
from recif.core.prompts import render
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request
from recif.workspace.selection import IGNORED


class LeftOutFiles(Module):
    """Tells an agent of its files that git ignores or that are too bulky to deliver."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        if request.writes and (left_out := agent.last_written and agent.last_written.left_out):
            section = render("left_out", paths=left_out, ignored=IGNORED in left_out.values())
            request.sections += [] if section == request.feedback else [section]

    async def on_session_end(self, agent: Agent, request: Request, ended: SessionEnded) -> Request | None:
        """Ignored source is worth one more session, since no check need notice that it is missing."""
        left_out = ended.result.left_out
        earlier = takewhile(lambda each: each.key != ended.key, agent.run.events(SessionEnded, agent.path))
        told = {path for each in earlier for path in each.result.left_out}
        if not any(why == IGNORED and path not in told for path, why in left_out.items()):
            return None
        return replace(request, feedback=render("left_out", paths=left_out, ignored=True))
