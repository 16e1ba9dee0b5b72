"""What a run does when the provider refuses, is overloaded, has a limit, or fills a context."""

import pytest
from support.agents import scripted
from support.project import task

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(project, monkeypatch):
    with scripted("api", monkeypatch) as agent:
        project.configure(runtime="api", attempts=1, runtimes={"api": agent.settings})
        yield agent


def deliver(agent):
    return agent.write("a.txt", "a\n"), agent.say("Add a file")


def endings(project):
    return [record["result"]["ending"] for record in project.journal("session_ended")]


def test_bad_credentials_stop_the_whole_run_and_it_goes_on_once_they_are_mended(project, agent):
    agent.play({"status": 401})
    done = project.run(*project.plan(task("a"), task("b")), "--jobs", 1)

    assert (done.code, endings(project)) == (1, ["refused"])
    assert agent.key_variable in done.reason
    agent.play(*deliver(agent), agent.write("b.txt", "b\n"), agent.say("Add another"))
    assert project.resume().status == "delivered"


def test_an_overload_is_waited_out_at_no_attempt(project, agent):
    replies = iter(deliver(agent))
    agent.play(lambda _: next(replies) if endings(project) else agent.overload())

    assert project.run(*project.plan(task("a"))).status == "delivered"
    assert endings(project) == ["overloaded", "done"]


def test_a_usage_limit_exits_3_with_the_time_and_spares_the_other_tasks_a_try(project, agent):
    agent.play(agent.usage_limit())
    done = project.run(*project.plan(task("a"), task("b")), "--jobs", 1)

    assert (done.code, len(agent.requests)) == (3, 1)
    assert done.reset_at > project.journal("run_ended")[0]["at"] + 7000
    assert "The limit lifts at" in done.report_text
    agent.play(*deliver(agent), agent.write("b.txt", "b\n"), agent.say("Add another"))
    assert project.resume().status == "delivered"


def test_wait_stays_up_until_the_limit_lifts(project, agent):
    agent.play(agent.usage_limit() | {"headers": {"retry-after": 1}}, *deliver(agent))

    assert project.run(*project.plan(task("a")), "--wait").status == "delivered"
    assert [record["status"] for record in project.journal("run_ended")] == ["waiting", "delivered"]


def test_a_full_context_is_handed_over_until_nothing_moves(project, agent):
    project.configure(
        runtime="api", attempts=1, runtimes={"api": agent.settings}, session={"context_tokens": 5000}
    )
    full = {"usage": (6000, 0, 0, 10)}
    stuck = agent.read("README.md") | full, agent.say("Note: half is done.")
    agent.play(agent.write("a.txt", "a\n"), *stuck * 4)
    done = project.run(*project.plan(task("a")))

    assert (done.status, endings(project)) == ("failed", ["handover"] * 3)
    assert "half is done" in agent.requests[3].text
    assert "a.txt" in project.files(done.agents[1]["ref"])
