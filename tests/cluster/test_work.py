"""Whole runs on two workers."""

import json
import os

import pytest
from support.project import eventually, task

pytestmark = pytest.mark.slow


def test_two_workers_share_a_run_and_leave_the_remote_as_it_was(project, cluster):
    project.commit({"unpushed.txt": "Only the coordinator has this.\n"})
    project.script('spend(0.25); mark(name); wait_for("a", "b"); write(f"{name}.txt"); say(f"I am {name}.")')
    cluster.hire("one")
    cluster.hire("two", clone=False)
    check = f"echo $WORKER >> {project.desk}/checkers; test -f a.txt -a -f b.txt"
    done = cluster.run(*project.plan(task("a"), task("b")), "--check", check)

    assert (done.status, done.verified_by, done.cost_usd) == ("delivered", "checks", 0.5)
    assert project.files(done.branch) == {"README.md", "unpushed.txt", "a.txt", "b.txt"}
    assert {cluster.worker_of(session) for session in project.sessions()} == {"one", "two"}
    assert set((project.desk / "checkers").read_text().split("\n")[:-1]) <= {"one", "two"}
    logs = project.root / ".recif" / "runs" / done.run / "logs"
    assert "Write a.txt" in (logs / "root.a" / "work-1" / "prompt.md").read_text()
    assert "I am a." in (logs / "root.a" / "work-1" / "stdout.log").read_text()
    assert cluster.refs == ["refs/heads/main"]
    assert project.processes() == []


def test_large_texts_and_material_travel_but_secrets_stay_on_the_worker(project, cluster):
    goal, material, secret = "é" * 1_100_000, os.urandom(2_200_000), "only-on-the-worker-4711"
    (project.desk / "goal.txt").write_text(goal)
    (project.desk / "data.bin").write_bytes(material)
    project.commit({".gitignore": ".env\n"})
    project.write({".env": "DB_PASSWORD=only-on-the-coordinator\n"})
    project.script("""
        if step == "work":
            assert Path(".recif/context/data.bin").read_bytes() == (DESK / "data.bin").read_bytes()
            (DESK / "env").write_text(Path(".env").read_text())
            write("out.txt")
            say(("x" * 999 + "\\n") * 2200 + Path(".env").read_text())
    """)
    cluster.configure(copy=[".env"], runtime="")
    cluster.hire("one")
    (cluster.folder / "one" / "clone" / ".env").write_text(f"DB_PASSWORD={secret}\n")
    flags = "--goal-file", project.desk / "goal.txt", "--context", project.desk / "data.bin"
    done = cluster.run(*flags, "--quality", "standard", "--max-depth", 1, "--check", "cut -d= -f2 .env")

    assert done.status == "delivered"
    assert project.sessions(step="work")[0].goal == goal
    assert len(project.journal("session_ended")[-1]["result"]["reply"]) > 2_200_000
    assert secret in (project.desk / "env").read_text()
    kept = [file for file in (project.root / ".recif").rglob("*") if file.is_file()]
    assert [file for file in kept if secret.encode() in file.read_bytes()] == []


def test_sessions_go_only_to_a_worker_with_their_runtime(project, cluster):
    project.script('step == "work" and (write("a.txt"), say("All done here."))')
    cluster.configure(profiles={"review": {"runtime": "critic"}})
    cluster.hire("builder", jobs=2)
    cluster.hire("judge", runtime="critic", jobs=2)
    done = cluster.run("Goal", "--max-depth", 1)

    assert (done.status, done.verified_by) == ("delivered", "review")
    assert [(each.step, cluster.worker_of(each)) for each in project.sessions()] == [
        ("work", "builder"),
        ("review", "judge"),
    ]
    assert "All done here." in project.recif("logs").out


def test_spend_is_live_topped_up_and_stopped_at_the_budget(project, cluster):
    project.script("""
        write("a.txt"); spend(0.7); wait_for("seen")
        spend(0.4); wait_for("never")
    """)
    cluster.hire("one")
    process = cluster.start(*project.plan(task("a")), "--budget-usd", 1)

    def topped_up():
        """Its first allowance is half of the budget."""
        files = project.root.glob(".recif/runs/*/logs/root.a/work-1/progress.json")
        return any(
            (each["usage"]["cost_usd"], each["short_of"]) == (0.7, None)
            for each in (json.loads(file.read_text()) for file in files)
        )

    eventually(topped_up)
    project.mark("seen")
    done = project.finish(process)

    assert (done.code, done.status, done.cost_usd) == (4, "exhausted", 1.1)
    assert len(project.sessions()) == 1
    project.script("")
    assert project.resume("--budget-usd", 5).status == "delivered"
    assert "a.txt" in project.sessions()[1].files
