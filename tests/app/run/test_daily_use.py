"""diff, --from, apply, --detach, tell and clean."""

import json
import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from support.project import RECIF, eventually, task

import recif
from recif.app.run.results import ApplyError

ALONE = ("--quality", "standard", "--max-agents", 1)


@pytest.fixture
def delivered(project):
    """A run that added a.txt and b.txt, with a check that poison.txt would break."""
    plan = {"tasks": [task("a"), task("b", needs=["a"])]}
    check = "test -f a.txt && test ! -f poison.txt"
    return recif.run("Add two files", plan=plan, checks=[check], quality="standard", project_dir=project.root)


def state(project):
    return project.git("rev-parse", "HEAD"), project.git("status", "--porcelain"), project.git("diff")


def worktrees():
    return sorted(path for path in Path(os.environ["RECIF_HOME"]).glob("worktrees/*/*") if path.is_dir())


def test_diff_is_a_patch_that_git_can_apply(project, shell):
    project.script(
        r"write('a.txt'); Path('latin.txt').write_bytes(b'\xe9\n'); Path('bin').write_bytes(b'\0')"
    )
    done = project.run("Goal", *ALONE)

    assert "3 files changed" in project.recif("diff", done.run, "--stat").out
    shell(f"{RECIF} diff | git apply --index")
    assert project.git("write-tree") == project.git("rev-parse", f"{done.branch}^{{tree}}")


@pytest.mark.slow
def test_from_goes_on_with_the_branch_checks_and_decisions_even_after_a_squash(project):
    project.script("""
        if step == "plan": say({"tasks": [], "decisions": ["Store it in SQLite"]})
        else: write("store.txt", goal)
    """)
    first = project.run("Add a store", "--check", "test -f store.txt", "--quality", "standard")
    project.recif("apply", "--squash")

    second = project.run("--from", first.run, "Now also cache it", *ALONE)

    session = project.sessions()[-1]
    assert "store.txt" in session.files
    assert all(
        words in session.prompt for words in ("Store it in SQLite", "Add a store", "test -f store.txt")
    )
    assert len(project.git("rev-list", f"{first.branch}..{second.branch}").split()) == 1
    assert project.recif("apply", "--squash").code == 0
    assert (project.root / "store.txt").read_text() == "Now also cache it"


def test_apply_fast_forwards_once_and_leaves_other_changes_alone(project, delivered):
    project.write({"README.md": "Mine"})

    assert "Applied" in project.recif("apply").out
    assert state(project)[:2] == (project.git("rev-parse", delivered.branch), "M README.md")
    assert "already has" in project.recif("apply").out


@pytest.mark.parametrize(("flags", "new_commits"), [([], 3), (["--squash"], 1)])
def test_apply_checks_again_when_the_branch_has_moved(project, delivered, flags, new_commits):
    project.commit({"mine.txt": ""})
    moved = project.git("rev-parse", "HEAD")

    assert "1 check passed again" in project.recif("apply", *flags).out
    assert project.files("main") == {"README.md", "a.txt", "b.txt", "mine.txt"}
    assert project.git("rev-list", "--count", f"{moved}..main") == str(new_commits)


@pytest.mark.parametrize(
    ("how", "files", "words"),
    [
        ("commit", {"poison.txt": ""}, "fails on the merge.*recif update "),
        ("commit", {"a.txt": "Mine"}, "conflicts with your branch in a.txt.*recif update "),
        ("write", {"a.txt": "Mine"}, "uncommitted changes in a.txt.*Commit or stash"),
        ("write", {"a.txt": "Mine", ".git/info/exclude": "a.txt"}, "a.txt.*recif apply"),
    ],
    ids=["failing check", "conflict", "dirty file", "ignored file"],
)
def test_an_apply_that_cannot_be_done_changes_nothing_and_says_what_to_do(
    project, delivered, how, files, words
):
    getattr(project, how)(files)
    before = state(project)

    with pytest.raises(ApplyError, match=f"(?s){words}"):
        recif.apply(project_dir=project.root)

    assert state(project) == before
    assert all((project.root / path).read_text() == text for path, text in files.items())


def test_a_partial_run_is_applied_only_on_request(project):
    project.configure(attempts=1)
    project.run(*project.plan(task("a"), task("b", checks=["false"])))

    refused = project.recif("apply")

    assert (refused.code, "--partial" in refused.err, project.files("main")) == (1, True, {"README.md"})
    assert project.recif("apply", "--partial").code == 0
    assert project.files("main") == {"README.md", "a.txt"}


@pytest.mark.slow
def test_a_detached_run_outlives_its_terminal_and_can_be_told(project):
    project.script('mark(name); name == "a" and wait_for("go")')
    plan = project.plan(task("a"), task("b", needs=["a"]), task("c", needs=["a"]))
    starter = project.start("run", *plan, "--yes", "--json", "--detach")
    started = project.finish(starter)
    project.wait_for("a")
    with suppress(ProcessLookupError):
        os.killpg(starter.pid, signal.SIGHUP)  # What closing its terminal would do.

    assert (started.code, started.status) == (0, "running")
    assert project.recif("tell", started.run, "Use tabs").code == 0
    assert project.recif("tell", "Be brief", "--agent", "c").code == 0
    assert project.recif("tell", "Hello", "--agent", "nobody").code == 2
    eventually(lambda: len(project.journal("told")) == 2)
    project.mark("go")
    summary = Path(started.report).with_name("state.json")

    assert json.loads(eventually(lambda: summary.exists() and summary.read_text()))["status"] == "delivered"
    heard = {
        each.agent: ("Use tabs" in each.prompt, "Be brief" in each.prompt)
        for each in project.sessions(step="work")
    }
    assert heard == {"root/a": (False, False), "root/b": (True, False), "root/c": (True, True)}
    assert "--from" in project.recif("tell", "Too late").err


def cleaned(project, *flags):
    return json.loads(project.recif("clean", "--json", *flags).out)


def test_clean_shows_and_frees_the_disk_and_saves_what_was_edited_by_hand(project, delivered):
    _, work = folders = worktrees()
    (work / "by-hand.txt").write_text("x" * 200_000)

    assert "This would free 0.2 MB" in project.recif("clean", "--dry-run").out
    assert worktrees() == folders
    assert [item["removed"] for item in cleaned(project, "--older-than", 1)] == [True, True, False]

    assert worktrees() == []
    assert len(project.git("worktree", "list").splitlines()) == 1
    assert "by-hand.txt" in project.files(
        project.git("for-each-ref", "--format=%(refname)", "refs/recif/salvaged")
    )
    assert [item["removed"] for item in cleaned(project)] == [True]
    assert "nothing to clean" in project.recif("clean").out
    assert Path(delivered.report).exists()
    assert recif.apply(project_dir=project.root).changed


@pytest.mark.slow
def test_clean_after_a_crash_keeps_the_work_and_the_run_can_go_on(project):
    project.script('write("a.txt"); mark("written"); wait_for("go")')
    running = project.start("run", *project.plan(task("a")), "--yes")
    project.wait_for("written")
    running.kill()
    running.wait()

    assert "an agent is still working in it" in project.recif("clean").out
    project.mark("go")
    eventually(lambda: "its unsaved work is now on refs/recif/" in project.recif("clean").out)

    done = project.resume()
    assert (done.status, len(project.sessions())) == ("delivered", 1)
    assert "a.txt" in project.files(done.branch)
