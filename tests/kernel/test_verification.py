"""Checks decide, the reviewer may object, and some paths are off limits."""

import pytest
from support.project import alive, task

pytestmark = pytest.mark.in_memory


def test_a_failed_check_goes_back_as_feedback_and_the_attempt_is_kept(project):
    project.script('write("a.txt", "right" if feedback else "wrong")')
    done = project.run(*project.plan(task("a", checks=["cat a.txt; grep -q right a.txt"])))

    assert done.status == "delivered"
    assert "wrong" in project.sessions(attempt=2)[0].feedback
    assert len(project.subjects(done.branch)) == 1
    ref = project.journal("rejected")[0]["ref"]
    assert project.show(ref, "a.txt") == "wrong"
    assert ref in done.report_text


def test_a_claim_of_success_counts_for_nothing(project):
    project.script('if step == "work": write("a.txt"); say("All tests pass!")')
    done = project.run("Goal", "--check", "false")

    assert (done.code, done.status, done.verified_by) == (1, "failed", "nothing")
    assert project.steps == ["root plan"] + ["root work"] * 3  # No reviewer was given the chance to pass it.
    assert project.files(done.branch) == {"README.md"}
    assert "a.txt" in project.files(done.agents[0]["ref"])


def test_an_agent_that_changes_nothing_does_not_deliver(project):
    project.script('if step == "work": say("Done!")')
    done = project.run("Goal", "--check", "true")

    assert done.status == "failed"
    assert "No file was changed" in done.report_text


@pytest.mark.end_to_end
def test_a_check_that_hangs_is_timed_out_with_all_it_started(project):
    project.configure(check_timeout=0.3, attempts=1)
    hang = f"sleep 300 & echo $! > {project.desk}/pid; wait"
    done = project.run(*project.plan(task("a", checks=[hang])))

    assert done.status == "failed"
    assert "timed out" in done.report_text
    assert not alive(int((project.desk / "pid").read_text()))


def test_a_check_runs_once_on_a_tree(project):
    check = f"git rev-parse HEAD^{{tree}} >> {project.desk}/trees"
    project.run(*project.plan(task("a", checks=[check]), task("b", checks=[check]), checks=[check]))

    trees = (project.desk / "trees").read_text().split()
    assert len(trees) == len(set(trees)) >= 3


@pytest.mark.end_to_end
def test_the_reviewer_sees_the_diff_and_checks_but_not_the_claims_and_cannot_write(project):
    project.script("""
        if step == "work": write("a.txt", f"draft {attempt}"); say("Trust my claim")
        if step == "review":
            write("sneaky.txt")
            say({"score": 6, "problems": ["Needs a second draft"]} if attempt == 1 else {"score": 7})
    """)
    done = project.run("Write it", "--check", "echo check-output")

    review = project.sessions(step="review")[0].prompt
    assert all(text in review for text in ("Write it", "+draft 1", "check-output"))
    assert "Trust my claim" not in review
    assert "Needs a second draft" in project.sessions(step="work", attempt=2)[0].feedback
    assert project.files(done.branch) == {"README.md", "a.txt"}
    assert "No test, and no check of yours, fails without it." in done.report_text


@pytest.mark.parametrize(
    "verdict", ["Looks great!", '{"score": 11}', '{"score": NaN}', '{"score": true}', '{"score": 9']
)
def test_an_unreadable_verdict_is_not_a_pass(project, verdict):
    project.script(f'if step == "review": say({verdict!r})')
    done = project.run("Goal")

    assert done.status == "failed"
    assert len(project.sessions(step="review")) == 3


@pytest.mark.parametrize(("quality", "verified_by"), [("review", "review"), ("standard", "nothing")])
def test_the_result_says_what_vouches_for_it(project, quality, verified_by):
    assert project.run("Goal", "--quality", quality).verified_by == verified_by


@pytest.mark.parametrize(
    ("path", "check", "flags"),
    [
        ("check.sh", "sh check.sh", []),
        ("tests/test_x.py", "python -m pytest -q tests/test_x.py::test_x", []),
        (".recif/config.toml", "true", []),
        ("docs/api.md", "true", ["--protect", "docs/**"]),
    ],
)
def test_a_change_to_a_protected_path_is_undone_and_sent_back(project, monkeypatch, path, check, flags):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.commit({"check.sh": "true\n", "tests/test_x.py": "def test_x(): pass\n"})
    project.script(f'write("a.txt"); attempt == 1 and write({path!r}, "# gone")')
    done = project.run(*project.plan(task("a", checks=[check])), *flags)

    assert f"{path}: it is protected" in project.sessions(attempt=2)[0].feedback
    assert project.git("diff", "--name-only", "main", done.branch) == "a.txt"


def test_a_file_that_a_check_only_inspects_may_change(project):
    project.commit({"app.py": "import os\n"})
    project.script('write("app.py", "")')

    assert project.run(*project.plan(task("a", checks=["ruff check app.py"]))).status == "delivered"


def test_only_the_users_own_plan_can_open_a_named_script(project):
    project.commit({"check.sh": "true\n"})
    project.configure(attempts=1, quality="standard")
    owner = task("a", checks=["sh check.sh"], owns=["check.sh"])
    project.script(f'say({{"tasks": [{owner!r}]}}) if step == "plan" else write("check.sh", "true # new")')

    assert project.run("Goal", "--check", "sh check.sh").status == "failed"
    assert project.run(*project.plan(owner)).status == "delivered"


def test_work_outside_what_a_task_or_its_parent_owns_is_refused(project):
    project.script('write("src/a.py"); write("elsewhere.py")')
    done = project.run(*project.plan(task("a", owns=["src/**"], tasks=[task("b")])))

    assert done.statuses["root/a/b"] == "failed"
    assert "elsewhere.py: it is outside what root/a owns" in project.sessions(attempt=2)[0].feedback
    assert project.files(done.branch) == {"README.md"}


def test_a_broken_session_uses_an_attempt_and_its_files_are_not_lost(project):
    project.script('write(f"{attempt}.txt"); attempt == 1 and sys.exit("out of cheese")')
    done = project.run(*project.plan(task("a")))

    assert "out of cheese" in project.sessions(attempt=2)[0].feedback
    assert project.files(done.branch) == {"README.md", "1.txt", "2.txt"}


@pytest.mark.end_to_end
def test_an_agent_that_commits_or_breaks_its_worktree_still_delivers_one_commit(project):
    project.script("""
        write(f"{name}.txt")
        os.system("git add . && git -c user.name=A -c user.email=a@example.org commit -qm mine; rm .git")
    """)
    done = project.run(*project.plan(task("a"), task("b", needs=["a"])))

    assert project.subjects(done.branch) == ["[root/b] Write b.txt", "[root/a] Write a.txt"]


def test_brackets_in_a_path_are_part_of_its_name(project):
    project.script('write("app/[user-id]/page.tsx"); write("lib/x.c")')
    done = project.run(*project.plan(task("a", owns=["app/[user-id]/**", "lib/*.[ch]"])))

    assert (done.status, len(project.sessions())) == ("delivered", 1)


def test_protect_may_be_given_from_a_subfolder(project):
    project.commit({"pkg/conf/a.ini": "a"})
    project.script('write("pkg/conf/a.ini")')

    assert (
        project.run(*project.plan(task("a")), "--protect", "conf/a.ini", cwd=project.root / "pkg").status
        == "failed"
    )


def test_a_reviewer_that_repeats_its_prompt_passes_nothing(project):
    project.script('step == "review" and say(prompt)')
    assert project.run("Goal").status == "failed"


def test_a_check_means_what_it_does_in_bash(project):
    done = project.run("Goal", "--check", "[[ -f root.txt ]] &>/dev/null", "--quality", "standard")
    assert (done.checks[0]["before"], done.checks[0]["after"]) == ("failed", "passed")
