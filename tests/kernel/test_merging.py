"""The merge queue."""

import pytest
from support.project import task

pytestmark = pytest.mark.in_memory
NOT_BOTH = "! (test -f a.txt && test -f b.txt && ! test -f peace.txt)"
TOGETHER = 'mark(name); wait_for("a", "b")\n'


@pytest.mark.end_to_end
def test_conflicts_go_to_resolve_sessions_and_are_checked_again(project):
    project.script("""
        mark(name); wait_for("a", "b", "c")
        lines = Path("README.md").read_text().splitlines()
        if step == "resolve":
            assert any(line.startswith("<<<<<<<") for line in lines)
        write("README.md", "".join(f"{line}\\n" for line in sorted({name, *lines} & set("abc"))))
    """)
    tasks = [task(name, checks=[f"grep -qx {name} README.md"]) for name in "abc"]
    done = project.run(*project.plan(*tasks))

    assert project.show(done.branch, "README.md") == "a\nb\nc"
    assert len(project.sessions(step="resolve")) == 2


def test_leftover_conflict_markers_are_never_delivered(project):
    project.script(TOGETHER + 'write("README.md", name) if step == "work" else say("Resolved, honestly.")')
    done = project.run(*project.plan(task("a"), task("b")))

    assert done.status == "partial"
    assert project.show(done.branch, "README.md") in ("a", "b")
    assert "Conflict markers remain" in project.sessions(step="resolve", attempt=2)[0].feedback


@pytest.mark.parametrize("holder", ["root", "tasks"])
def test_changes_that_pass_apart_and_fail_together_are_not_delivered(project, holder):
    project.script(TOGETHER)
    checks = {holder: [NOT_BOTH]}
    tasks = [task(name, checks=checks.get("tasks", [])) for name in "ab"]
    done = project.run(*project.plan(*tasks, checks=checks.get("root", [])))

    assert (done.code, done.status) == (1, "partial")
    assert len(project.files(done.branch) & {"a.txt", "b.txt"}) == 1
    assert next(agent["ref"] for agent in done.agents[1:] if agent["status"] == "failed") in done.report_text


def test_changes_that_fail_together_can_be_repaired(project):
    project.script(TOGETHER + 'if feedback: write("peace.txt")')
    done = project.run(*project.plan(task("a"), task("b"), checks=[NOT_BOTH]))

    assert project.files(done.branch) == {"README.md", "a.txt", "b.txt", "peace.txt"}


def test_tests_may_be_merged_red_when_a_later_task_builds_on_them(project):
    done = project.run(
        *project.plan(task("a"), task("peace", needs=["a"]), checks=["test ! -f a.txt -o -f peace.txt"])
    )

    assert (done.status, len(project.sessions())) == ("delivered", 2)


def test_a_parent_repairs_what_its_children_left_red(project):
    done = project.run(*project.plan(task("a"), task("b"), checks=["test -f root.txt"]))

    assert done.status == "delivered"
    assert "test -f root.txt" in project.sessions(agent="root")[0].feedback


def test_a_task_whose_dependency_failed_does_not_run(project):
    done = project.run(*project.plan(task("a", checks=["false"]), task("b", needs=["a"]), task("c")))

    assert done.statuses == {
        "root": "partial",
        "root/a": "failed",
        "root/b": "blocked",
        "root/c": "delivered",
    }
    assert not project.sessions(agent="root/b")
    assert project.files(done.branch) == {"README.md", "c.txt"}


def test_a_sub_team_goes_on_without_its_failed_member(project):
    team = task("team", tasks=[task("good"), task("bad", checks=["false"])])
    done = project.run(*project.plan(team, task("after", needs=["team"])))

    assert [done.statuses[path] for path in ("root", "root/team", "root/after")] == [
        "partial",
        "partial",
        "blocked",
    ]
    assert project.files(done.branch) == {"README.md", "good.txt"}


def test_a_wide_team_rechecks_its_latest_merges_and_its_leader_repairs_the_rest(project):
    project.script("""
        if name == "last":
            remove("t0.txt")
            write("last.txt")
        elif name == "root":
            write("t0.txt")
    """)
    first = task("t0", checks=["test -f t0.txt"])
    others = [task(f"t{n}", checks=[f"test -f t{n}.txt"], needs=[f"t{n - 1}"]) for n in range(1, 19)]

    done = project.run(*project.plan(first, *others, task("last", needs=["t18"])), "--max-agents", 21)

    assert (done.status, "t0.txt" in project.files(done.branch)) == ("delivered", True)
    assert "test -f t0.txt" in project.sessions(agent="root")[0].feedback
