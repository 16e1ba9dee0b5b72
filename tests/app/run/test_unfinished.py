"""Work that was not accepted can be seen, gone on from, and taken over."""

import json
from pathlib import Path

import pytest
from support.project import eventually, task

import recif

ALONE = ("--quality", "standard", "--max-agents", 1)
HALF_DONE = "write('half.txt'); mark(name); wait_for('never')"


def take(project, *args):
    taken = project.recif("takeover", *args, "--json")
    assert taken.code == 0, taken
    return Path(taken.path)


@pytest.mark.in_memory
def test_from_a_failed_run_starts_from_its_last_attempt_and_judges_all_of_it(project):
    project.script("""
        if step == "work": write("first.txt", f"try {attempt}")
        else: say({"score": 2, "problems": ["It rounds down"]})
    """)
    failed = project.run("Add totals", "--max-agents", 1)
    assert not project.recif("diff").out
    assert "+try" in project.recif("diff", "--wip").out
    project.script("")

    second = project.run("--from", failed.run, "Finish it")

    work, review = project.sessions()[-2:]
    assert "first.txt" in work.files
    assert "It rounds down" in work.feedback
    assert "first.txt" in review.prompt
    assert "root.txt" in review.prompt
    assert {"first.txt", "root.txt"} <= project.files(second.branch)


@pytest.mark.in_memory
def test_from_a_partial_run_has_the_accepted_work_and_each_failed_attempt(project):
    failing = [task(name, checks=["test -f last.txt"]) for name in "bc"]
    partial = project.run(*project.plan(task("a"), *failing))
    assert "c.txt" not in (own := project.recif("diff", "--agent", "root/b").out)
    assert "b.txt" in own
    project.script("write('last.txt')")

    second = project.run("--from", partial.run, "Finish it", "--quality", "standard")

    assert {"a.txt", "b.txt", "c.txt", "last.txt"} <= project.files(second.branch)
    assert "root/b" in project.sessions()[-1].feedback


@pytest.mark.slow
@pytest.mark.end_to_end
def test_one_agent_is_taken_over_while_the_others_go_on(project):
    project.configure(setup="echo ready > deps.lock")
    project.commit({".gitignore": "deps.lock"})
    project.script(f"if name == 'a': {HALF_DONE}\nelse: mark(name); wait_for('go')")
    plan = project.plan(task("a", checks=["test -f whole.txt"]), task("b"), task("c", needs=["a"]))
    running = project.start("run", *plan, "--yes", "--json")
    project.wait_for("a", "b")
    assert "half.txt" in project.recif("diff", "--wip").out
    assert "root/a, root/b" in project.recif("takeover").err.replace(" and ", ", ")

    folder = take(project, "root/a")

    assert (folder / "half.txt").exists()
    assert (folder / "deps.lock").exists()
    project.mark("go")
    waiting = project.finish(running)
    assert waiting.code == 3
    assert waiting.statuses["root/b"] == "delivered"
    project.recif("clean")
    assert take(project) == folder
    (folder / "whole.txt").write_text("By hand")
    done = project.resume()
    assert done.code == 0
    assert {"half.txt", "whole.txt", "b.txt", "c.txt"} <= project.files(done.branch)
    assert len(project.sessions(agent="root/a")) == 1


@pytest.mark.slow
def test_resume_hands_back_to_a_run_that_is_still_going(project):
    project.script(f"if name == 'a': {HALF_DONE}\nelif name == 'c': mark('go')\nelse: wait_for('go')")
    running = project.start("run", *project.plan(task("a"), task("b"), task("c", needs=["a"])), "--yes")
    project.wait_for("a")
    (take(project, "a") / "mine.txt").write_text("By hand")

    done = project.resume()

    assert done.code == project.finish(running).code == 0
    assert "mine.txt" in project.files(done.branch)


def test_what_the_person_leaves_answers_the_question_and_is_checked(project):
    project.script("""
        write("draft.txt")
        if feedback: write("needed.txt")
        else: say("## Messages\\n- blocker: Which database?")
    """)
    project.recif("run", "Goal", "--check", "test -f needed.txt", "--oversight", "checkpoints", *ALONE)
    while "Which database?" not in str(project.resume().questions):
        assert project.recif("approve").code == 0
    (Path(recif.takeover(project_dir=project.root).path) / "mine.txt").write_text("By hand")

    done = project.resume()

    assert (done.code, done.questions) == (0, [])
    assert "test -f needed.txt" in project.sessions()[-1].feedback
    assert {"draft.txt", "mine.txt", "needed.txt"} <= project.files(done.branch)


def test_a_failed_run_is_finished_by_hand_on_its_own_branch(project):
    failed = project.run("Goal", "--check", "test -f needed.txt", *ALONE)
    sessions = project.steps
    folder = take(project, failed.run)
    assert (folder / "root.txt").exists()
    (folder / "needed.txt").write_text("By hand")
    project.git("add", "--all", cwd=folder)
    project.git("commit", "--quiet", "--message", "Mine", cwd=folder)

    done = project.resume(failed.run)

    assert (done.code, done.branch, project.steps) == (0, failed.branch, sessions)
    assert project.recif("apply", failed.run).code == 0
    assert (project.root / "needed.txt").exists()
    assert (project.root / "root.txt").exists()
    assert "is delivered" in project.recif("takeover").err


@pytest.mark.slow
def test_an_agent_whose_coordinator_died_is_stopped_and_taken_over(project):
    project.script(HALF_DONE)
    running = project.start("run", "Goal", *ALONE, "--yes")
    project.wait_for("root")
    running.kill()
    running.wait()

    folder = take(project)

    eventually(lambda: not project.processes())
    assert (folder / "half.txt").exists()
    (folder / "half.txt").write_text("Whole")
    done = project.resume()
    assert project.show(done.branch, "half.txt") == "Whole"
    assert project.steps == ["root work"]
    assert json.loads(project.recif("monitor", "latest", "--json").out)["status"] == "delivered"
