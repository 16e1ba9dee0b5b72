"""Faults that the harness meets only now and then, each at its worst moment."""

import errno
import os

import pytest
from support.project import alive, eventually, task

import recif
from recif.kernel.hooks import Module

pytestmark = pytest.mark.slow
HELD = 'write("a.txt"); mark("held"); wait_for("go")'


def start_held(project):
    project.script(HELD)
    process = project.start("run", *project.plan(task("a")), "--yes", "--json")
    project.wait_for("held")
    return process, next(project.root.glob(".recif/runs/2*"))


def test_a_session_whose_start_was_torn_from_the_journal_keeps_its_work(project):
    process, folder = start_held(project)
    process.kill()
    process.wait()
    text = (folder / "journal.jsonl").read_text()
    (folder / "journal.jsonl").write_text(text[: text.index("session_started")])
    project.mark("go")
    done = project.resume()

    assert (project.files(done.branch), project.steps) == ({"README.md", "a.txt"}, ["root/a work"])


def test_a_lock_that_may_be_the_users_stays_and_costs_no_delivery(project):
    (lock := project.root / ".git/packed-refs.lock").touch()

    assert project.run(*project.plan(task("a"))).status == "delivered"
    assert lock.exists()


def test_a_dead_coordinators_check_is_ended_before_it_is_run_again(project):
    pid = project.desk / "pid"
    check = f"test -f {pid} || {{ echo $$ > {pid}; exec sleep 300; }}"
    project.script(HELD)
    process = project.start("run", *project.plan(task("a")), "--yes", "--check", check)
    orphan = int(eventually(lambda: pid.exists() and pid.read_text()))
    process.kill()
    process.wait()
    assert alive(orphan)
    project.start("resume")
    project.wait_for("held")

    assert not alive(orphan)


def test_a_run_that_can_no_longer_be_steered_stops_and_can_go_on(project):
    process, folder = start_held(project)
    (damaged := folder / "inbox" / "1.json").write_text("{")
    stopped = project.finish(process)
    damaged.unlink()
    project.mark("go")

    assert (stopped.code, "1.json" in stopped.reason) == (1, True)
    assert project.resume().status == "delivered"


def test_a_full_disk_at_the_very_end_leaves_the_run_to_be_resumed(project):
    class Archive(Module):
        full = True

        async def on_run_end(self, run, ended):
            if self.full:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    stopped = recif.run("Goal", project_dir=project.root, modules=[Archive()])
    sessions, Archive.full = project.steps, False
    resumed = recif.resume(project_dir=project.root, modules=[Archive()])

    assert (stopped.status, "No space left" in stopped.reason) == ("failed", True)
    assert (resumed.status, project.steps) == ("delivered", sessions)
