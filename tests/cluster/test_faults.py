"""Workers and coordinators that die, freeze or are told to stop."""

import os
import signal

import pytest
from support.project import alive, eventually, task

pytestmark = pytest.mark.slow

HELD = 'spend(0.25); write(f"{name}.txt", os.environ["WORKER"]); wait_for(f"go-{os.getpid()}")'


def held_session(project, number):
    """Waits until the coordinator has heard what that many sessions spent, and gives the last."""
    progress = ".recif/runs/*/logs/*/*/progress.json"
    eventually(lambda: sum("0.25" in file.read_text() for file in project.root.glob(progress)) >= number)
    return project.sessions()[number - 1]


def test_the_session_of_a_killed_or_frozen_worker_is_taken_over(project, cluster):
    project.script(HELD)
    cluster.configure(takeover=12)
    cluster.hire("one", "two", "three")
    process = cluster.start(*project.plan(task("a")))

    killed = held_session(project, 1)
    cluster.workers[cluster.worker_of(killed)].kill()
    eventually(lambda: not alive(killed.pid))
    late = held_session(project, 2)
    (frozen := cluster.workers[cluster.worker_of(late)]).send_signal(signal.SIGSTOP)
    project.mark(f"go-{late.pid}")
    last = held_session(project, 3)
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: "its result is ignored" in cluster.log(cluster.worker_of(late)))
    project.mark(f"go-{last.pid}")
    done = project.finish(process)

    assert (done.status, done.cost_usd, project.billed) == ("delivered", 0.75, 0.75)
    assert project.show(done.branch, "a.txt") == cluster.worker_of(last)
    assert (cluster.refs, project.processes()) == (["refs/heads/main"], [])
    for name in map(cluster.worker_of, (killed, late)):
        clone = cluster.folder / name / "clone"
        ref = project.git("for-each-ref", "--format=%(refname)", f"refs/recif-worker/{done.run}", cwd=clone)
        assert project.git("show", f"{ref}:a.txt", cwd=clone) == name


def test_a_restarted_coordinator_re_attaches_and_a_stopped_worker_hands_over(project, cluster):
    project.script(HELD)
    cluster.hire("one", "two")
    process = cluster.start(*project.plan(task("a")))
    first = held_session(project, 1)
    os.killpg(process.pid, signal.SIGKILL)

    process = project.start("resume", "--json")
    eventually(lambda: project.journal("run_resumed"))
    assert alive(first.pid)
    (leaving := cluster.workers[cluster.worker_of(first)]).terminate()
    second = held_session(project, 2)
    os.killpg(process.pid, signal.SIGKILL)
    project.mark(f"go-{second.pid}")
    eventually(lambda: ": done" in cluster.log(cluster.worker_of(second)))
    done = project.resume()

    assert (done.status, done.cost_usd, len(project.sessions())) == ("delivered", 0.5, 2)
    assert "a.txt" in second.files
    assert (leaving.wait(), cluster.refs) == (0, ["refs/heads/main"])


def test_ctrl_c_and_cancel_leave_no_process_on_a_worker(project, cluster):
    project.script(HELD)
    cluster.hire("one")
    check = f"cd {project.desk}; test -f checking || {{ touch checking; sleep 300; }}"
    process = cluster.start(*project.plan(task("a"), task("b")), "--check", check)
    project.wait_for("checking")
    process.send_signal(signal.SIGINT)
    assert (project.finish(process).code, project.processes()) == (130, [])

    (project.desk / "checking").unlink()
    process = project.start("resume")
    project.wait_for("checking")
    process.kill()
    project.recif("cancel")
    eventually(lambda: not project.processes())

    process = project.start("resume")
    session = held_session(project, 1)
    eventually(lambda: len(project.journal("session_started")) == 2)  # The other waits in the queue.
    process.kill()
    assert "is cancelled" in project.recif("cancel").out

    [ended] = project.journal("session_ended")
    assert f"{session.agent.removeprefix('root/')}.txt" in project.files(ended["ref"])
    assert (len(project.sessions()), project.processes(), cluster.refs) == (1, [], ["refs/heads/main"])


def test_losing_the_last_worker_or_the_server_pauses_the_run_with_a_reason(project, own_cluster, own_server):
    project.script(
        'write("a.txt"); mark("begun"); wait_for("frozen"); spend(0.5); mark("spent"); wait_for("no")'
    )
    own_cluster.configure(patience=10)
    own_cluster.hire("one")
    process = own_cluster.start(*project.plan(task("a")))
    project.wait_for("begun")
    own_cluster.workers["one"].send_signal(signal.SIGSTOP)  # So no heartbeat tells of what it now spends.
    project.mark("frozen")
    project.wait_for("spent")
    own_cluster.workers["one"].kill()
    done = project.finish(process)
    assert (done.code, done.cost_usd) == (1, 0.5)
    assert "No worker with the runtime 'scripted' answered" in done.reason

    project.script(HELD)
    own_cluster.hire("two")
    process = project.start("resume", "--json")
    held_session(project, 1)
    own_server.kill()
    done = project.finish(process)
    assert done.code == 1
    assert f"The Temporal server at {own_cluster.address} cannot be used" in done.reason
    assert project.journal("run_ended")[-1]["final"] is False

    (worker := own_cluster.workers["two"]).terminate()
    eventually(lambda: "Stopping" in own_cluster.log("two"))
    worker.terminate()
    eventually(lambda: worker.poll() is not None and not project.processes())


def test_a_remote_that_refuses_a_result_pauses_the_run_and_the_spend_counts(project, cluster):
    project.script(f'spend(0.25); write("a.txt"); os.rename("{cluster.remote}", DESK / "away")')
    cluster.hire("one")
    done = cluster.run(*project.plan(task("a")))
    assert (done.code, done.cost_usd) == (1, 0.25)
    assert "git push failed" in done.reason

    (project.desk / "away").rename(cluster.remote)
    project.script("")
    assert (project.resume().status, cluster.refs) == ("delivered", ["refs/heads/main"])
