"""A real `recif web`, and a real Chromium to look at it."""

import json
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support.programs import need
from support.project import eventually


class Dashboard:
    def __init__(self, project):
        self.process = project.start("web", "--port", "0")
        said = self.process.stdout.readline()
        assert said, self.process.stderr.read()
        self.link = re.search(r"http\S+", said)[0]
        self.port, self.token = urlsplit(self.link).port, self.link.partition("token=")[2]

    def request(self, path, body=None, **headers):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=90)
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        connection.request(method, path, content, {"Authorization": f"Bearer {self.token}"} | headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def get(self, path):
        response = self.request(f"/api{path}")
        assert response.status == 200, response.text
        return json.loads(response.text)

    def post(self, path, **body):
        said = json.loads(self.request(f"/api{path}", body).text)
        return said.get("message") or f"Refused: {said['error']}"

    def ended(self, status):
        """Waits until the latest run has stopped with that status, and returns it."""
        return eventually(
            lambda: (run := self.get("/runs/latest"))["status"] == status and not run["live"] and run
        )


@pytest.fixture
def dashboard(project):
    return Dashboard(project)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = need("chromium", "install it with your package manager, such as `apt install chromium`")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        home = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
        yield playwright.chromium.launch(executable_path=chromium, env=home)


@pytest.fixture
def tab(browser):
    """Opens pages. Any script error, refusal by the content policy, dialog or request to elsewhere fails."""
    pages, faults = [], []

    def opened(**options):
        pages.append(page := browser.new_page(reduced_motion="reduce", **options))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on(
            "request", lambda sent: re.match(r"http://127|file:|data:", sent.url) or faults.append(sent.url)
        )
        page.set_default_timeout(60_000)
        return page

    yield opened
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture
def page(tab):
    return tab()
