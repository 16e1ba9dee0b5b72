"""One run as one HTML file: the dashboard's own page, with its code and its data inside."""

from __future__ import annotations

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from hashlib import sha256
from html import escape
from pathlib import Path

from recif.app.monitor.follow import RunFollower
from recif.app.project import Project
from recif.core.errors import InputError
from recif.core.formats.text import headline
from recif.core.system.places import state_home
from recif.core.translation import in_language
from recif.web import STATIC, agents, documents, markup
from recif.web.access import POLICY
from recif.web.dashboard import Dashboard
from recif.web.diffs import Diffs
from recif.web.encoding import Json, encode
from recif.web.review import Review

_IMPORT = re.compile(r'(?<= from ")(\.[^"]+)(?=")')
_PATH_START = r"(?:(?<![\w/-])|(?<=\\[nt])|(?<=file://))"
"""In plain text or in JSON. An agent's path, such as root/root, does not hold the folder /root."""
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
<script type="application/json" id="snapshot">{data}</script>
<script type="importmap">{modules}</script>
<script type="module">{start}</script>
<body class="shared">
<div id="app"></div>
<noscript><main class="prose">{report}</main></noscript>
</html>
"""


def _name(file: Path) -> str:
    return f"recif/{file.resolve().relative_to(STATIC)}"


def _module(file: Path) -> str:
    """A module at a data: address cannot import by relative path, so it imports by name."""
    source = _IMPORT.sub(lambda found: _name(file.parent / found[0]), file.read_text("utf-8"))
    return f"data:text/javascript;base64,{b64encode(source.encode()).decode()}"


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _without_places(text: str, project: Project) -> str:
    places = {project.root: ".", state_home(): "$RECIF_HOME", Path.home(): "~"}
    for place in sorted(places, key=lambda place: -len(place.parts)):
        if len(place.parts) > 1:
            text = re.sub(rf"{_PATH_START}{re.escape(str(place))}(?![\w-])", places[place], text)
    return text


def _diffs(diffs: Diffs, spans: Iterable[tuple[str, str]]) -> Iterator[tuple[str, Json]]:
    for old, new in dict.fromkeys(spans):
        path = f"/diffs/{old}/{new}"
        try:
            yield path, diffs.listing(old, new)
            yield from ((f"{path}/{file}/{page}", lines) for file, page, lines in diffs.pages(old, new))
        except InputError as error:
            yield path, {"error": str(error)}


@in_language("en")
def snapshot(project: Project, watch: RunFollower) -> str:
    repository, run, review = project.repository, f"/runs/{watch.folder.run}", Review(Dashboard(project))
    team = {f"{run}/agent/{path}": agents.agent(watch, path) for path in watch.state.agents}
    change = review.change(watch.folder.run)
    spans = [(tried.old, tried.new) for agent in team.values() for tried in agent["attempts"]]
    answers = {
        run: documents.run(watch),
        f"{run}/change": change,
        f"{run}/report": documents.report(watch, repository),
        f"{run}/graveyard": documents.graveyard(watch),
        **team,
        **dict(_diffs(review.diffs, [(change["old"], change["new"]), *spans])),
    }
    data = _without_places(encode({"run": watch.folder.run, "answers": answers}), project)
    style = "".join(file.read_text("utf-8") for file in sorted(STATIC.glob("*.css")))
    modules = json.dumps({"imports": {_name(file): _module(file) for file in sorted(STATIC.rglob("*.js"))}})
    start = 'import "recif/app.js";'
    return _PAGE.format(
        policy=f"{POLICY}; script-src data: {_digest(modules)} {_digest(start)}; style-src {_digest(style)}",
        title=escape(headline(watch.state.charter.brief.goal)),
        style=style,
        data=data.replace("<", "\\u003c"),
        modules=modules,
        start=start,
        report=markup.html(_without_places(documents.report_text(watch, repository), project)),
    )
