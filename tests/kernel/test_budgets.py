"""Budgets are reserved down the tree and enforced while a session runs."""

import pytest
from support.project import eventually, task

import recif

pytestmark = pytest.mark.in_memory
SPENDTHRIFT = """
    write(f"{name}-begun.txt")
    while name != "thrifty" and not marked("cured"):
        spend(0.1, tokens=100)
        time.sleep(0.5)
"""


@pytest.mark.parametrize(
    ("flag", "limit", "larger"), [("--budget-usd", 0.25, 5), ("--max-tokens", 250, 5000)]
)
def test_exhaustion_saves_the_work_and_a_larger_budget_finishes(project, flag, limit, larger):
    project.script(SPENDTHRIFT)
    done = project.run(*project.plan(task("a"), task("b", needs=["a"])), flag, limit)

    assert (done.code, done.status) == (4, "exhausted")
    assert done.cost_usd == project.billed == 0.3
    assert "a-begun.txt" in project.files(done.agents[1]["ref"])
    assert all(
        text in done.report_text for text in ("What remains", "root/b", f"recif resume {done.run} {flag}")
    )
    assert project.resume().code == 4

    project.mark("cured")
    done = project.resume(flag, larger)
    assert (done.code, done.cost_usd) == (0, 0.3)
    assert "a-begun.txt" in project.sessions(agent="root/a")[1].files
    assert [session.attempt for session in project.sessions()] == [1, 1, 1]


def test_a_runaway_child_cannot_starve_its_sibling(project):
    project.script(SPENDTHRIFT)
    done = project.run(*project.plan(task("greedy"), task("thrifty")), "--budget-usd", 0.4, "--jobs", 1)

    assert done.statuses == {"root": "exhausted", "root/greedy": "exhausted", "root/thrifty": "delivered"}
    assert project.billed <= 0.5


@pytest.mark.end_to_end
def test_parallel_sessions_overshoot_by_at_most_one_reply_each(project):
    project.script(SPENDTHRIFT)
    done = project.run(*project.plan(*map(task, "abcdef")), "--budget-usd", 0.75, "--jobs", 2)

    assert 0.75 <= done.cost_usd == project.billed <= 0.95


@pytest.mark.end_to_end
def test_a_child_draws_on_what_others_leave_without_a_second_session(project):
    project.script("""
        for _ in range(4 if name == "dear" else 0):
            spend(0.2)
            time.sleep(0.1)
    """)
    done = project.run(*project.plan(task("dear"), task("x"), task("y", needs=["dear"])), "--budget-usd", 1)

    assert (done.status, done.cost_usd, len(project.sessions())) == ("delivered", 0.8, 3)


@pytest.mark.end_to_end
def test_the_time_limit_stops_a_session(project):
    project.script('marked("cured") or wait_for("never")')
    done = project.run(*project.plan(task("a")), "--max-time", 2)

    assert (done.code, project.processes()) == (4, [])
    project.mark("cured")
    assert project.resume("--max-time", 600).code == 0


def test_an_unknown_cost_is_not_zero(project):
    assert project.run(*project.plan(task("a"))).cost_usd is None
    project.script('spend(0.5 if name == "a" else None)')
    done = project.run(*project.plan(task("a"), task("b")))

    assert (done.cost_usd, done.tokens) == (None, 20)
    assert [agent["cost_usd"] for agent in done.agents] == [0, 0.5, None]
    assert "at least $0.50" in done.report_text


def test_the_limits_are_shown_before_the_first_session(project):
    out = project.recif("run", "Goal", "--yes").out

    assert out.index("$20.00, 4,000,000 tokens, 2 h, 15 agents, depth 3, 4 jobs") < out.index("plan session")


def test_sessions_that_one_agent_runs_at_once_share_its_budget(project):
    project.script("""
        while step == "propose":
            spend(0.1)
            time.sleep(0.3)
    """)
    done = project.run("Goal", "--complexity", "complex", "--budget-usd", 1)

    assert (done.status, len(project.sessions(step="propose"))) == ("exhausted", 3)
    assert project.billed <= 1.3


@pytest.mark.end_to_end
def test_an_adopted_session_may_draw_on_a_waiting_siblings_share(project):
    project.script("""
        mark(name), wait_for("go")
        for _ in range(9 if name == "a" else 0):
            spend(0.1)
            time.sleep(0.1)
    """)
    first = project.start("run", *project.plan(task("a"), task("b", needs=["a"])), "--budget-usd", 1, "--yes")
    project.wait_for("a")
    first.kill()
    resumed = project.start("resume", "--json")
    eventually(lambda: project.journal("run_resumed"))
    project.mark("go")

    assert (project.finish(resumed).status, project.billed) == ("delivered", 0.9)


def test_a_plan_of_the_users_is_never_dropped_for_want_of_agents(project):
    project.recif("run", *project.plan(task("a"), task("b")))
    project.recif("approve"), project.resume(), project.recif("approve")

    assert (project.resume("--max-agents", 2).status, project.sessions()) == ("exhausted", [])
    assert project.resume("--max-agents", 3).status == "delivered"


def test_a_little_is_kept_back_to_adjourn(project):
    class Farewell(recif.Module):
        async def on_run_end(self, run, ended):
            await run.root.session(recif.Request("farewell", "Sum up.", run.charter.base, "reviewer"))

    project.script('step == "work" and spend(0.995)')
    plan = {"tasks": [task("a"), task("b", needs=["a"])]}
    result = recif.run(
        plan=plan, quality="standard", budget_usd=1, modules=[Farewell()], project_dir=project.root
    )

    assert (result.status, project.steps) == ("exhausted", ["root/a work", "root farewell"])


def test_a_time_limit_may_have_units(project):
    def limits(time):
        return project.recif("run", "Goal", "--dry-run", "--max-time", time)

    assert ["1 h 30 min" in limits(time).out for time in ("5400", "90m", "1.5H", "1 h 30 min")] == [True] * 4
    assert ["such as 90m" in limits(time).err for time in ("soon", "1h30", "1.2.3h")] == [True] * 3
