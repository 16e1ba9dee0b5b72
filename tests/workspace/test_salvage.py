"""Nothing that is in a worktree is lost, and what cannot be found is never taken for unchanged."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.project import eventually, task

import recif
from recif.workspace.pool import Pool
from recif.workspace.repository import Repository

GIT = "git -c user.name=A -c user.email=a@example.org"
EDITS = {
    "edited": "echo Precious > README.md",
    "new": "echo Precious > new.txt",
    "ignored": "echo Precious > notes.log",
    "staged": "echo Precious > new.txt && git add new.txt",
    "only staged": "echo Precious > new.txt && git add new.txt && rm new.txt",
    "committed": f"echo Precious > new.txt && git add new.txt && {GIT} commit -qm Mine",
    "left behind": f"echo Precious > new.txt && git add . && {GIT} commit -qm Mine && git checkout -q HEAD^",
    "stashed": f"echo Precious > README.md && {GIT} stash -q",
    "no repository": "echo Precious > new.txt && rm -rf .git",
    "no records": "echo Precious > new.txt && rm -rf .git $PWD.*",
}


def is_saved(project, said):
    """Whether the ref that was named holds the edit, in its tree or in one of its parents'."""
    ref = re.search(r"refs/recif/salvaged/\w+", said)[0]
    project.git("gc", "--quiet", "--prune=now")
    return bool(project.git("grep", "Precious", *project.git("rev-list", ref).split()))


@pytest.fixture
def idle(project):
    """Makes an idle worktree without a run."""
    project.commit({".gitignore": "*.log\n"})

    def make(purpose="work"):
        with Pool(Repository.find(project.root)).lease(purpose) as lease, lease.worktree.scratch():
            lease.worktree.reset(project.git("rev-parse", "HEAD"))
        eventually(lambda: (project.mark("now"), later(project, lease.worktree.path))[1])
        return lease.worktree.path

    return make


def later(project, worktree):
    """Whether the file system's coarse clock has moved on since the worktree was last used."""
    return (project.desk / "now").stat().st_ctime_ns > worktree.with_suffix(".saved").stat().st_ctime_ns


@pytest.mark.parametrize("edit", EDITS)
def test_clean_saves_a_persons_edit_in_any_state(project, idle, edit):
    subprocess.run(EDITS[edit], shell=True, cwd=(folder := idle()), check=True)

    [item] = recif.clean(project_dir=project.root)

    assert (item.removed, folder.exists(), is_saved(project, item.note)) == (True, False, True)


@pytest.mark.parametrize(("purpose", "edit"), [("work", "edited"), ("check", "committed")])
def test_the_next_run_saves_it_first_and_says_so(project, run, idle, purpose, edit):
    subprocess.run(EDITS[edit], shell=True, cwd=idle(purpose), check=True)

    done = run()

    assert is_saved(project, done.warnings[0])
    assert project.git("diff", "--name-only", "main", done.branch) == "a.txt"


def test_what_cannot_be_saved_is_left_alone(project, run, idle):
    project.git("init", "--quiet", str(nested := idle() / "experiment"))

    assert "was left alone" in run().warnings[0]
    assert [item.removed for item in recif.clean(project_dir=project.root)] == [True, False, True, True]
    assert nested.exists()


def test_what_agents_and_checks_leave_is_not_taken_for_a_persons(project, run, pooled):
    done = run(task("a", checks=["touch litter; echo x >> README.md; test -f a.txt"]), task("b", needs=["a"]))
    project.git("status", cwd=pooled())

    assert done.warnings == []
    assert [item.note for item in recif.clean(project_dir=project.root)] == ["", "", ""]


def crash_in_session(project):
    """The coordinator is killed while the agent works. The task's check is green without the work."""
    project.script('write("a.txt"); mark("held"); wait_for("go")')
    process = project.start("run", *project.plan(task("a", checks=["true"])), "--yes")
    project.wait_for("held")
    process.kill()
    process.wait()


def finish_session(project):
    project.mark("go")
    eventually(lambda: list(project.root.glob(".recif/runs/*/logs/*/*/result.json")))


@pytest.mark.parametrize("when", ["while the agent works", "afterwards"])
def test_a_project_can_be_moved_between_a_crash_and_its_resume(project, when):
    crash_in_session(project)
    if when == "afterwards":
        finish_session(project)
    project.root = project.root.rename(project.root.with_name("renamed"))
    finish_session(project)

    done = recif.resume(project_dir=project.root)
    recif.clean(project_dir=project.root)

    assert (done.status, project.show(done.branch, "a.txt")) == ("delivered", "done")
    assert len(project.sessions()) == 1
    assert not list(Path(os.environ["RECIF_HOME"]).glob("worktrees/*/*/README.md"))


def test_a_session_whose_worktree_is_gone_is_said_to_be_lost_and_done_again(project):
    crash_in_session(project)
    finish_session(project)
    shutil.rmtree(os.environ["RECIF_HOME"])

    done = recif.resume(project_dir=project.root)

    assert (done.status, project.show(done.branch, "a.txt")) == ("delivered", "done")
    assert len(project.sessions()) == 2
    assert "was deleted before its session work-1 was saved" in " ".join(done.warnings)


def test_worktrees_that_are_deleted_under_a_live_run_cost_no_attempt(project, run):
    home = os.environ["RECIF_HOME"]
    project.configure(attempts=1, check_retries=0)
    project.script(f"write('a.txt'); marked('1') or (mark('1'), os.system('rm -rf {home}'))")

    done = run(task("a", checks=[f"mkdir {project.desk}/2 && rm -rf {home}; test -f a.txt"]))

    assert (done.status, project.show(done.branch, "a.txt")) == ("delivered", "done")
    assert len(project.sessions()) == 2


def test_a_session_that_changed_nothing_is_not_done_again_after_clean(project):
    project.script('say("All is there."); mark("held"); wait_for("go")')
    process = project.start("run", *project.plan(task("a", checks=["true"])), "--yes")
    project.wait_for("held")
    process.kill()
    process.wait()
    finish_session(project)
    eventually(lambda: all(item.removed for item in recif.clean(project_dir=project.root)[:-1]))

    assert (recif.resume(project_dir=project.root).status, len(project.sessions())) == ("delivered", 1)


def as_released(project, folder):
    """Turns a pooled worktree into what 0.1 made: a linked one, under the state folder. Gives its path."""
    old = Path.home() / ".local/state/recif/worktrees" / folder.parent.name / folder.name
    project.git("worktree", "add", "--quiet", "--detach", str(old))
    shutil.copytree(folder, old, ignore=shutil.ignore_patterns(".git"), dirs_exist_ok=True)
    state = {"git_folder": str(project.root / ".git/worktrees" / old.name), "setup": "", "kept": []}
    old.with_suffix(".json").write_text(json.dumps(state))
    if (claim := folder.with_suffix(".claim")).exists():
        shutil.copy(claim, old.parent)
    shutil.rmtree(folder.parent)
    return old


def test_a_session_in_a_worktree_of_the_last_release_is_adopted_and_its_folder_freed(project, monkeypatch):
    monkeypatch.delenv("RECIF_HOME")
    crash_in_session(project)
    finish_session(project)
    old = as_released(project, Path(project.sessions()[0].cwd))

    done = recif.resume(project_dir=project.root)
    recif.clean(project_dir=project.root)

    assert ("a.txt" in project.files(done.branch), len(project.sessions())) == (True, 1)
    assert (old.exists(), len(project.git("worktree", "list").splitlines())) == (False, 1)


@pytest.mark.parametrize("edit", ["only staged", "committed", "unregistered"])
def test_an_edit_in_a_worktree_of_the_last_release_is_saved(project, idle, monkeypatch, edit):
    monkeypatch.delenv("RECIF_HOME")
    old = as_released(project, idle())
    unregister = f"{EDITS['new']} && rm -r {project.root}/.git/worktrees"
    subprocess.run(EDITS.get(edit, unregister), shell=True, cwd=old, check=True)

    [item] = recif.clean(project_dir=project.root)

    assert (old.exists(), is_saved(project, item.note)) == (False, True)


def test_a_review_whose_worktree_was_deleted_does_not_count(project):
    home = os.environ["RECIF_HOME"]
    project.script(f"step == 'review' and not marked('1') and (mark('1'), os.system('rm -rf {home}'))")

    assert recif.run("Goal", max_agents=1, project_dir=project.root).status == "delivered"
    assert project.steps == ["root work", "root review", "root review"]
