"""Lets in only the person who has the link, from the dashboard's own page."""

from __future__ import annotations

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

POLICY = "default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
_HEADERS = {
    "Content-Security-Policy": (
        f"{POLICY}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class AccessControl:
    """Checks each request's token and origin. A cookie would reach every other port of this machine."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        # Any port will do, so that a tunnel may map it to another.
        if host.partition(":")[0] not in ("127.0.0.1", "localhost"):
            return PlainTextResponse("The dashboard answers only to 127.0.0.1 and localhost.", 403)
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return PlainTextResponse("The dashboard answers only its own page.", 403)
        if request.scope["path"].startswith("/static/"):  # The page's code, which holds no data.
            return None
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if not compare_digest((bearer or request.query_params.get("token", "")).encode(), self._token):
            return PlainTextResponse("Open the whole link that `recif web` printed, with its token.", 401)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, send_hardened)
