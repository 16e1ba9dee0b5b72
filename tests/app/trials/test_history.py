"""`recif compare --history` on a real repository, with scripted agents."""

from pathlib import Path

import pytest

AGAINST = ("--against", "solo+model=poor,solo+model=good", "--quality", "standard", "--repeat", 1, "--json")
HEADER = "import unittest, m\nclass M(unittest.TestCase):\n    def test_broken(self): self.fail()\n"
ONE = "    def test_one(self): assert m.ONE == 1\n"
TWO = "    def test_secret(self): assert m.TWO == 2\n"


def commit(project, message, files):
    project.commit(files)
    project.git("commit", "--quiet", "--amend", "--message", message)


@pytest.fixture
def project(project):
    commit(
        project,
        "Start",
        {"m.py": "ONE = 1\n", "test_m.py": HEADER, "Makefile": "test:\n\tpython -m unittest\n"},
    )
    commit(project, "Test ONE", {"m.py": "ONE = 1  # Unchanged\n", "test_m.py": HEADER + ONE})
    files = {"m.py": "ONE = 1\nTWO = 2  # Solution\n", "test_m.py": HEADER + ONE + TWO}
    commit(project, "Add TWO\n\nIt follows ONE.\n\nSigned-off-by: A <a@example.org>", files)
    commit(project, "Describe it", {"README.md": "Later words"})
    project.git("gc", "--quiet")
    return project


@pytest.mark.slow
def test_a_commit_is_redone_from_its_message_and_scored_by_tests_that_no_agent_can_read(project):
    project.script("""
        os.system(f"git cat-file --batch-all-objects --batch >> {DESK}/seen")
        write("m.py", "ONE = 1\\nTWO = " + ("2" if model == "good" else "3"))
    """)
    refs, done = project.git("for-each-ref"), project.recif("compare", "--history", 2, *AGAINST)

    assert [attempt["passed"] for attempt in done.attempts] == [False, True], done
    assert done.attempts[0]["problem"] == "1 hidden test did not pass: test_m.py::M::test_secret"
    assert "Test ONE: left out, no test needs its change" in done.err
    assert "gave 1 task, not 2" in done.err
    prompt = project.sessions()[0].prompt
    assert ("It follows ONE." in prompt, "Signed-off-by" in prompt) == (True, False)
    seen = (project.desk / "seen").read_text(errors="replace") + prompt
    assert "test_one" in seen
    assert [word for word in ("test_secret", "Solution", "Later words", "Describe it") if word in seen] == []
    assert (project.git("for-each-ref"), list(Path.home().glob("recif/worktrees/*"))) == (refs, [])
    assert project.recif("compare", "--history", 2, *AGAINST).attempts == done.attempts
    assert len(project.sessions()) == 2


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ((), "Give either tasks or --history."),
        (("sample", "--history", 1), "Give either tasks or --history."),
        (("--history", 0), "--history cannot be 0."),
    ],
)
def test_the_tasks_come_from_one_place(empty_folder, arguments, said):
    done = empty_folder.recif("compare", *arguments)
    assert (done.code, said in done.err) == (2, True), done


def test_a_history_with_no_task_says_why(project):
    project.configure(checks=["false"])
    done = project.recif("compare", "--history", 1, *AGAINST)
    assert (done.code, project.sessions()) == (2, [])
    assert "3 commits: its tests do not pass here" in done.err
