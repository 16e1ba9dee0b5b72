"""The `notify` command."""

import json

import pytest
from support.project import eventually, task


@pytest.fixture
def notices(project):
    """Gives the documents that the command has read so far."""
    (log := project.desk / "notices").touch()
    project.configure(notify=f"cat >> {log}")
    return lambda: [json.loads(line) for line in log.read_text().split("\n")[:-1]]


def test_the_end_is_told_once_and_what_it_says_stays_text(project):
    goal, log = "Write $(touch broken) `touch broken`'; touch broken; '", project.desk / "log"
    facts = '"$RECIF_NOTIFY_EVENT" "$RECIF_NOTIFY_STATUS" "$RECIF_NOTIFY_GOAL"'
    project.configure(notify=f"test -s \"$RECIF_NOTIFY_REPORT\" && printf '%s\\n' {facts} >> {log}")
    done = project.run(goal)
    (project.root / ".recif/runs" / done.run / "state.json").unlink()
    project.resume()

    assert log.read_text().splitlines() == ["end", "delivered", goal]
    assert not (project.root / "broken").exists()


@pytest.mark.slow
def test_a_question_is_told_while_others_work_and_not_again_when_the_run_waits(project, notices):
    project.script("""
        if step == "answer":
            say({"action": "escalate", "text": "Only a person knows."})
        elif name == "asker" and not feedback:
            say("## Messages\\n- blocker: Which port?")
        elif name == "busy":
            wait_for("go")
    """)
    process = project.start("run", *project.plan(task("asker"), task("busy")), "--yes", "--json")
    (first,) = eventually(notices)
    project.mark("go")
    waiting = project.finish(process)
    project.resume()

    assert (first["event"], first["agent"], first["status"]) == ("question", "root/asker", "running")
    assert "Which port?" in first["result"]["questions"][0]["text"]
    assert (waiting.status, len(notices())) == ("waiting", 1)
    project.recif("answer", "8080")
    project.resume()
    assert [(each["event"], each["status"]) for each in notices()[1:]] == [("end", "delivered")]


def test_a_failing_command_is_a_warning_and_no_more(project):
    project.configure(notify="echo no route to the pager >&2; exit 7")
    done = project.run(*project.plan(task("a")))

    assert (done.code, done.status) == (0, "delivered")
    assert "the notify command failed. It exited with code 7.\nno route to the pager" in done.err


def test_a_secret_in_the_command_reaches_it_and_not_the_journal(project, monkeypatch):
    secret, log = "c2VjcmV0-" * 4, project.desk / "log"
    monkeypatch.setenv("PAGER_TOKEN", secret)
    project.configure(notify=f"printf {secret} > {log}")
    project.run(*project.plan(task("a")))

    assert log.read_text() == secret
    assert secret not in json.dumps(project.journal())


@pytest.mark.end_to_end
def test_resume_tells_an_end_that_a_crash_held_back(project, notices):
    crash_once = f"mkdir {project.desk}/crashed 2>/dev/null && kill -9 $PPID"
    project.configure(notify=f"{crash_once} || cat >> {project.desk}/notices")
    assert (project.run(*project.plan(task("a"))).code, notices()) == (-9, [])

    for _ in range(2):
        assert project.resume().status == "delivered"
    assert [each["event"] for each in notices()] == ["end"]
