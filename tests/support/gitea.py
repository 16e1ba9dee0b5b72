"""A real Gitea on loopback, behind a relay that counts requests and can act just before or after a write."""

import base64
import http.client
import os
import pwd
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

PROGRAM = Path(sys.prefix, "forges", "gitea", "bin", "gitea")
PASSWORD = "dummy-pass-123"
USERS = ("alice", "bob", "stranger")
"""The owner, who is no administrator of the site, a writer, and one with no rights."""
SETTINGS = """RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
LOCAL_ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = {folder}/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$50
[api]
MAX_RESPONSE_ITEMS = 2
[log]
LEVEL = Error
[cron.update_checker]
ENABLED = false
"""


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        gitea, body = self.server.gitea, self.rfile.read(int(self.headers.get("content-length") or 0))
        # Asking what a token may do edits something that does not exist.
        writes = self.command != "GET" and not self.path.endswith(("upload-pack", "/0")) and len(body) > 4
        gitea.requests.append(f"{self.command} {self.path}")
        if writes and gitea.on_write("before", self.path):
            return
        behind = http.client.HTTPConnection("127.0.0.1", gitea.port)
        behind.request(self.command, self.path, body, dict(self.headers))
        data = (reply := behind.getresponse()).read()
        behind.close()
        if writes and gitea.on_write("after", self.path):
            return
        with suppress(ConnectionError):
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = relay  # noqa: N815


class Gitea:
    def __init__(self, port, url):
        self.port, self.url, self.tokens, self.requests = port, url, {}, []
        self.on_write = lambda moment, path: False
        """If it returns True, the relay drops the request or its reply."""

    def call(self, user, method, path, **body):
        """Acts as a person, who does not go through the relay."""
        address = f"http://127.0.0.1:{self.port}/api/v1{path}"
        reply = httpx2.request(method, address, json=body or None, auth=(user, PASSWORD), timeout=60)
        assert reply.is_success, f"{reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def token(self, user, *scopes):
        return self.call(user, "POST", f"/users/{user}/tokens", name=os.urandom(4).hex(), scopes=scopes)[
            "sha1"
        ]

    def git_header(self, user):
        return "Authorization: Basic " + base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()


@contextmanager
def serving(program):
    """Gitea does not run as root, so root starts it as `nobody`, from a copy that this user can reach."""
    account = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        relay.gitea = gitea = Gitea(port, f"http://127.0.0.1:{relay.server_port}")
        settings = Path(folder, "app.ini")
        settings.write_text(SETTINGS.format(user=account.pw_name, folder=folder, port=port, url=gitea.url))
        command = [shutil.copy(program, folder), "--config", settings]
        env = {"HOME": folder, "USER": account.pw_name, "GITEA_WORK_DIR": folder, "PATH": os.defpath}
        env["PATH"] += f":{Path(shutil.which('git')).resolve().parent}"
        how = {"env": env, "cwd": folder}
        if not os.getuid():
            how |= {"user": account.pw_uid, "group": account.pw_gid}
            for path in (folder, settings):
                os.chown(path, account.pw_uid, account.pw_gid)
        subprocess.run([*command, "migrate"], check=True, **how)
        first = [
            "--username",
            "admin0",
            "--password",
            PASSWORD,
            "--email",
            "admin0@example.invalid",
            "--admin",
        ]
        subprocess.run(
            [*command, "admin", "user", "create", *first, "--must-change-password=false"], check=True, **how
        )
        process = subprocess.Popen([*command, "web"], **how)
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            for user in USERS:
                who = {"username": user, "email": f"{user}@example.invalid", "password": PASSWORD}
                gitea.call("admin0", "POST", "/admin/users", **who, must_change_password=False)
                gitea.tokens[user] = gitea.token(user, "write:repository", "write:issue")
            yield gitea
        finally:
            relay.shutdown()
            process.kill()
            process.wait()


class Hosted:
    """A repository of Alice's, with a project as its clone, and what people do there."""

    def __init__(self, gitea, project):
        self.gitea, self.project, name = gitea, project, os.urandom(4).hex()
        self.name, self.url = f"alice/{name}", f"{gitea.url}/alice/{name}.git"
        gitea.call("admin0", "POST", "/admin/users/alice/repos", name=name, default_branch="main")
        self.call("PUT", "/collaborators/bob", permission="write")
        self.label = self.call("POST", "/labels", name="night", color="#000000")["id"]
        project.git("remote", "add", "origin", self.url)
        project.git("config", "--global", "http.extraHeader", gitea.git_header("alice"))
        project.git("push", "--quiet", "origin", "main")
        while self.call("GET", "")["empty"]:
            time.sleep(0.1)

    def call(self, method, path, user="alice", **body):
        return self.gitea.call(user, method, f"/repos/{self.name}{path}", **body)

    def issue(self, title, body="", user="alice"):
        number = self.call("POST", "/issues", user, title=title, body=body)["number"]
        self.call("POST", f"/issues/{number}/labels", labels=[self.label])
        return number

    def tip(self, branch):
        return self.project.git("ls-remote", "origin", f"refs/heads/{branch}")[:40]

    def push(self, branch, files):
        """Has a person commit to a branch, from a clone of their own."""
        clone, git = self.project.desk / os.urandom(4).hex(), self.project.git
        git("clone", "--quiet", "--branch", branch, self.url, str(clone))
        for name, text in files.items():
            (clone / name).write_text(text)
        git("add", "--all", cwd=clone)
        git("commit", "--quiet", "--message", "By hand", cwd=clone)
        git("push", "--quiet", cwd=clone)
        return git("rev-parse", "HEAD", cwd=clone)

    def replies(self, number):
        said = self.call("GET", f"/issues/{number}/comments")
        return [each["body"] for each in said if each["body"].startswith("<!-- recif:")]

    def merge(self, number):
        """Gitea refuses while it is still working out whether it can."""
        for _ in range(300):
            with suppress(AssertionError):
                return self.call("POST", f"/pulls/{number}/merge", Do="merge")
            time.sleep(0.2)
        raise AssertionError("It never could be merged.")
