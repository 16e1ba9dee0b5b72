"""Whole runs, through the real command, on real agents whose model is scripted."""

from pathlib import Path

import pytest
from support.agents import EVERY_AGENT, KEY, scripted
from support.programs import AGENTS
from support.project import eventually

import recif.demo

GOAL = ("Write greeting.txt", "--check", "grep -q hello greeting.txt")
ALONE, ACCEPTED = {"tasks": []}, {"score": 9, "problems": []}


@pytest.fixture(params=EVERY_AGENT)
def agent(request, project, monkeypatch):
    with scripted(request.param, monkeypatch) as agent:
        project.configure(runtime=agent.kind, runtimes={agent.kind: agent.settings})
        yield agent


def greet(agent):
    return agent.write("greeting.txt", "hello\n"), agent.say("Add a greeting")


def test_a_run_delivers_and_its_reviewer_cannot_write(project, agent):
    look = agent.read("README.md")
    meddling = agent.write("greeting.txt", "hello, from the reviewer\n"), agent.shell("touch review.txt")
    plan, review = (look, agent.answer(ALONE)), (*meddling, look, agent.answer(ACCEPTED))
    agent.play(*plan, agent.shell("unusual-tool"), *greet(agent), *review)

    done = project.run(*GOAL)

    assert (done.code, done.status, done.verified_by) == (0, "delivered", "checks"), done
    assert project.files(done.branch) == {"README.md", "greeting.txt"}
    assert project.show(done.branch, "greeting.txt") == "hello"
    assert (len(agent.requests), done.tokens) == (9, agent.server.billed.tokens)
    assert done.cost_usd > 0
    assert "unusual-tool" in done.report_text
    assert "allow_commands" in done.report_text
    written = [file.read_bytes() for file in (project.root / ".recif").rglob("*") if file.is_file()]
    assert not any(KEY.encode() in content for content in written)


def test_cancel_leaves_no_process_and_keeps_the_work(project, agent):
    agent.play(agent.shell("echo hello > greeting.txt; sleep 600"))
    plan = project.plan({"name": "greeter", "goal": "Write greeting.txt"})
    running = project.start("run", *plan, "--yes", "--json")
    eventually(lambda: any(Path.home().glob("recif/**/greeting.txt")))
    assert project.processes()

    assert project.recif("cancel").code == 0

    done = project.finish(running)
    assert (done.status, project.processes()) == ("cancelled", [])
    assert done.tokens == agent.server.billed.tokens
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/recif").splitlines()
    assert {"README.md", "greeting.txt"} in [project.files(ref) for ref in saved]


@pytest.mark.slow
def test_three_vendors_plan_work_and_review(project, monkeypatch):
    with (
        scripted("gemini", monkeypatch) as planner,
        scripted("claude", monkeypatch) as worker,
        scripted("codex", monkeypatch) as reviewer,
    ):
        team = {"design": planner, "build": worker, "review": reviewer}
        profiles = {
            profile: {"runtime": agent.kind, "model": agent.models[1], "effort": "low"}
            for profile, agent in team.items()
        }
        project.configure(profiles=profiles, runtimes={agent.kind: agent.settings for agent in team.values()})
        planner.play(planner.answer(ALONE))
        worker.play(*greet(worker))
        reviewer.play(reviewer.answer(ACCEPTED))

        done = project.run(*GOAL)

    assert done.status == "delivered", done
    assert [len(agent.requests) for agent in team.values()] == [1, 2, 1]
    assert all(agent.requests[0].model == agent.models[1] for agent in team.values())
    assert reviewer.requests[0].body["reasoning"]["effort"] == "low"
    assert "+hello" in reviewer.requests[0].text
    assert done.tokens == sum(agent.server.billed.tokens for agent in team.values())


@pytest.mark.slow
def test_a_usage_limit_moves_the_work_to_the_fallback_at_no_attempt(project, monkeypatch):
    with scripted("codex", monkeypatch) as first, scripted("claude", monkeypatch) as second:
        runtimes = {"codex": first.settings | {"fallback": "claude"}, "claude": second.settings}
        project.configure(runtime="codex", attempts=1, runtimes=runtimes)
        first.play(first.usage_limit())
        second.play(*greet(second))

        done = project.run(*project.plan({"name": "greeter", "goal": "Write greeting.txt"}))

    assert (done.status, len(first.requests)) == ("delivered", 1), done
    assert project.show(done.branch, "greeting.txt") == "hello"


@pytest.mark.slow
def test_the_demo_runs_on_a_real_agent(empty_folder, tmp_path, monkeypatch):
    replies = Path(recif.demo.__file__).with_name("replies")
    code = {"durations": "durations-work-2.txt", "readings": "readings-work-1.txt"}
    monkeypatch.setenv("PATH", str(AGENTS), prepend=":")
    with scripted("claude", monkeypatch) as agent:
        files = {f"tidepool/{name}.py": (replies / file).read_text() for name, file in code.items()}
        work = [agent.shell(f"cat > {path} <<'END'\n{text}END") for path, text in files.items()]
        agent.play(agent.answer(ALONE), *work, agent.say("Parse and summarise"), agent.answer(ACCEPTED))

        done = empty_folder.recif("demo", "--runtime", "claude", "--dir", tmp_path / "demo", "--json")

    assert (done.status, done.verified_by) == ("delivered", "checks"), done
    assert len(agent.requests) == 5
    assert not done.cost_estimated
