"""`recif doctor --try`, on real agents whose model is scripted."""

import re
from pathlib import Path

import pytest
from support.agents import EVERY_AGENT, KEY, scripted


@pytest.fixture(params=EVERY_AGENT)
def agent(request, project, monkeypatch):
    with scripted(request.param, monkeypatch) as agent:
        project.configure(runtime=agent.kind, runtimes={agent.kind: agent.settings})
        yield agent


def the_word(agent):
    """Answers as a model would, from the command's output alone."""

    def answer(_):
        (word,) = set(re.findall(r'(?:"|\\n|: )([0-9a-f]{8})(?:\\n|")', agent.requests[-1].text))
        return agent.answer({"word": word})

    return answer


def test_a_sound_account_passes_every_step_under_a_stated_cost(project, agent):
    agent.play(agent.shell("sh check.sh"), the_word(agent))

    done = project.recif("doctor", "--try", "--runtime", agent.kind, "--json")

    (tried,) = done.tried
    assert (done.code, [step["passed"] for step in tried["steps"]]) == (0, [True] * 6), done
    assert (tried["tokens"], tried["cost_usd"] > 0) == (agent.server.billed.tokens, True)
    assert agent.key_variable in done.runtimes[0]["paid_by"]
    assert "$0.25" in done.err


@pytest.mark.parametrize("agent", EVERY_AGENT[-1:], indirect=True)
def test_the_step_that_fails_is_named_with_its_fix_and_nothing_private(project, agent):
    private = [KEY, "ada@example.org", "org-AbCdEf0123456789", str(Path.home())]
    refusal = {"status": 401, "body": {"error": {"message": " ".join(["Bad key", *private])}}}
    scripts = {
        ("login", "Put a valid API key"): [refusal],
        ("command", "did not run"): [agent.answer({"word": "guessed"})],
        ("structured reply", "stronger model"): [agent.shell("sh check.sh"), agent.say("It printed a word.")],
    }
    for (step, fix), script in scripts.items():
        agent.play(*script)

        done = project.recif("doctor", "--try", "--runtime", "api")

        assert (done.code, re.findall("FAILED +(.+)", done.out), fix in done.out) == (1, [step], True), done
        assert [each for each in private if each in done.out + done.err] == []


def test_a_role_s_mcp_server_must_be_configured_and_installed(project):
    for servers, words in (({}, "add [mcp_servers.docs]"), ({"docs": {"command": ["gone"]}}, "needs 'gone'")):
        project.configure(roles={"worker": {"mcp": ["docs"]}}, mcp_servers=servers)
        doctor, run = project.recif("doctor"), project.run("Goal")

        assert (doctor.code, words in doctor.out, run.code, words in run.err) == (1, True, 2, True), run
