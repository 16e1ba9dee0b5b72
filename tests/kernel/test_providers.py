"""What a run does when the provider refuses, is overloaded, has a limit, or fills a context."""

import pytest
from support.agents import KEY, scripted
from support.project import task

pytestmark = pytest.mark.slow


@pytest.fixture
def agent(project, monkeypatch):
    with scripted("api", monkeypatch) as agent:
        agent.log_in(retries=False)
        project.configure(runtime="api", attempts=1, runtimes={"api": agent.settings})
        yield agent


def deliver(agent):
    return agent.write("a.txt", "a\n"), agent.say("Add a file")


def endings(project):
    return [record["result"]["ending"] for record in project.journal("session_ended")]


def test_bad_credentials_stop_the_whole_run_and_it_goes_on_once_they_are_fixed(project, agent):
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


def test_progress_resets_a_streak_of_overloads(project, agent):
    steps = [step for n in range(5) for step in (agent.write("a.txt", f"{n}\n"), agent.overload())]
    agent.play(*steps, agent.say("Add a file"))

    assert project.run(*project.plan(task("a"))).status == "delivered"
    assert endings(project) == [*["overloaded"] * 5, "done"]


def test_no_credit_stops_the_run_or_moves_it_to_the_fallback(project, agent):
    agent.play({"status": 429, "body": {"error": {"type": "insufficient_quota", "message": "Over."}}})
    plan = *project.plan(task("a"), task("b")), "--jobs", 1
    alone = project.run(*plan)

    assert (alone.code, alone.reset_at, "Add credit" in alone.reason, len(agent.requests)) == (
        1,
        None,
        True,
        1,
    )
    project.configure(runtime="api", attempts=1, runtimes={"api": agent.settings | {"fallback": "scripted"}})
    assert (project.run(*plan).status, len(agent.requests)) == ("delivered", 2)


def test_a_run_says_who_pays_and_steps_down_from_a_default_that_the_account_lacks(
    project, agent, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", agent.server.url)
    project.configure(runtime="api")
    project.commit({"api/AGENTS.md": "Answer in French."})
    verdict = agent.say('{"score": 9, "problems": []}\nIt returns {} for no input.')
    review = agent.shell("python -c 'print(6 * 7)' > a.txt; cat a.txt"), verdict
    agent.play(agent.unknown_model(), agent.answer({"tasks": []}), *deliver(agent), *review)

    done = project.run("Add a file", cwd=project.root / "api")

    assert (done.status, project.show(done.branch, "a.txt")) == ("delivered", "a"), done
    assert ["opus" in request.model for request in agent.requests] == [True, *[False] * 5]
    assert "api: Sessions use the API key in ANTHROPIC_API_KEY, at 127.0.0.1" in done.err
    assert all("steps down to claude-sonnet" in said for said in (done.err, " ".join(done.warnings)))
    assert all("Answer in French." in request.text for request in agent.requests)
    assert "42\\n" in agent.requests[-1].text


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


def test_a_backlog_waits_out_a_usage_limit(project, agent):
    second = agent.write("b.txt", "b\n"), agent.say("Add another")
    alone = agent.answer({"tasks": []})
    limit = agent.usage_limit() | {"headers": {"retry-after": 1}}
    agent.play(limit, alone, *deliver(agent), alone, *second)
    project.commit({"todo.md": "- [ ] A\n- [ ] B\n"})

    done = project.recif("backlog", "todo.md", "--yes", "--jobs", "1", "--quality", "standard", "--json")

    assert (done.status, len(agent.requests)) == ("delivered", 7), done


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
