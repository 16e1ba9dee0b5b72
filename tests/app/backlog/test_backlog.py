"""Many tickets, one budget."""

import json
import signal
from pathlib import Path

import pytest
from support.project import alive, eventually

import recif

WRITES = """
word = goal.split()[0].lower()
if step == "work":
    spend(1)
    write(f"{word}.txt")
"""
FLAGS = ("--quality", "standard", "--check", "test ! -e bad.txt")


def backlog(project, text=None, *flags, start=False):
    if text:
        (project.desk / "todo.md").write_text(text)
    words = "backlog", project.desk / "todo.md", *FLAGS, "--json", *flags
    return project.start(*words) if start else project.recif(*map(str, words))


def statuses(done):
    return [item["status"] for item in done.items]


def worked(project):
    return [session.goal.split()[0] for session in project.sessions(step="work")]


def test_each_ticket_gets_a_branch_and_one_failure_spoils_no_other(project):
    project.script(WRITES)
    project.configure(notify=f'echo "$RECIF_NOTIFY_BACKLOG $RECIF_NOTIFY_STATUS" >> {project.desk}/told')
    text = "- [ ] Top (depends on: Low)\n- [ ] Bad\n- [x] Old\n- [ ] Low\n- [ ] After (depends on Bad)\n"
    done = backlog(project, text, "--yes", "--branch", "night")
    assert (done.code, done.status) == (1, "partial")
    assert statuses(done) == ["delivered", "failed", "delivered", "blocked"]
    top, _, low, after = done.items
    assert (top["branch"], after["run"]) == ("night-1", None)
    assert project.files(low["branch"]) - project.files("main") == {"low.txt"}
    assert project.files(top["branch"]) - project.files("main") == {"low.txt", "top.txt"}
    assert done.cost_usd == project.billed
    assert (project.desk / "told").read_text() == f"{done.backlog} partial\n"
    summary = project.recif("monitor").out
    assert summary.index("Bad") < summary.index("After") < summary.index("Top")
    assert "Bad" in Path(done.report).read_text()

    sessions = len(project.sessions())
    assert (backlog(project, None, "--yes").backlog, len(project.sessions())) == (done.backlog, sessions)
    project.script(WRITES.replace(".txt", ".md"))
    again = backlog(project, text.replace("Bad\n", "Bad\n  Try Markdown.\n"), "--yes")
    assert (again.code, again.items[0]["run"]) == (0, top["run"])
    assert worked(project)[-2:] == ["Bad", "After"]
    assert (again.backlog != done.backlog, again.cost_usd) == (True, 2)


def test_a_ticket_repaired_by_hand_unblocks_those_that_need_it(project):
    project.script(WRITES)
    project.configure(attempts=1)
    failed = backlog(project, "- [ ] Bad\n- [ ] After (depends on Bad)\n", "--yes").items[0]["run"]
    project.script(f'remove("bad.txt")\n{WRITES}')
    repair = project.run("Good", "--from", failed, *FLAGS)
    done = backlog(project, None, "--yes")
    assert (done.code, done.items[0]["run"]) == (0, repair.run)
    assert project.files(done.items[1]["branch"]) == {"README.md", "good.txt", "after.txt"}


def test_the_baseline_is_taken_once_and_jobs_is_for_all(project):
    project.script(f"""
if step == "work":
    mark(f"in-{{id}}")
    assert len(list(DESK.glob("in-*"))) <= 2
    time.sleep(0.2)
    (DESK / f"in-{{id}}").unlink()
{WRITES}""")
    check = f"ls [a-d].txt || echo >> {project.desk}/baselines"
    done = backlog(project, "- [ ] A\n- [ ] B\n- [ ] C\n- [ ] D\n", "--yes", "--jobs", 2, "--check", check)
    assert (done.code, len(worked(project))) == (0, 4)
    assert (project.desk / "baselines").read_text() == "\n"


def test_tickets_that_conflict_are_resolved_by_the_one_stacked_on_both(project):
    project.script("""
if step in ("work", "resolve"):
    write("same.txt", goal.split()[0].lower())
""")
    done = backlog(project, "- [ ] One\n- [ ] Two\n- [ ] Both\n  Depends on: One, Two\n", "--yes")
    one, two, both = (item["branch"] for item in done.items)
    assert (done.code, project.show(both, "same.txt")) == (0, "both")
    assert set(project.git("branch", "--merged", both, "--format=%(refname:short)").split()) >= {one, two}


@pytest.mark.end_to_end
def test_no_ticket_starves_the_rest_and_a_larger_budget_goes_on(project):
    project.script(f"""
while step == "work" and goal == "Greedy" and not marked("enough"):
    spend(0.25)
    time.sleep(0.15)
{WRITES}""")
    done = backlog(project, "- [ ] Greedy\n- [ ] A\n- [ ] B\n", "--yes", "--jobs", 1, "--budget-usd", 6)
    assert (done.code, statuses(done)) == (4, ["exhausted", "delivered", "delivered"])
    assert 6 <= done.cost_usd == project.billed <= 7
    assert done.next == f"recif resume {done.backlog} --budget-usd 12"
    project.mark("enough")
    assert (project.resume().code, project.resume("--budget-usd", "12").code) == (4, 0)
    assert worked(project).count("A") == 1


def test_it_asks_once(project):
    project.script(WRITES)
    waiting = backlog(project, "- [ ] A\n- [ ] B\n")
    assert (waiting.code, statuses(waiting), project.sessions()) == (3, ["pending", "pending"], [])
    assert f"recif resume {waiting.backlog}" in project.recif("approve").out
    assert (project.resume().code, len(worked(project))) == (0, 2)


def test_a_ticket_that_waits_for_a_person_holds_up_no_other(project):
    project.script(WRITES)
    backlog(project, "- [ ] A\n- [ ] B\n", "--oversight", "supervised", "--jobs", 1)
    project.recif("approve")
    waiting = project.resume()
    assert (waiting.code, statuses(waiting)) == (3, ["waiting", "waiting"])
    assert "Several tickets" in project.recif("approve").err
    project.recif("approve", waiting.items[0]["run"])
    project.recif("approve")
    assert (project.resume().code, sorted(worked(project))) == (0, ["A", "B"])


@pytest.mark.end_to_end
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_crash_repeats_nothing(project, ending):
    project.script(f'if goal == "B" and step == "work":\n    mark("began")\n    wait_for("go")\n{WRITES}')
    process = backlog(project, "- [ ] A\n- [ ] B\n- [ ] C\n", "--yes", "--jobs", 1, start=True)
    project.wait_for("began")
    assert backlog(project).code == 2
    process.send_signal(ending)
    assert project.finish(process).code == (130 if ending == signal.SIGINT else -9)
    assert project.recif("monitor", "--json").status == "interrupted"
    project.mark("go")
    done = backlog(project, None, "--yes")
    assert (done.code, done.cost_usd, project.billed) == (0, 3, 3)
    assert len(list(project.root.glob(".recif/runs/*/journal.jsonl"))) == 3


@pytest.mark.end_to_end
def test_detached_then_cancelled_then_resumed(project):
    project.script(f'if step == "work":\n    mark("began")\n    wait_for("go")\n{WRITES}')
    begun = backlog(project, "- [ ] A\n- [ ] B\n", "--yes", "--detach", "--jobs", 1)
    assert (begun.code, begun.status) == (0, "running")
    project.wait_for("began")
    assert "cancelled" in project.recif("cancel").out
    eventually(lambda: not alive(project.sessions()[-1].pid))
    assert statuses(project.recif("monitor", begun.backlog, "--json")) == ["cancelled", "pending"]
    project.mark("go")
    assert project.resume(begun.backlog).code == 0


def test_a_project_that_cannot_start_leaves_nothing(project):
    done = backlog(project, "- [ ] A\n- [ ] B\n- [ ] C\n", "--yes", "--check", "no-such-program")
    assert (done.code, "no-such-program" in done.reason) == (2, True)
    assert not list(project.root.glob(".recif/runs/*/*"))


def test_a_dry_run_and_an_empty_backlog_start_nothing(project):
    assert statuses(backlog(project, "- [ ] A\n", "--dry-run")) == ["pending"]
    done = backlog(project, "- [x] A\n", "--yes")
    assert (done.code, done.items, (project.root / ".recif").exists()) == (0, [], False)


@pytest.mark.parametrize(
    ("name", "text"),
    [("todo.md", "- [ ] A\n"), ("tasks.json", json.dumps({"tasks": [{"title": "A", "dependencies": []}]}))],
)
def test_plan_points_to_backlog(project, name, text):
    project.write({name: text})
    done = project.run("--plan", name)
    assert (done.code, f"recif backlog {name}" in done.fix, "--goal-file" in done.fix) == (2, True, True)


def test_from_python(project):
    project.script(WRITES)
    project.commit({"todo.md": "- [ ] A\n"})
    result = recif.backlog("todo.md", quality="standard", project_dir=project.root)
    assert (result.status, result.items[0].title, result.cost_usd) == ("delivered", "A", 1)
    assert recif.cancel_backlog(project_dir=project.root).status == "delivered"
