"""A project that does not exist yet, and goals whose result is a document."""

import pytest
from support.terminal import Terminal

NEW_API = """
if step == "plan":
    say({"tasks": [{"name": name, "goal": f"Write the {name}"} for name in ("base", "auth", "routes")]})
elif name == "base":
    write("pyproject.toml", '[project]\\nname = "api"\\nversion = "1"\\ndependencies = ["kelp"]\\n')
    write(".gitignore", ".venv/\\n")
    write("test_base.py", "def test_base(): import kelp")
else:
    assert os.system("python -c 'import kelp'") == 0
    write(f"test_{name}.py", f"def test_{name}(): assert {name != 'auth' or attempt > 1}")
"""


@pytest.mark.slow
def test_a_first_task_lays_the_foundation_that_the_others_use(empty_folder, wheels):
    project = empty_folder
    project.configure(check_retries=0)
    project.script(NEW_API)

    done = project.run("Create a REST API with auth", "--init", "--quality", "standard")

    assert (done.status, done.verified_by) == ("delivered", "checks"), done
    assert [(check["command"], check["origin"]) for check in done.checks] == [
        ("python -m pytest -q", "detected")
    ]
    assert "the first task delivers that foundation" in project.sessions(step="plan")[0].prompt
    first, second = project.sessions(agent="root/auth")
    assert "keep `python -m pytest -q` passing" in first.prompt
    assert "FAILED test_auth.py" in second.feedback
    assert project.recif("apply").code == 0
    assert {"pyproject.toml", ".gitignore", "test_routes.py"} <= {
        file.name for file in project.root.iterdir()
    }


@pytest.mark.parametrize(("key", "code"), [("y", 0), ("n", 2)])
def test_git_init_is_offered_at_a_terminal(empty_folder, key, code):
    with Terminal(
        empty_folder, "run", "Goal", "--yes", "--quality", "standard", "--max-agents", "1"
    ) as terminal:
        terminal.answer("git init", key)

    assert (terminal.code, (empty_folder.root / ".git").exists()) == (code, key == "y")


def test_init_starts_from_the_files_that_are_there(empty_folder):
    project = empty_folder
    project.write({"notes.txt": "Mine"})

    done = project.run("Goal", "--init", "--quality", "standard", "--max-agents", 1)

    assert project.files(done.branch) == {"notes.txt", "root.txt"}
    assert project.recif("apply").code == 0
    assert project.git("status", "--porcelain") == ""
    assert (project.root / "root.txt").exists()


@pytest.mark.slow
def test_a_document_needs_no_repository_and_can_be_revised(empty_folder):
    project = empty_folder
    project.write({"sources/survey.txt": "Reefs are shrinking.\n", "sources/.env": "private"})
    project.script("""
        source = Path(".recif/context/sources/survey.txt").read_text()
        if step == "work" and goal == "Write a brief":
            write("brief.md", source + "".join(f"Point {n}\\n" for n in range(20)))
        elif step == "work":
            write("brief.md", Path("brief.md").read_text() + "In short.\\n")
    """)

    first = project.run("Write a brief", "--context", "sources", "--out", "result", "--max-agents", 1)

    assert (first.status, first.verified_by, first.checks) == ("delivered", "review", [])
    assert "verified by review only" in first.report_text
    assert [file.name for file in (project.root / "result").iterdir()] == ["brief.md"]
    assert not (project.root / ".git").exists()
    assert ".env" not in project.sessions()[0].prompt

    (project.root / "result/brief.md").write_text("Edited by hand")
    project.run("--from", first.run, "Add a summary", "--max-agents", 1)

    assert (project.root / "result/brief.md").read_text().endswith("Point 19\nIn short.\n")
    assert (project.root / "result/brief.md.~1~").read_text() == "Edited by hand"
    assert "Reefs are shrinking.\nPoint 0\n" in project.sessions(step="review")[-1].prompt
    assert "result" in project.recif("apply").err


def test_a_document_in_a_repository_runs_neither_its_set_up_nor_its_tests(project, tmp_path):
    project.commit({"Makefile": "setup:\n\tfalse\ntest:\n\tfalse\n"})

    done = project.run("Describe it", "--out", tmp_path / "out", "--max-agents", 1)

    assert (done.verified_by, done.checks) == ("review", [])
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["root.txt"]
    assert project.git("status", "--porcelain") == ""


def test_a_rejected_document_is_not_handed_over(empty_folder):
    empty_folder.configure(attempts=1)
    empty_folder.script('step == "review" and say({"score": 2, "problems": ["No sources."]})')

    done = empty_folder.run("Write a brief", "--out", "result", "--max-agents", 1)

    assert (done.status, (empty_folder.root / "result").exists()) == ("failed", False)
