"""Who may talk to the dashboard, and what it answers."""

import json
import re

import psutil
import pytest
from support.journals import crowd
from support.project import eventually, task


def test_only_the_link_opens_it_and_only_from_its_own_page(project, dashboard):
    listening = psutil.Process(dashboard.process.pid).net_connections()
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    folder = crowd(project.root, 1, 2)

    page = dashboard.request(f"/?token={dashboard.token}", Authorization="")
    assert page.status == 200
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert dashboard.request("/api/history", Origin=f"http://127.0.0.1:{dashboard.port}").status == 200
    for path, body in (("/", None), ("/api/history", None), ("/api/runs/latest/cancel", {})):
        assert dashboard.request(path, body, Authorization="").status == 401
        assert dashboard.request(path, body, Authorization="Bearer é").status == 401
        for header in ({"Host": "localhost.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
            assert dashboard.request(path, body, **header).status == 403
    assert dashboard.request("/static/../server.py", Authorization="").status == 404
    assert not folder.cancel.exists()


def test_bad_requests_say_what_is_wrong(project, dashboard):
    def error(path, body=None):
        response = dashboard.request(f"/api/runs{path}", body)
        assert response.status == 400, response.text
        return json.loads(response.text)["error"]

    assert "no run" in error("/latest")
    crowd(project.root, 1, 2)
    assert "No run starts" in error("/..")
    assert "root/task-0" in error("/latest/agents/root/task-9")
    assert "approved" in error("/latest/answer", {"question": "x"})
    assert "no longer open" in error("/latest/answer", {"question": "x", "approved": True})
    assert "budget" in error("/latest/resume", {"budget_usd": -1})
    assert "no longer in the repository" in dashboard.get("/runs/latest/agents/root")["diff"]["problem"]
    taken = project.recif("web", "--port", dashboard.port)
    assert (taken.code, "in use" in taken.err) == (2, True)


@pytest.mark.slow
def test_an_answer_reaches_a_run_that_is_still_working_and_each_diff_is_the_agents_own(project, dashboard):
    project.configure(attempts=1, fallback="escalate")
    project.script('name == "b" and wait_for("go"); name == "a" and attempt == 1 and sys.exit(1)')
    running = project.start(
        "run", *project.plan(task("a"), task("b")), "--oversight", "checkpoints", "--wait", "--json"
    )

    def answer(title, text=""):
        [asked] = eventually(
            lambda: [each for each in dashboard.get("/inbox")["questions"] if title in each["title"]]
        )
        body = {"question": asked["id"], "approved": True, "text": text}
        assert dashboard.request(f"/api/runs/{asked['run']}/answer", body).status == 200

    answer("limits")
    answer("plan")
    answer("try again", "Mind the tide")
    eventually(lambda: project.journal("merged"))
    project.mark("go")
    assert project.finish(running).status == "delivered"
    assert "Mind the tide" in project.sessions(agent="root/a")[-1].feedback
    for path, files in {"root/a": ["a.txt"], "root/b": ["b.txt"], "root": ["a.txt", "b.txt"]}.items():
        patch = dashboard.get(f"/runs/latest/agents/{path}")["diff"]["patch"]
        assert [line[6:] for line in patch.splitlines() if line.startswith("+++")] == files


def test_the_shared_file_leaves_out_the_home_folder_however_it_comes(project, tmp_path, monkeypatch):
    home, shared = tmp_path / "zoé-herself", tmp_path / "shared.html"
    project.run(f"Read \x1b[1m{home}/a, file://{home}/b and\t{home}/c", "--quality", "standard")
    monkeypatch.setenv("HOME", str(home))

    assert project.recif("report", "--html", "--out", shared).code == 0

    assert re.findall(r".{40}herself", shared.read_text()) == []
    assert "file://~/b" in shared.read_text()
