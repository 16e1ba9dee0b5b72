"""A loopback stand-in for GitHub. Requests and replies are held to its published OpenAPI description."""

import hashlib
import json
import re
import sys
import threading
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from jsonschema import Draft4Validator

DESCRIPTION = Path(sys.prefix, "forges", "api.github.com.json")
TOKEN = "dummy-token-for-the-mock"
LONG_AGO = "2020-01-01T00:00:00Z"
PAGE = 2


@cache
def description():
    def nullable(table):  # JSON Schema has no such word.
        return {"anyOf": [table, {"type": "null"}]} if table.pop("nullable", None) is True else table

    return json.loads(DESCRIPTION.read_bytes(), object_hook=nullable)


def resolved(part):
    while "$ref" in part:
        _, _, kind, name = part["$ref"].split("/")
        part = description()["components"][kind][name]
    return part


def validate(value, schema):
    Draft4Validator(schema | {"components": description()["components"]}).validate(value)


def filled(schema, given=...):
    """Adds to a value whatever else its schema requires."""
    schema = resolved(schema)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        fitting = [each for each in choices if resolved(each).get("type", "object") == "object"]
        return filled((fitting if isinstance(given, dict) else choices)[0], given)
    if isinstance(given, list):
        return [filled(schema["items"], each) for each in given]
    if isinstance(given, dict) or (given is ... and schema.get("type", "object") == "object"):
        given, fields = {} if given is ... else given, schema.get("properties", {})
        known = dict.fromkeys(schema.get("required", []), ...) | given
        return {name: filled(fields[name], value) for name, value in known.items() if name in fields}
    blank = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}
    return given if given is not ... else schema["enum"][0] if "enum" in schema else blank[schema["type"]]


def operation_for(method, path):
    for template in sorted(description()["paths"], key=lambda each: each.count("{")):
        found = re.fullmatch(re.sub(r"\{[^}]+\}", "([^/]+)", template), path)
        if found and method.lower() in description()["paths"][template]:
            return description()["paths"][template][method.lower()], [*map(unquote, found.groups())][2:]
    raise AssertionError(f"GitHub has no {method} {path}")


class Refusal(Exception):
    pass


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        hub, address = self.server.hub, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("content-length") or 0)) or "null")
        try:
            status, data, headers = self.answer(hub, address.path, dict(parse_qsl(address.query)), body)
        except Refusal as refusal:
            status, data, headers = refusal.args[0], {"message": refusal.args[1]}, dict(*refusal.args[2:])
        except Exception as error:
            hub.faults.append(f"{self.command} {self.path}: {error!r:.1000}")
            status, data, headers = 500, {}, {}
        text = (data if isinstance(data, str) else json.dumps(data)).encode()
        headers["ETag"] = f'"{hashlib.sha256(text).hexdigest()}"'
        if self.headers.get("if-none-match") == headers["ETag"]:
            status, text = 304, b""
        hub.requests.append((self.command, address.path, status))
        self.send_response(status)
        for name, value in (headers | {"X-GitHub-Request-Id": "0", "X-OAuth-Scopes": hub.scopes}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def answer(self, hub, path, query, body):
        if path == "/log":  # Logs are on another host, which must not get the token.
            assert "authorization" not in self.headers
            return 200, hub.log, {}
        if hub.refusals:
            raise Refusal(*hub.refusals.pop(0))
        if self.headers.get("authorization") != f"token {TOKEN}" or not path.startswith(
            ("/api/v3", "/api/graphql")
        ):
            raise Refusal(401 if path.startswith("/api/v3") else 404, "Bad credentials")
        if path == "/api/graphql":  # The description does not cover it.
            hub.pulls[int(body["variables"]["id"])]["draft"] = "ToDraft" in body["query"]
            return 200, {"data": {}}, {}
        operation, arguments = operation_for(self.command, path.removeprefix("/api/v3"))
        allowed = {each["name"]: each["schema"] for each in map(resolved, operation["parameters"])}
        for name, value in query.items():
            validate(int(value) if allowed[name].get("type") == "integer" else value, allowed[name])
        if body:
            validate(body, schema := operation["requestBody"]["content"]["application/json"]["schema"])
            assert body.keys() <= schema["properties"].keys()
        status = next(iter(operation["responses"]))
        if status == "302":
            return 302, "", {"Location": hub.url.replace("127.0.0.1", "localhost") + "/log"}
        data, headers = (
            getattr(hub, re.sub(r"\W", "_", operation["operationId"]))(*arguments, **query, **body or {}),
            {},
        )
        if isinstance(data, list):
            page = int(query.get("page", 1))
            following = f'<{hub.url}{path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
            headers, data = (
                {"Link": following} if data[page * PAGE :] else {},
                data[(page - 1) * PAGE : page * PAGE],
            )
        schema = resolved(operation["responses"][status])["content"]["application/json"]["schema"]
        validate(data := filled(schema, data), schema)
        return int(status), data, headers

    do_GET = do_POST = do_PATCH = serve  # noqa: N815

    def log_message(self, *_):
        pass


class GitHub:
    """One repository. Its methods are named after the description's operations."""

    def __init__(self, url, git):
        """`git` runs a command in the bare repository."""
        self.url, self.git, self.scopes, self.log = url, git, "repo", ""
        self.issues, self.pulls, self.comments, self.reviews, self.lines, self.runs = [], {}, [], [], [], []
        self.requests, self.faults, self.refusals = [], [], []

    def by(self, login, items, **fields):
        """Adds something that a person wrote."""
        items.append({"id": len(items) + 1, "user": {"login": login}, "html_url": self.url} | fields)

    def issue(self, title, login="bob", label="night", **more):
        number = len(self.issues) + 1
        place = {"number": number, "html_url": f"{self.url}/alice/tea/issues/{number}"}
        self.by(login, self.issues, title=title, state="open", labels=[{"name": label}], **place, **more)

    def repos_get(self):
        return {"full_name": "alice/tea", "default_branch": "main"}

    def repos_get_collaborator_permission_level(self, user):
        return {"permission": "write" if user == "bob" else "read"}

    def issues_list_labels_for_repo(self, **_):
        return [{"name": "night"}]

    def issues_list_for_repo(self, labels, **_):
        return [each for each in self.issues if {"name": labels} in each["labels"]]

    def issues_get(self, number):
        return self.issues[int(number) - 1]

    def issues_list_dependencies_blocked_by(self, number, **_):
        return [self.issues[at - 1] for at in self.issues_get(number)["blockers"]]

    def issues_list_comments(self, number, **_):
        return [each for each in self.comments if each["on"] == int(number)]

    def issues_create_comment(self, number, body):
        self.by("alice", self.comments, on=int(number), body=body)
        return self.comments[-1]

    def pulls_get(self, number):
        pull = self.pulls[int(number)]
        ends = {end: {"ref": pull[end], "sha": self.git("rev-parse", pull[end])} for end in ("head", "base")}
        counts = {"comments": len(self.issues_list_comments(number)), "review_comments": len(self.lines)}
        return pull | ends | counts

    def pulls_list(self, state, head="", **_):
        chosen = [each for each in self.pulls.values() if state in ("all", each["state"])]
        listed = [self.pulls_get(each["number"]) for each in chosen if head in ("", f"alice:{each['head']}")]
        return [each | {"merged_at": LONG_AGO if each["merged"] else None} for each in listed]

    def pulls_create(self, **asked):
        if self.pulls_list("open", f"alice:{asked['head']}"):
            raise Refusal(422, "A pull request already exists")
        number = 100 + len(self.pulls)
        place = {"number": number, "node_id": str(number), "html_url": f"{self.url}/alice/tea/pull/{number}"}
        self.pulls[number] = asked | place | {"state": "open", "merged": False, "updated_at": LONG_AGO}
        return self.pulls_get(number)

    def pulls_update(self, number, **changes):
        self.pulls[int(number)] |= changes
        return self.pulls_get(number)

    def pulls_list_reviews(self, number, **_):
        return self.reviews

    def pulls_list_review_comments(self, number, **_):
        return self.lines

    def repos_get_combined_status_for_ref(self, commit, **_):
        return {"state": "pending", "statuses": []}

    def checks_list_for_ref(self, commit, **_):
        return {"check_runs": [each for each in self.runs if each["head_sha"] == commit]}


@contextmanager
def serving(bare, git):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hub = hub = GitHub(
            f"http://127.0.0.1:{server.server_port}", lambda *args: git(*args, cwd=bare)
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
