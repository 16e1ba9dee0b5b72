"""The dashboard's JSON API."""

from __future__ import annotations

import json
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from recif.core.errors import InputError, RecifError
from recif.core.formats.documents import validate
from recif.core.model import Document
from recif.core.translation import in_language
from recif.web import agents, documents
from recif.web import decisions as d
from recif.web.backlogs import Backlogs
from recif.web.dashboard import Dashboard
from recif.web.encoding import encode
from recif.web.entries import Entries
from recif.web.home import Home
from recif.web.learning import Learning
from recif.web.review import Review
from recif.web.starting import Starter


def _read(kind: type[Document], content: bytes) -> Document:
    try:
        return validate(kind, json.loads(content or b"{}"), "The request")
    except (ValueError, RecursionError):
        raise InputError("The request is not JSON.") from None


def _route(
    path: str,
    handler: Callable[..., object],
    body: type[Document] | None = None,
    query: type[Document] | None = None,
) -> Route:
    """The handler gets the parts of the path, then the body of a POST or the query of a GET."""

    @in_language("en")
    def respond(request: Request, content: bytes) -> tuple[str, int]:
        try:
            asked = {name: value for name, value in request.query_params.items() if name != "token"}
            given = [_read(body, content)] if body else [validate(query, asked, "The query")] if query else []
            return encode(handler(*request.path_params.values(), *given)), 200
        except (RecifError, OSError) as error:
            return encode({"error": str(error)}), 400

    async def endpoint(request: Request) -> Response:
        text, status = await run_in_threadpool(respond, request, await request.body())
        return Response(text, status, media_type="application/json")

    return Route(f"/api{path}", endpoint, methods=["POST" if body else "GET"])


def routes(dashboard: Dashboard) -> list[Route]:
    repository, learning = dashboard.project.repository, Learning(dashboard.project.root)
    review, starter = Review(dashboard), Starter(dashboard)
    entries, backlogs = Entries(dashboard.project.root), Backlogs(dashboard, review.branches)
    home = Home(dashboard.project, review.branches, backlogs, learning)
    home.read_ahead()

    def of_run(describe: Callable[..., object], *given: object) -> Callable[..., object]:
        def handler(run: str, *more: str) -> object:
            with dashboard.watching(run) as watch:
                return describe(watch, *more, *given)

        return handler

    def inbox() -> object:
        return {
            "project": dashboard.project.root.name,
            "questions": dashboard.questions(),
            "unapproved": dashboard.unapproved(),
            **learning.waiting(),
        }

    return [
        _route("/inbox", inbox),
        _route("/home", home.show),
        _route("/history", lambda: dashboard.history().listing()),
        _route("/metrics", lambda: dashboard.history().metrics),
        _route("/start/run/preview", starter.preview_run, d.NewRun),
        _route("/start/run", starter.start_run, d.NewRun),
        _route("/start/backlog/preview", starter.preview_backlog, d.NewBacklog),
        _route("/start/backlog", starter.start_backlog, d.NewBacklog),
        _route("/backlogs/{name}", backlogs.show),
        _route("/backlogs/{name}/answer", backlogs.answer, d.Choice),
        _route("/backlogs/{name}/resume", backlogs.resume, d.NewLimits),
        _route("/backlogs/{name}/cancel", backlogs.cancel, d.Seen),
        _route("/runs/{run}", review.run),
        _route("/runs/{run}/graveyard", of_run(documents.graveyard)),
        _route("/runs/{run}/report", review.report),
        _route("/runs/{run}/agents/{path:path}", of_run(agents.with_patch, repository)),
        _route("/runs/{run}/agent/{path:path}", of_run(agents.agent)),
        _route("/runs/{run}/change", review.change),
        _route("/diffs/{old}/{new}", review.diffs.listing),
        _route("/diffs/{old}/{new}/{file:int}/{page:int}", review.diffs.page),
        _route("/runs/{run}/answer", dashboard.answer, d.Answer),
        _route("/runs/{run}/tell", dashboard.tell, d.Instruction),
        _route("/runs/{run}/resume", dashboard.resume, d.NewLimits),
        _route("/runs/{run}/cancel", dashboard.cancel, d.Seen),
        _route("/runs/{run}/follow-up", review.follow_up, d.FollowUp),
        _route("/runs/{run}/update", review.update, d.Seen),
        _route("/runs/{run}/apply", review.apply, d.Application),
        _route("/runs/{run}/set-aside", review.set_aside, d.SettingAside),
        _route("/runs/{run}/pull", review.publish, d.Publication),
        _route("/memory/soul", entries.soul),
        _route("/memory/search/{query:path}", entries.search),
        _route("/memory/entries", entries.listing, query=d.EntryQuery),
        _route("/memory/entries/{id}", entries.provenance),
        _route("/memory/entries/{id}/confirm", entries.confirm, d.Confirmation),
        _route("/memory/entries/{id}/correct", entries.correct, d.Correction),
        _route("/memory/entries/{id}/forget", entries.forget, d.Seen),
        _route("/memory/rules", entries.add_rule, d.NewRule),
        _route("/tickets/{id}", learning.rule_on_ticket, d.TicketChoice),
        _route("/skills/{id}", learning.rule_on_skill, d.Choice),
    ]
