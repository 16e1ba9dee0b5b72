"""Limits hold on the real thing: every process that pays, and the time that was really worked."""

import json
import sys
import time

import pytest
from support.project import eventually, task

import recif

pytestmark = pytest.mark.end_to_end
PAYER = """
import json, sys, time
for _ in range(18):
    print(json.dumps({"recif_usage": {"cost_usd": 0.5}}), flush=True)
    open(sys.argv[1], "a").write("0.5\\n")
    time.sleep(0.4)
"""


@pytest.mark.parametrize("wrapper", ["timeout 100", "setsid --wait"])
def test_a_paying_program_in_another_process_group_is_frozen_too(project, wrapper):
    (project.desk / "payer.py").write_text(PAYER)
    paying = f"{wrapper} {sys.executable} {project.desk}/payer.py {project.desk}/billed"
    project.script(f"""
        name == "a" and (wait_for("b"), os.system({paying!r}))
        name == "b" and (mark("b"), wait_for("billed"), time.sleep(3))
    """)

    done = project.run(*project.plan(task("a"), task("b")), "--budget-usd", 1.5)

    assert (done.status, project.billed <= 2) == ("exhausted", True), project.billed


def test_a_session_that_spends_while_it_is_frozen_is_ended(project):
    project.script("""
        name == "a" and (wait_for("b"), spend(0.9), time.sleep(60))
        name == "b" and (mark("b"), wait_for("go"))
    """)
    process = project.start("run", *project.plan(task("a"), task("b")), "--budget-usd", 1, "--yes")

    def is_frozen():
        files = project.root.glob(".recif/runs/*/logs/root.a/*/progress.json")
        return any(json.loads(file.read_text())["short_of"] for file in files)

    eventually(is_frozen)
    with open(f"/proc/{project.sessions(agent='root/a')[0].pid}/fd/1", "w") as its_output:
        its_output.write('{"recif_usage": {"cost_usd": 0.5}}\n')

    [result] = eventually(lambda: list(project.root.glob(".recif/runs/*/logs/root.a/*/result.json")))
    assert "went on spending" in result.read_text()
    project.mark("go")
    assert project.finish(process).code == 4


def test_time_asleep_does_not_count(project, monkeypatch):
    wall_clock, slept = time.time, []
    monkeypatch.setattr(time, "time", lambda: wall_clock() + sum(slept))
    project.script("spend(1); name == 'b' and not marked('go') and (spend(5), time.sleep(60))")

    def sleep_once(event):
        if event.type == "merged" and not slept:
            slept.append(3 * 3600)

    plan, options = {"tasks": [task("a"), task("b", needs=["a"])]}, {"project_dir": project.root}
    recif.run("Goal", plan=plan, quality="standard", budget_usd=4, on_event=sleep_once, **options)
    project.mark("go")
    done = recif.resume(budget_usd=50, **options)

    assert (done.status, bool(slept), done.seconds < 3600) == ("delivered", True, True)


@pytest.mark.parametrize("agent", ["finishes alone", "dies too"])
def test_time_before_a_crash_counts(project, agent):
    project.script('marked("go") or (time.sleep(3), mark("held"), wait_for("go"), time.sleep(2))')
    process = project.start("run", *project.plan(task("a")), "--yes")
    project.wait_for("held")
    process.kill()
    process.wait()
    if agent == "dies too":
        project.close()
    project.mark("go")
    if agent == "finishes alone":
        eventually(lambda: list(project.root.glob(".recif/runs/*/logs/*/*/result.json")))

    recif.resume(project_dir=project.root)

    [started, *_], [ended, *_] = project.journal("session_started"), project.journal("session_ended")
    assert ended["clock"] - started["clock"] >= (5 if agent == "finishes alone" else 1.5)


def test_a_huge_plan_is_refused_by_its_size(project):
    (plan := project.desk / "plan.json").write_text('{"tasks": [' + '{"name": "a", "goal": "b"},' * 1_500_000)

    with pytest.raises(recif.InputError, match="too large"):
        recif.run("Goal", plan=plan, project_dir=project.root)
