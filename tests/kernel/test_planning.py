"""Who does the work: planning, recursion and parallelism."""

import pytest
from support.project import task

pytestmark = pytest.mark.in_memory


@pytest.mark.end_to_end
def test_a_simple_goal_costs_one_plan_one_worker_and_one_review(project):
    done = project.run("Add a file", "--check", "test -f root.txt")

    assert (done.code, done.status, done.verified_by) == (0, "delivered", "checks")
    assert project.steps == ["root plan", "root work", "root review"]
    assert project.files(done.branch) == {"README.md", "root.txt"}
    assert project.subjects(done.branch) == ["[root] Add a file"]
    assert project.git("status", "--porcelain") == ""
    assert (
        project.git("for-each-ref", "--format=%(refname)", "refs/recif") == f"refs/recif/{done.run}/history"
    )


def test_a_fixed_plan_costs_one_session_a_task_and_none_for_the_root(project):
    done = project.run(*project.plan(task("a"), task("b", needs=["a"]), checks=["test -f b.txt"]))

    assert done.code == 0
    assert project.steps == ["root/a work", "root/b work"]
    assert "a.txt" in project.sessions(agent="root/b")[0].files
    assert project.subjects(done.branch) == ["[root/b] Write b.txt", "[root/a] Write a.txt"]


def test_a_child_may_split_and_hears_the_root_goal_and_the_decisions_above(project):
    project.script("""
        if step == "plan" and name == "root":
            say({"decisions": ["Use tabs"], "tasks": [{"name": "api", "goal": "API", "split": True}]})
        if step == "plan" and name == "api":
            say({"decisions": ["Use JWT"], "tasks": [{"name": "auth", "goal": "Auth", "split": True}]})
    """)
    done = project.run("Build the lighthouse", "--quality", "standard")

    assert done.statuses == dict.fromkeys(["root", "root/api", "root/api/auth"], "delivered")
    assert project.steps == ["root plan", "root/api plan", "root/api/auth work"]  # It is at the depth limit.
    worker = project.sessions(step="work")[0]
    assert worker.goal == "Auth"
    assert all(text in worker.prompt for text in ("Build the lighthouse", "Use tabs", "Use JWT"))
    assert sorted(project.subjects(done.branch)) == ["[root/api/auth] Auth", "[root/api] API"]


@pytest.mark.parametrize(
    ("tasks", "reason"),
    [
        ([task("a", needs=["b"]), task("b", needs=["a"])], "cycle"),
        ([task("a", owns=["src/**"]), task("b", owns=["src/b.py"])], "overlaps"),
        ([task("a", owns=["*.[ch]"]), task("b", owns=["src/*.c"])], "overlaps"),
        ([task(f"t{number}") for number in range(15)], "room for 14"),
        ([task("a", checks=["git push"])], "not allowed"),
        ([{"name": "a"}], "goal"),
    ],
)
def test_an_invalid_plan_goes_back_with_the_reason(project, tasks, reason):
    project.script(f'if step == "plan": say({{"tasks": {tasks!r} if attempt == 1 else []}})')
    done = project.run("Goal", "--quality", "standard")

    assert done.statuses == {"root": "delivered"}
    assert reason in project.sessions(step="plan", attempt=2)[0].feedback


def test_with_no_valid_plan_the_agent_works_alone_and_the_report_says_so(project):
    project.script('if step == "plan": say("I would rather not.")')
    done = project.run("Goal", "--quality", "standard")

    assert project.steps == ["root plan"] * 3 + ["root work"]
    assert "because it got no valid plan" in done.report_text


def test_planners_that_always_split_stop_at_the_agent_limit(project):
    project.script("""
        room = int(prompt.split("at most ")[1].split(",")[0]) if step == "plan" else 0
        if room:
            say({"tasks": [{"name": n, "goal": "More", "split": True} for n in "ab"[:room]]})
    """)
    done = project.run("Goal", "--quality", "standard", "--max-agents", "6", "--max-depth", "9")

    assert done.status == "delivered"
    assert len(done.agents) in (5, 6)  # The one agent that no child was promised goes to whoever asks first.


@pytest.mark.end_to_end
def test_a_task_starts_as_soon_as_its_needs_are_in(project):
    project.script("""
        mark(name)
        if name == "slow": wait_for("after")
    """)
    done = project.run(*project.plan(task("slow"), task("quick"), task("after", needs=["quick"])))

    assert done.status == "delivered"
    assert not project.sessions(agent="root/after")[0].cwd.startswith(str(project.root))


@pytest.mark.end_to_end
def test_jobs_bounds_the_sessions_and_worktrees_are_reused(project):
    project.script('mark(name); wait_for("t0", "t1")')
    done = project.run(*project.plan(*(task(f"t{number}") for number in range(6))), "--jobs", "2")

    running, most = 0, 0
    for record in project.journal():
        running += {"session_started": 1, "session_ended": -1}.get(record["type"], 0)
        most = max(most, running)
    assert (done.status, most) == ("delivered", 2)
    assert len({session.cwd for session in project.sessions()}) == 2


def test_a_waiting_parent_holds_no_slot(project):
    nested = task("a", tasks=[task("b"), task("c")])
    assert project.run(*project.plan(nested, task("d")), "--jobs", "1").status == "delivered"


@pytest.mark.end_to_end
def test_setup_copied_files_and_by_products_are_used_and_never_committed(project):
    project.commit({".gitignore": "build/\n"})
    project.write({".env": "PORT=1\n"})
    project.configure(setup="mkdir -p deps && echo lib > deps/lib", copy=[".env"])
    project.script("""
        assert Path(".env").exists() and Path("deps/lib").exists()
        os.system("git add -f .env")
        write("build/ignored"), write("__pycache__/x.pyc"), write(f"{name}.txt")
    """)
    check = "test -f .env -a -f deps/lib -a ! -e build -a ! -e trace && touch trace"
    done = project.run(*project.plan(task("a", checks=[check]), task("b", needs=["a"]), checks=[check]))

    assert done.status == "delivered"
    assert project.files(done.branch) == {".gitignore", "README.md", "a.txt", "b.txt"}


@pytest.mark.end_to_end
def test_an_agent_cannot_pass_a_check_by_changing_what_setup_made(project):
    project.configure(setup="echo red > light", attempts=1)
    project.script('write("light", "green"); write("a.txt")')

    assert project.run(*project.plan(task("a", checks=["grep -q green light"]))).status == "failed"
