"""A run's change is shown whole, and is taken only as the person saw it."""

import json
import os
import signal

import pytest
from support.project import eventually, task

from recif.web.diffs import PAGE, Diffs
from recif.workspace.repository import Repository

ALONE = "--quality", "standard", "--max-agents", 1


def files(dashboard, span):
    return [file["path"] for file in dashboard.get(f"/diffs/{span['old']}/{span['new']}")["files"]]


def act(dashboard, change, action, **more):
    return dashboard.post(f"/runs/{change['run']}/{action}", seen=change["seen"], **more)


def test_every_kind_of_file_is_listed_and_read_to_its_end(project):
    long = "".join(f"line {number}\n" for number in range(2 * PAGE + 5))
    project.commit({"old.txt": "moved\n" * 9, "gone.txt": "x\n", "run.sh": "true\n", "link": "file\n"})
    old, root = project.git("rev-parse", "HEAD"), project.root
    (root / "old.txt").rename(root / "new [1].txt")
    (root / "gone.txt").unlink()
    (root / "link").unlink()
    (root / "link").symlink_to("run.sh")
    (root / "run.sh").chmod(0o755)
    (root / "image.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    (root / "windows.txt").write_bytes("Marée très basse à côté de l'île\r\n".encode("cp1252"))
    (root / "wide.txt").write_bytes("marée\n".encode("utf-16"))
    url = "postgres://app:" + "s3cr3t-Tide9x@db.internal/app"
    project.commit({"long.txt": long, "odd.py": f"-- a\n{url}\nif a\u202e:\n"})
    diffs, new = Diffs(Repository.find(root)), project.git("rev-parse", "HEAD")

    listed = diffs.listing(old, new)["files"]
    shown = {file["path"]: [] for file in listed}
    for place, number, page in diffs.pages(old, new):
        assert page == diffs.page(old, new, place, number)
        shown[listed[place]["path"]] += [line.sign + line.text for line in page["lines"] if line.sign != "@"]

    marks = {file["path"]: (file["status"], file["old_path"] or file["mode"]) for file in listed}
    assert marks["new [1].txt"] == ("renamed", "old.txt")
    assert (marks["gone.txt"], marks["run.sh"]) == (("deleted", None), ("changed", "now executable"))
    assert shown == {
        "gone.txt": ["-x"],
        "image.png": [],
        "link": ["-file", "+run.sh"],
        "long.txt": [f"+{line}" for line in long.splitlines()],
        "new [1].txt": [],
        "odd.py": ["+-- a", "+postgres://app:[masked]@db.internal/app", "+if a⟨U+202E⟩:"],
        "run.sh": [],
        "wide.txt": ["+marée"],
        "windows.txt": ["+Marée très basse à côté de l'île"],
    }


def test_the_change_is_what_apply_would_bring(project, dashboard):
    project.script('write(goal + ".txt")')
    first = project.run("a", *ALONE).run
    project.run("b", "--from", first, *ALONE)
    change = dashboard.get("/runs/latest/change")
    assert files(dashboard, change) == ["a.txt", "b.txt"]
    assert [row["run"] for row in dashboard.get("/home")["runs"]] == [change["run"]]

    assert act(dashboard, dashboard.get(f"/runs/{first}/change"), "apply").startswith("Applied to main")
    assert "has moved since you saw it" in act(dashboard, change, "apply")
    assert files(dashboard, change := dashboard.get("/runs/latest/change")) == ["b.txt"]
    project.git("switch", "--quiet", "--create", "other")
    assert "has moved since you saw it" in act(dashboard, change, "apply")
    project.git("switch", "--quiet", "main")
    assert act(dashboard, change, "apply", squash=True).startswith("Applied to main")

    assert project.files("main") == {"README.md", "a.txt", "b.txt"}
    assert dashboard.get("/runs/latest/change")["fit"]["applied"]
    assert dashboard.get("/home")["runs"] == []
    for page in ("", "/report"):
        assert "recif apply" not in json.dumps(dashboard.get(f"/runs/latest{page}"))


def test_each_attempt_has_its_own_diff(project, dashboard):
    project.script('remove(f"{attempt - 1}.txt"); write(f"{attempt}.txt", str(attempt))')
    project.run(*project.plan(task("a", checks=["test -f 3.txt"])))

    attempts = dashboard.get("/runs/latest/agent/root/a")["attempts"]

    assert [(each["number"], each["status"], files(dashboard, each)) for each in attempts] == [
        (1, "rejected", ["1.txt"]),
        (2, "rejected", ["2.txt"]),
        (3, "accepted", ["3.txt"]),
    ]


@pytest.mark.slow
def test_a_conflict_is_shown_then_updated_once_then_applied(project, dashboard):
    project.script('step == "resolve" and wait_for("go"); write("README.md", f"{step}\\n")')
    path = f"/runs/{project.run('Reword it', *ALONE).run}/change"
    project.commit({"README.md": "Mine.\n"})
    change = dashboard.get(path)
    assert change["fit"]["conflicts"] == ["README.md"]

    assert "has started to merge main in" in act(dashboard, change, "update")
    assert act(dashboard, change, "update").startswith("Refused")
    assert "is running on this branch" in act(dashboard, dashboard.get(path), "apply")
    project.mark("go")
    dashboard.ended("delivered")

    assert act(dashboard, dashboard.get(path), "apply").startswith("Applied")
    assert project.show("main", "README.md") == "resolve"


@pytest.mark.slow
def test_a_run_starts_once_and_only_on_the_terms_that_were_shown(project, dashboard):
    wanted = {"goal": "Write it", "checks": "test -f root.txt\r\n\r\n", "budget_usd": "3"}

    def preview():
        return json.loads(dashboard.request("/api/start/run/preview", wanted).text)

    assert "were not shown" in dashboard.post("/start/run", **wanted)
    assert "has changed" in dashboard.post(
        "/start/run", **wanted | {"budget_usd": 30}, seen=preview()["seen"]
    )
    shown = preview()
    assert dict(shown["terms"])["Limits"].startswith("$3.00")
    assert not (project.root / ".recif").exists()

    assert "has started" in dashboard.post("/start/run", **wanted, seen=shown["seen"])
    assert "started already" in dashboard.post("/start/run", **wanted, seen=shown["seen"])
    run = dashboard.ended("delivered")
    assert (run["limits"]["budget_usd"], [each["after"] for each in run["checks"]]) == (3, ["passed"])


@pytest.mark.slow
def test_agents_that_outlive_their_coordinator_are_shown_at_work(project, dashboard):
    project.script('spend(0.5); mark("working"); wait_for("go")')
    running = project.start("run", *project.plan(task("a")), "--yes")
    project.wait_for("working")
    os.kill(running.pid, signal.SIGKILL)
    running.wait()

    run = eventually(lambda: (run := dashboard.get("/runs/latest"))["cost"] == "$0.50" and run)

    assert (run["at_work"], run["agents"][1]["status"]) == (["root/a"], "working")
    assert "interrupted" not in json.dumps(dashboard.get("/runs/latest/report"))
    assert dashboard.get("/home")["runs"][0]["unattended"]
