"""The terminal, the report, the Python API and the demo."""

import asyncio
import re
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from support.project import Done, task
from support.terminal import Terminal

import recif

CHECKOUT = Path(__file__).parents[3]


def test_the_report_has_the_outcome_the_change_the_checks_the_costs_and_the_next_step(project):
    project.script("spend(0.25)")
    done = project.run(*project.plan(task("a"), checks=["test -f a.txt", "true"]))

    for line in (
        "**Delivered, verified by checks.**",
        "| `test -f a.txt` | you | failed | passed |",
        "| `true` | you | passed | passed |",
        "| root/a | delivered | 1 |  | 10 | $0.25 |",
        " a.txt | 1 +",
        f"recif apply {done.run}",
    ):
        assert line in done.report_text


def test_what_an_agent_says_stays_text(project):
    project.script(r"""
        write("a.txt"), say("\x1b]0;owned\x07 <img src=x> [a](b) \x1b[2J")
        attempt == 1 and sys.exit("\x1b[31m```\n# Title")
    """)
    done = project.recif("run", *project.plan(task("a")), "--yes")
    report = next(project.root.glob(".recif/runs/*/final.md")).read_text()

    assert "\x1b" not in done.out + report + project.git("log", "--all")
    assert r"\<img src=x> \[a\](b)" in report
    assert "````text" in report


def test_secrets_are_masked_on_disk_and_a_resumed_run_still_has_them(project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", token := secrets.token_hex(12))
    project.script('assert "DEPLOY_TOKEN" not in os.environ; spend(1); write(f"{name}.txt"); say(goal)')
    tasks = (
        task("a", checks=[f"test $DEPLOY_TOKEN = {token}"]),
        task("b", needs=["a"], goal=f"Deploy with {token}", checks=[f"echo $DEPLOY_TOKEN | grep {token}"]),
    )
    project.run(*project.plan(*tasks), "--budget-usd", 1)

    assert project.resume("--budget-usd", 9).status == "delivered"
    assert token in project.sessions()[-1].goal
    written = [file.read_text() for file in project.root.glob(".recif/**/*") if file.is_file()]
    assert token not in "".join(written) + project.git("log", "--all", "--patch")


def test_an_agent_cannot_start_a_run(project):
    project.script("""
        status = os.system("env -u RECIF_SESSION recif run More --yes")
        write("code", str(os.waitstatus_to_exitcode(status)))
    """)
    done = project.run(*project.plan(task("a")))

    assert (project.show(done.branch, "code"), len(project.sessions())) == ("2", 1)


def test_a_terminal_gets_a_live_tree(project):
    project.script('name == "b" and wait_for("go")')
    with Terminal(project, "run", *project.plan(task("a"), task("b")), "--yes") as terminal:
        terminal.expect(r"├─ ✓ a +delivered.*\s+└─ . b +working")
        project.mark("go")
        terminal.expect("Delivered")
    assert terminal.code == 0


def test_the_python_api_runs_with_a_module_of_the_callers(project):
    class NoEmptyFiles(recif.Module):
        async def judge(self, agent, work):
            return agent.verdict("size", work.commit, agent.attempt > 1, "Say more.")

    events = []
    result = recif.run(
        "Goal",
        checks=["test -f root.txt"],
        project_dir=project.root,
        modules=[NoEmptyFiles()],
        on_event=events.append,
    )

    assert (result.status, result.exit_code, result.checks[0].after) == ("delivered", 0, "passed")
    assert project.sessions(step="work", attempt=2)[0].feedback == "Say more."
    assert [events[0].type, events[-1].type] == ["run_started", "run_ended"]
    assert recif.apply(project_dir=project.root).changed
    with pytest.raises(recif.InputError, match="budget_usd"):
        recif.run("Goal", budget=3, project_dir=project.root)


def test_cancelling_the_task_stops_the_run_and_it_can_be_resumed(project):
    project.script('mark(name); marked("go") or wait_for("never")')

    async def interrupted():
        running = asyncio.create_task(
            recif.arun(plan={"tasks": [task("a")]}, quality="standard", project_dir=project.root)
        )
        await asyncio.to_thread(project.wait_for, "a")
        running.cancel()
        await running

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(interrupted())
    assert project.processes() == []
    project.mark("go")
    assert recif.resume(project_dir=project.root).status == "delivered"


@pytest.mark.slow
def test_the_demo_works_from_a_wheel_built_from_the_source_distribution(tmp_path):
    uv = [Path(sys.executable).with_name("uv"), "--quiet"]
    subprocess.run([*uv, "build", "--out-dir", tmp_path, CHECKOUT], check=True)
    subprocess.run(
        [
            *uv,
            "pip",
            "install",
            "-p",
            sys.executable,
            "--no-deps",
            "--target",
            tmp_path / "site",
            *tmp_path.glob("*.whl"),
        ],
        check=True,
    )
    ran = subprocess.run(
        ["env", f"PYTHONPATH={tmp_path}/site", "recif", "demo", "--dir", "sample"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    done = Done(ran.returncode, ran.stdout, ran.stderr)

    assert done.code == 0
    assert str(tmp_path / "site") in (tmp_path / "sample/.recif/config.toml").read_text()
    assert re.search(
        "scripted.*splits into.*sent back.*review: 9.*Delivered, verified by checks", done.out, re.DOTALL
    )
    assert ("no one checked" in done.out, "at a glance" in done.out) == (False, True)
    shown = re.search(r"(?s)\$ make demo\n(.*?)```", (CHECKOUT / "README.md").read_text())[1]
    assert re.search(
        ".*".join(map(re.escape, shown.replace("...\n", "...").split("..."))), done.out, re.DOTALL
    )
    report = next(tmp_path.glob("sample/.recif/runs/*/final.md")).read_text()
    assert re.search("Proven: .*test_below_datum.*Read this first.*Days and seconds", report, re.DOTALL)


def test_a_run_does_not_go_on_without_the_modules_that_it_was_given(project):
    class Veto(recif.Module):
        async def judge(self, agent, work):
            return agent.verdict("veto", work.commit, False, "No.")

    here = {"project_dir": project.root}
    with pytest.raises(recif.InputError, match="detached"):
        recif.run("Goal", modules=[Veto()], detach=True, **here)
    assert recif.run("Goal", modules=[Veto()], oversight="checkpoints", **here).status == "waiting"
    project.recif("approve")

    refused = project.recif("resume")

    assert (refused.code, "Veto" in refused.err, project.steps) == (2, True, [])
    assert recif.resume(modules=[Veto()], **here).status == "failed"


def test_the_blocking_api_works_where_an_event_loop_is_running(project):
    async def cell():
        result = await recif.arun("Goal", project_dir=project.root)
        return recif.apply(result.run, project_dir=project.root)

    assert asyncio.run(cell()).changed


def test_a_run_resumes_when_a_secret_was_masked_in_its_configuration(project, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", token := secrets.token_hex(12))
    (program := project.desk / token).write_text("#!/bin/sh\ntouch done.txt\n")
    program.chmod(0o755)
    project.configure(runtime="mine", runtimes={"mine": {"kind": "command", "command": [str(program)]}})
    project.recif("run", *project.plan())
    project.recif("approve")

    assert project.resume().status == "delivered"
