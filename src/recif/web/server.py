"""Serves the dashboard on loopback."""

from __future__ import annotations

import errno
import secrets
import socket
from collections.abc import Callable

import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from recif.app.project import Project, refuse_agents
from recif.core.errors import InputError
from recif.web import STATIC
from recif.web.access import AccessControl
from recif.web.dashboard import Dashboard
from recif.web.routes import routes

USUAL_PORT = 7324
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def _files() -> list[Route]:
    """Read once, so that the page stays in step with this server even if Récif is upgraded under it."""
    found = (file for file in STATIC.rglob("*") if file.suffix in _TYPES)
    files = {f"/static/{file.relative_to(STATIC)}": file for file in found}
    # The browser then fetches all modules at once, and not one level of imports after another.
    modules = {"Link": ", ".join(f"<{path}>; rel=modulepreload" for path in files if path.endswith(".js"))}
    return [
        Route(
            "/" if (is_page := file.suffix == ".html") else path,
            Response(file.read_bytes(), headers=modules if is_page else None, media_type=_TYPES[file.suffix]),
            methods=["GET"],
        )
        for path, file in files.items()
    ]


def _listen(port: int | None) -> socket.socket:
    """With no port asked for, any free one stands in for the usual."""
    try:
        return socket.create_server(("127.0.0.1", USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        why = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise InputError(
            f"Port {port} cannot be opened: {why}.", "Give another, or --port 0 for any free one."
        ) from None


def serve(project: Project, port: int | None, announce: Callable[[str], None]) -> None:
    refuse_agents()
    token, listener = secrets.token_urlsafe(24), _listen(port)
    app = AccessControl(Starlette(routes=[*_files(), *routes(Dashboard(project))]), token)
    # No access log, which would hold the token.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, lifespan="off", ws="none", proxy_headers=False
    )
    announce(f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}")
    uvicorn.Server(config).run([listener])
