"""`monitor`, `logs` and `report`, through the real command."""

import json
import os
import re
import subprocess

import pytest
from rich.cells import cell_len
from support.agents import EVERY_AGENT, scripted
from support.journals import Story, crowd
from support.project import RECIF, eventually, task
from support.terminal import Terminal

from recif.core.events import Asked
from recif.runtimes.folder import Progress, SessionFolder

WAITS = 'spend(0.25, 700); say("first words"); wait_for("go"); say("last words"); write("a.txt")'
HOSTILE = "\x1b[2J\x1b]0;title\x07[red]loud[/red]\u202e"


def monitored(project):
    return project.recif("monitor", "--json")


def start_waiting(project):
    project.script(WAITS)
    running = project.start("run", *project.plan(task("a", checks=["test -f a.txt"])), "--yes", "--json")
    eventually(lambda: any("700" in file.read_text() for file in project.root.rglob("progress.json")))
    return running


@pytest.mark.slow
def test_a_live_run_is_followed_to_its_end(project):
    running = start_waiting(project)
    live = monitored(project)
    assert (live.status, live.live, live.cost_usd, live.tokens) == ("running", True, 0.25, 700)
    assert live.statuses == {"root": "leading", "root/a": "working"}

    logs = project.start("logs", "latest", "a", "--follow")
    assert "first words\n" in iter(logs.stdout.readline, "")
    with Terminal(project, "monitor") as terminal:
        terminal.expect(r"a +worker +working +\$0.25")
        terminal.expect(r"\$0.25 of \$20.00")
        project.mark("go")
        terminal.expect(r"delivered +\$0.25 +checks 1/1")
    assert (terminal.code, logs.stdout.read(), logs.wait()) == (0, "last words\n", 0)

    result, seen = json.loads(project.finish(running).out), json.loads(monitored(project).out)
    for agent, watched in zip(result.pop("agents"), seen["agents"], strict=True):
        assert agent.items() <= watched.items()
    assert result.items() <= seen.items()
    saved = json.loads(next(project.root.glob(".recif/runs/*/metrics.json")).read_text())
    assert (saved["version"], saved["status"], saved["cost_usd"]) == (1, "delivered", 0.25)

    project.recif("clean")
    assert "first words\nlast words" in project.recif("logs").out
    assert "Delivered, verified by checks" in project.recif("report").out


def test_a_dead_coordinator_shows_as_interrupted(project):
    running = start_waiting(project)
    running.kill()
    running.wait()
    seen = monitored(project)
    assert (seen.statuses["root/a"], seen.resumable, seen.cost_usd) == ("interrupted", True, 0.25)
    assert f"recif resume {seen.run}" in project.recif("monitor").out
    assert project.recif("monitor", "history", "--json").runs[0]["status"] == "interrupted"


def test_what_a_session_is_doing_is_shown_only_while_the_run_is_live(project):
    story = Story(project.root, 1)
    story.session(0, 1)
    started = story.events[-2]
    del story.events[-1]
    folder = story.save()
    session = SessionFolder(folder.session("root", started.session))
    session.path.mkdir(parents=True)
    session.save(Progress(action="Bash pytest -q"))
    lock = folder.lock()
    assert re.search("working +Bash pytest -q", project.recif("monitor").out)
    assert monitored(project).agents[0]["action"] == "Bash pytest -q"
    assert project.recif("monitor", "history", "--json").runs[0]["seconds"] > 0
    os.close(lock)
    assert monitored(project).agents[0]["action"] == ""


def test_a_waiting_approval_is_shown(project):
    project.recif("run", "Goal")
    shown = project.recif("monitor").out
    assert re.findall(r".*Start within these limits\?", shown) == [
        "Waiting  root: Start within these limits?"
    ]


def test_a_small_terminal_keeps_a_live_runs_question_in_view(project):
    story = Story(project.root, 1, goal="A goal that goes on and on. " * 9)
    story.split(0, {f"task-{number}": "worker" for number in range(30)})
    story.add(1, Asked, "root/task-29", question="delivery", title="Accept it?", text="")
    folder = story.save()
    lock = folder.lock()
    with Terminal(project, "monitor", env={"COLUMNS": "44", "LINES": "20"}) as terminal:
        terminal.expect(rf"(?s)task-29 +worker +waiting.*Accept it.*TEXT.*resume {folder.run}")
        os.close(lock)


def test_an_unknown_cost_gives_way_to_tokens(project):
    story = Story(project.root, 1)
    story.session(0, 5, usd=None, fresh=2_000_000)
    story.end(5)
    assert "━━━━━───── 2,000,000 of 4,000,000 tokens · cost unknown" in project.recif("monitor").out


def test_a_last_attempt_that_failed_is_not_a_retry(project):
    story = Story(project.root, 1)
    for at in (0, 10):
        story.session(at, at + 1)
        story.reject(at + 2)
    story.end(20, "failed")
    assert "1 retry" in project.recif("monitor").out
    assert monitored(project).agents[0]["retries"] == 1


def test_a_command_to_paste_is_not_broken_into_lines(project):
    story = Story(project.root, 1)
    story.session(0, 1)
    run = story.end(2, "failed").run
    with Terminal(project, "monitor", env={"COLUMNS": "44"}) as terminal:
        terminal.expect("Failed")
    assert f'recif run --from {run} "what remains, and how to go about it"' in terminal.output


def test_a_record_that_a_loss_of_power_left_a_hole_in_never_counted(project):
    journal = crowd(project.root, 1, 2).journal
    *whole, last = journal.read_bytes().splitlines(keepends=True)
    journal.write_bytes(b"".join([*whole, b"\0" * 20, last[20:]]))
    assert monitored(project).status == "interrupted"


@pytest.mark.parametrize("view", ["latest", "history", "metrics"])
def test_a_narrow_terminal_without_colour_and_with_hostile_text(project, view):
    story = Story(project.root, 1, team=HOSTILE, goal=f"{HOSTILE} 珊瑚礁 " * 9)
    story.split(0, {"a-task-with-a-name-that-goes-on-and-on-for-ever": HOSTILE})
    story.session(0, 5, model=HOSTILE)
    story.end(9)
    with Terminal(project, "monitor", view, env={"COLUMNS": "44", "NO_COLOR": "1"}) as terminal:
        terminal.expect("(?i)delivered")
    assert max(map(cell_len, terminal.output.splitlines())) <= 44
    assert set(re.findall(rb"\x1b(?:\[[\d;]*)?.", terminal.raw)) <= {b"\x1b[0m", b"\x1b[1m", b"\x1b[2m"}
    assert not re.search("[\x07\u202e]", terminal.output)
    assert view != "latest" or "[red]loud[/red]" in terminal.output
    assert view != "metrics" or all(word in terminal.output for word in ("Review misses", "too few runs"))


def test_history_names_a_damaged_run_and_lists_the_rest(project):
    runs = [crowd(project.root, number, 2) for number in range(3)]
    runs[1].journal.write_text("nonsense\n")
    done = project.recif("monitor", "history")
    assert re.findall(r"(?m)^\d\S+", done.out) == [runs[2].run, runs[0].run]
    assert (done.code, runs[1].run in done.err) == (0, True)
    assert project.recif("monitor", "metrics", "--json").overall["delivered"] == 2


def test_mistakes_name_their_fix(project):
    assert "recif run" in project.recif("monitor").err
    run = crowd(project.root, 1, 2).run
    assert (done := project.recif("logs", run, "task-9")).code == 2
    assert "root/task-0" in done.err
    assert run in project.recif("monitor", "nonsense").err


def test_the_shell_completes_runs_and_agents(project, monkeypatch):
    def offered(line):
        monkeypatch.setenv("_RECIF_COMPLETE", "complete_bash")
        monkeypatch.setenv("COMP_WORDS", line)
        monkeypatch.setenv("COMP_CWORD", str(line.count(" ")))
        return subprocess.run([RECIF], cwd=project.root, capture_output=True, text=True).stdout.split()

    run = crowd(project.root, 1, 2).run
    assert offered("recif monitor ") == ["latest", "history", "metrics", run]
    assert offered("recif logs 2026") == [run]
    assert offered(f"recif logs {run} root/") == ["root/task-0"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", EVERY_AGENT)
def test_each_real_agents_transcript_is_readable(project, monkeypatch, kind):
    with scripted(kind, monkeypatch) as agent:
        project.configure(runtime=agent.kind, runtimes={agent.kind: agent.settings})
        agent.play(agent.shell("echo high-tide | tee a.txt"), agent.say("All \x1b[31mdone"))
        assert project.run(*project.plan(task("a"))).status == "delivered"
    entries = [(each["kind"], each["text"]) for each in json.loads(project.recif("logs", "--json").out)]
    assert entries[0][0] == "prompt"
    assert "Write a.txt" in entries[0][1]
    assert [kind for kind, text in entries if "echo high-tide" in text] == ["tool"]
    assert entries[-1] == ("text", "All done")
    assert not any(text.startswith("{") for _, text in entries)
