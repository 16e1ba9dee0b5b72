"""Kills, Ctrl-C, cancel, and runs side by side."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from support.project import alive, eventually, task

HELD = 'spend(0.25); write(f"{name}.txt"); mark(name); wait_for("go")'


def start_held(project, script=HELD):
    project.script(script)
    process = project.start("run", *project.plan(task("a"), task("b", needs=["a"])), "--yes", "--json")
    project.wait_for("a")
    return process


@pytest.mark.parametrize("finishes_alone", [True, False])
def test_resume_adopts_the_session_of_a_killed_coordinator(project, finishes_alone):
    os.killpg(start_held(project).pid, signal.SIGKILL)
    if finishes_alone:
        project.mark("go")
        eventually(lambda: list(project.root.glob(".recif/runs/*/logs/*/*/result.json")))
    resumed = project.start("resume", "--json")
    eventually(lambda: project.journal("run_resumed"))
    project.mark("go")
    done = project.finish(resumed)

    assert (done.status, done.cost_usd) == ("delivered", 0.5)
    assert project.steps == ["root/a work", "root/b work"]


def test_when_the_supervisor_dies_too_the_work_and_the_cost_are_kept(project):
    coordinator = start_held(project)
    agent = psutil.Process(project.sessions()[0].pid)
    eventually(
        lambda: any(
            "0.25" in file.read_text() for file in project.root.glob(".recif/runs/*/logs/*/*/progress.json")
        )
    )
    coordinator.kill()
    agent.parent().kill()
    project.script("spend(0.25)")
    done = project.resume()

    assert (done.status, done.cost_usd) == ("delivered", 0.75)
    assert "a.txt" in project.sessions(agent="root/a")[1].files
    assert not alive(agent.pid)


@pytest.mark.slow
def test_a_kill_after_every_few_records_repeats_no_session(project):
    project.script("""
        spend(0.01)
        if step == "plan" and name == "root":
            sub = [{"name": n, "goal": n, "checks": [f"test -f {n}.txt"]} for n in "xy"]
            lone = {"name": "b", "goal": "b", "checks": ["test -f b.txt"]}
            say({"tasks": [{"name": "a", "goal": "a", "tasks": sub}, lone]})
        if name == "b" and (step, attempt) == ("work", 1):
            write("wrong.txt")
    """)

    def steps():  # Not records: a session that never got going is started again, which is no progress.
        return len({record["key"] for record in project.journal()})

    process, kills = project.start("run", "Goal", "--yes"), 0
    eventually(lambda: list(project.root.glob(".recif/runs/*/journal.jsonl")))
    while not project.journal("run_ended"):
        target = steps() + 3
        eventually(lambda: steps() >= target or process.poll() is not None)  # noqa: B023
        process.kill()
        process.wait()
        process, kills = project.start("resume"), kills + 1
    process.wait()
    done = project.resume()

    sessions = [(session.agent, session.step, session.attempt) for session in project.sessions()]
    assert (done.status, done.cost_usd) == ("delivered", project.billed)
    assert len(sessions) == len(set(sessions)) == 10
    assert kills >= 5
    assert len(project.subjects(done.branch)) == 4


def test_a_torn_record_and_stale_locks_need_no_hand(project):
    start_held(project).kill()
    journal = next(project.root.glob(".recif/runs/*/journal.jsonl"))
    with journal.open("a") as file:
        file.write('{"v": 1, "type": "sess')
    for index in Path(os.environ["RECIF_HOME"]).glob("worktrees/*/*.index"):
        index.with_suffix(".index.lock").touch()
        index.with_suffix(".index.draft.lock").touch()
    (project.root / f".git/refs/heads/recif/{journal.parent.name}.lock").touch()
    project.mark("go")

    assert project.resume().status == "delivered"


@pytest.mark.parametrize("how", ["ctrl-c", "cancel", "cancel after a crash"])
def test_stopping_ends_every_process_of_the_run_and_no_other(project, how):
    escape = 'os.system(f"env -i setsid sleep 300 >/dev/null 2>&1 & echo $! > {DESK}/pid"); '
    with subprocess.Popen(["sleep", "300"]) as bystander:
        process = start_held(project, escape + HELD)
        if how == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        elif how == "cancel after a crash":
            process.kill()
        if how != "ctrl-c":
            assert "is cancelled" in project.recif("cancel").out
        done, survived = project.finish(process), bystander.poll() is None
        bystander.kill()

    assert survived
    assert done.code == {"ctrl-c": 130, "cancel": 1}.get(how, -signal.SIGKILL)
    assert not alive(int((project.desk / "pid").read_text()))
    assert project.processes() == []
    assert "a.txt" in project.files(project.journal("session_ended")[0]["ref"])
    project.script("")
    resumed = project.resume()
    assert (resumed.status, resumed.cost_usd) == ("delivered", 0.25)


def test_ctrl_c_stops_a_check(project):
    process = project.start(
        "run", "Goal", "--yes", "--json", "--check", f"touch {project.desk}/checking; sleep 300"
    )
    project.wait_for("checking")
    process.send_signal(signal.SIGINT)
    done = project.finish(process)

    assert (done.code, done.status, project.processes()) == (130, "interrupted", [])


def test_a_live_run_cannot_be_resumed_and_does_not_disturb_another(project):
    first = start_held(project, 'mark(name); name == "a" and wait_for("go")')
    refused = project.resume()
    second = project.run(*project.plan(task("other")))
    project.mark("go")
    first = project.finish(first)

    assert (refused.code, "already running" in refused.err) == (2, True)
    assert project.files(first.branch) == {"README.md", "a.txt", "b.txt"}
    assert project.files(second.branch) == {"README.md", "other.txt"}


def test_resuming_a_finished_run_only_repeats_its_result(project):
    done = project.run("Goal")

    assert project.resume(done.run[:-1]).out == done.out
    assert len(project.sessions()) == 3


@pytest.mark.parametrize(
    ("damage", "message"), [(('"v": 2', '"v": 99'), "format 99"), (("{", "{{"), "line 1")]
)
def test_a_journal_that_cannot_be_read_is_named_and_left_alone(project, damage, message):
    project.run("Goal")
    journal = next(project.root.glob(".recif/runs/*/journal.jsonl"))
    journal.write_text(text := journal.read_text().replace(*damage, 1))
    done = project.resume()

    assert (done.code, message in done.err, journal.read_text()) == (2, True, text)
