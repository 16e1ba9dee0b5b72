"""The dashboard's JSON API."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from pydantic import ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from recif.app.options import LimitOptions
from recif.core.errors import RecifError
from recif.core.model import Document
from recif.web import documents
from recif.web.dashboard import Dashboard
from recif.web.learning import Learning


class _Decision(Document):
    approved: bool
    text: str = ""


class _Answer(_Decision):
    question: str
    plan: str | None = None
    """As TOML, in place of the one proposed."""


class _Message(Document):
    agent: str
    text: str


class _Limits(Document):
    budget_usd: float | None = None
    max_tokens: int | None = None
    max_time: float | None = None
    max_agents: int | None = None


def _route(path: str, handler: Callable[..., object], body: type[Document] | None = None) -> Route:
    """The handler gets the parts of the path, then for a POST the body."""

    def respond(arguments: list[Any], content: bytes) -> tuple[str, int]:
        try:
            given = [body.model_validate_json(content or b"{}")] if body else []
        except ValidationError as error:
            wrong = "; ".join(f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
            return documents.encode({"error": f"The request cannot be used. {wrong}"}), 400
        try:
            return documents.encode(handler(*arguments, *given) or {}), 200
        except (RecifError, OSError) as error:
            return documents.encode({"error": str(error)}), 400

    async def endpoint(request: Request) -> Response:
        arguments = list(request.path_params.values())
        text, status = await run_in_threadpool(respond, arguments, await request.body())
        return Response(text, status, media_type="application/json")

    return Route(f"/api{path}", endpoint, methods=["POST" if body else "GET"])


def routes(dashboard: Dashboard) -> list[Route]:
    repository, learning = dashboard.project.repository, Learning(dashboard.project.root)

    def of_run(describe: Callable[..., object], *given: object) -> Callable[..., object]:
        def handler(run: str, *more: str) -> object:
            with dashboard.watching(run) as watch:
                return describe(watch, *more, *given)

        return handler

    def resume(run: str, limits: _Limits) -> None:
        dashboard.resume(run, cast(LimitOptions, limits.model_dump()))

    def inbox() -> object:
        return {
            "project": dashboard.project.root.name,
            "questions": dashboard.questions(),
            **learning.waiting(),
        }

    return [
        _route("/inbox", inbox),
        _route("/history", lambda: dashboard.history().listing()),
        _route("/metrics", lambda: dashboard.history().metrics),
        _route("/runs/{run}", of_run(documents.run)),
        _route("/runs/{run}/graveyard", of_run(documents.graveyard)),
        _route("/runs/{run}/report", of_run(documents.report, repository)),
        _route("/runs/{run}/agents/{path:path}", of_run(documents.agent, repository)),
        _route("/runs/{run}/answer", lambda run, said: dashboard.answer(run, **vars(said)), _Answer),
        _route("/runs/{run}/tell", lambda run, said: dashboard.tell(run, **vars(said)), _Message),
        _route("/runs/{run}/resume", resume, _Limits),
        _route("/runs/{run}/cancel", lambda run, _: dashboard.cancel(run), Document),
        _route("/memory/soul", learning.soul),
        _route("/memory/search/{query:path}", learning.search),
        _route("/memory/entries/{id}", learning.provenance),
        _route(
            "/tickets/{id}", lambda ticket, said: learning.rule_on_ticket(ticket, **vars(said)), _Decision
        ),
        _route("/skills/{id}", lambda skill, said: learning.rule_on_skill(skill, **vars(said)), _Decision),
    ]
