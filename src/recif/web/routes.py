"""The dashboard's JSON API."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from recif.core.errors import InputError, RecifError
from recif.core.formats.documents import validate
from recif.core.model import Document
from recif.core.translation import in_language
from recif.web import agents, documents
from recif.web.dashboard import Dashboard
from recif.web.decisions import (
    Answer,
    Application,
    Choice,
    FollowUp,
    Instruction,
    NewLimits,
    NewWork,
    Publication,
    Seen,
)
from recif.web.encoding import encode
from recif.web.home import home
from recif.web.learning import Learning
from recif.web.review import Review
from recif.web.starting import Starter


def _read(kind: type[Document], content: bytes) -> Document:
    try:
        return validate(kind, json.loads(content or b"{}"), "The request")
    except (ValueError, RecursionError):
        raise InputError("The request is not JSON.") from None


def _route(path: str, handler: Callable[..., object], body: type[Document] | None = None) -> Route:
    """The handler gets the parts of the path, then for a POST the body."""

    @in_language("en")
    def respond(arguments: list[Any], content: bytes) -> tuple[str, int]:
        try:
            given = [_read(body, content)] if body else []
            return encode(handler(*arguments, *given)), 200
        except (RecifError, OSError) as error:
            return encode({"error": str(error)}), 400

    async def endpoint(request: Request) -> Response:
        arguments = list(request.path_params.values())
        text, status = await run_in_threadpool(respond, arguments, await request.body())
        return Response(text, status, media_type="application/json")

    return Route(f"/api{path}", endpoint, methods=["POST" if body else "GET"])


def routes(dashboard: Dashboard) -> list[Route]:
    repository, learning = dashboard.project.repository, Learning(dashboard.project.root)
    review, starter = Review(dashboard), Starter(dashboard)

    def of_run(describe: Callable[..., object], *given: object) -> Callable[..., object]:
        def handler(run: str, *more: str) -> object:
            with dashboard.watching(run) as watch:
                return describe(watch, *more, *given)

        return handler

    def inbox() -> object:
        return {
            "project": dashboard.project.root.name,
            "questions": dashboard.questions(),
            **learning.waiting(),
        }

    return [
        _route("/inbox", inbox),
        _route("/home", lambda: home(dashboard, review.branches)),
        _route("/history", lambda: dashboard.history().listing()),
        _route("/metrics", lambda: dashboard.history().metrics),
        _route("/start/run/preview", starter.preview_run, NewWork),
        _route("/start/run", starter.start_run, NewWork),
        _route("/runs/{run}", of_run(documents.run)),
        _route("/runs/{run}/graveyard", of_run(documents.graveyard)),
        _route("/runs/{run}/report", of_run(documents.report, repository)),
        _route("/runs/{run}/agents/{path:path}", of_run(agents.with_patch, repository)),
        _route("/runs/{run}/agent/{path:path}", of_run(agents.agent)),
        _route("/runs/{run}/change", review.change),
        _route("/diffs/{old}/{new}", review.diffs.listing),
        _route("/diffs/{old}/{new}/{file:int}/{page:int}", review.diffs.page),
        _route("/runs/{run}/answer", dashboard.answer, Answer),
        _route("/runs/{run}/tell", dashboard.tell, Instruction),
        _route("/runs/{run}/resume", dashboard.resume, NewLimits),
        _route("/runs/{run}/cancel", dashboard.cancel, Seen),
        _route("/runs/{run}/follow-up", review.follow_up, FollowUp),
        _route("/runs/{run}/update", review.update, Seen),
        _route("/runs/{run}/apply", review.apply, Application),
        _route("/runs/{run}/pull", review.publish, Publication),
        _route("/memory/soul", learning.soul),
        _route("/memory/search/{query:path}", learning.search),
        _route("/memory/entries/{id}", learning.provenance),
        _route("/tickets/{id}", learning.rule_on_ticket, Choice),
        _route("/skills/{id}", learning.rule_on_skill, Choice),
    ]
