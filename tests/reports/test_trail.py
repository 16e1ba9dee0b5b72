"""The audit branch: what each commit says, and that a crash changes none."""

import re

import pytest
from support.project import task

pytestmark = pytest.mark.in_memory


def test_a_stop_shows_on_every_agent_with_its_reason_and_any_crash_gives_the_same_commits(project):
    project.script("spend(0.6)")
    lead = task("lead", tasks=[task("a"), task("b", needs=["a"]), task("c", needs=["b"])])
    stopped = project.run(*project.plan(lead), "--budget-usd", 1)
    audit = f"recif-audit/{stopped.run}"

    assert "root/lead (worker): exhausted" in project.show(audit, "ORG.md")
    assert stopped.reason in project.git("log", "-1", audit)

    project.resume("--budget-usd", 5)
    tip = project.git("rev-parse", audit)
    for missing in (2, 3):
        project.git("update-ref", f"refs/heads/{audit}", f"{tip}~{missing}")  # As a crash would leave it.
        (project.root / f".recif/runs/{stopped.run}/state.json").unlink()
        project.resume()
        assert project.git("rev-parse", audit) == tip


def commits(project, run):
    """Gives each commit's whole message by its agent and session."""
    messages = project.git("log", "--reverse", "--format=%B%x00", f"recif-audit/{run}").split("\0")[:-1]
    return {re.match(r"\S+ [\w.-]+", text.strip())[0]: text.strip() for text in messages}


@pytest.mark.parametrize("quality", ["review", "debate"])
def test_a_review_is_headed_by_the_score_that_counted(project, quality):
    project.configure(rubric=["Sourced"], quality=quality)
    project.script("""
        if step == "work": write("a.txt" if attempt == 1 else "b.txt")
        if step == "review":
            mark = 8 if "b.txt" in files else 2
            say({"score": 7, "problems": [], "rubric": [{"criterion": "Sourced", "score": mark}]})
    """)

    subjects = [text.splitlines()[0] for text in commits(project, project.run("Goal").run).values()]

    first_round = subjects[2 : next(at for at, text in enumerate(subjects) if "work-2" in text)]
    assert all(": score 2" in subject for subject in first_round)
    assert first_round[-1].endswith("score 2 (sent back)")


def test_each_decision_is_in_the_commit_of_the_session_that_it_came_of(project):
    project.script("""
        tasks = [{"name": each, "goal": "Go", "checks": [f"test -f {each}.txt"]} for each in "ab"]
        if step == "plan": say({"decisions": ["Use tabs"], "tasks": tasks})
        if (name, step, attempt) == ("a", "work", 1): write("wrong.txt"), say("All tests pass")
    """)

    done = project.run("Goal")

    log = commits(project, done.run)
    for decision, session in {
        "decided: Use tabs": "[root] plan-1",
        "[root/a] sent back": "[root/a] work-1",
        "[root/b] review: 9 out of 10": "[root/b] review-1",
        "[root/b] delivered": "[root/b] review-1",
        "[root] delivered": "[root] review-1",
    }.items():
        assert [name for name, text in log.items() if decision in text] == [session]
    assert log["[root/a] work-1"].startswith("[root/a] work-1: All tests pass (sent back)")
    assert len(log) == len(project.sessions()) + 1
    first = project.git("rev-list", "--max-parents=0", f"recif-audit/{done.run}")
    assert "Use tabs" in project.show(first, "DECISIONS.md")


@pytest.mark.end_to_end
def test_the_report_of_a_document_gives_a_command_that_shows_its_trail(empty_folder):
    done = empty_folder.run("Write a note", "--out", "my notes")

    command = re.search("audit trail: `(.*)`", done.report_text)[1]
    assert "[root] work-1" in empty_folder.shell(command).out
