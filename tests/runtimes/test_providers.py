"""What real providers do, played by the scripted server to the real CLIs and to the built-in agent."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from support.agents import KEY, scripted
from support.sessions import changed, make_worktree, run_session, spec_for

from recif.core.session import Runtime

pytestmark = pytest.mark.slow

NEW_YEAR = datetime(2037, 1, 1, tzinfo=UTC).timestamp()
WIRES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ""),
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"),
    "google": ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", ""),
}


def error(status, message, kind="invalid_request_error", headers=None, **more):
    body = {"type": "error", "error": {"type": kind, "message": message, **more}}
    return {"status": status, "body": body, "headers": headers}


def gemini_quota(limit, quota):
    message = (
        "You exceeded your current quota, please check your plan and billing details.\n"
        f"* Quota exceeded for metric: generate_content_free_tier_requests, limit: {limit}\n"
        "Please retry in 27s."
    )
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "27s"},
    ]
    body = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}
    return {"status": 429, "body": {"error": body}}


LOW_BALANCE = error(400, "Your credit balance is too low to access the Anthropic API.")
NO_QUOTA = error(429, "You exceeded your current quota.", "insufficient_quota", code="insufficient_quota")
CAPPED = error(
    400,
    "You have reached your specified API usage limits. You will regain access on 2037-01-01 at 00:00 UTC.",
)
SPEND_CAP = error(
    429, "", "usage_limit_reached", {"x-codex-rate-limit-reached-type": "workspace_owner_usage_limit_reached"}
)
NO_OPUS = error(400, "Invalid model name: claude-opus-5-5")
FREE_KEY = gemini_quota(0, "GenerateRequestsPerDayPerProjectPerModel-FreeTier")


@pytest.fixture
def worktree(tmp_path):
    return make_worktree(tmp_path / "worktree")


@pytest.fixture
def agent(request, monkeypatch):
    """A CLI by its name, or the built-in agent by that of a provider. `chosen` is its runtime."""
    with scripted("api" if request.param in WIRES else request.param, monkeypatch) as agent:
        agent.chosen = agent.runtime
        if request.param in WIRES:
            key, url, suffix = WIRES[request.param]
            monkeypatch.setenv(key, KEY)
            monkeypatch.setenv(url, agent.server.url + suffix)
            agent.chosen = Runtime("api")
        yield agent


def subscribe(agent, monkeypatch):
    monkeypatch.delenv(agent.key_variable)
    monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", KEY)


@pytest.mark.parametrize(
    ("agent", "step", "failure", "words"),
    [
        ("claude", LOW_BALANCE, "credit", "Add credit"),
        ("anthropic", LOW_BALANCE, "credit", "Add credit"),
        ("codex", NO_QUOTA, "credit", "Add credit"),
        ("openai", NO_QUOTA, "credit", "Add credit"),
        ("claude", CAPPED, "usage_limit", "regain access"),
        ("anthropic", CAPPED, "usage_limit", "regain access"),
        ("claude", error(400, "You're out of extra usage."), "usage_limit", "extra usage"),
        ("codex", SPEND_CAP, "usage_limit", "spend cap"),
        ("codex", error(429, "", "usage_not_included"), "login", "upgrade to Plus"),
        ("google", gemini_quota(250, "GenerateRequestsPerDayPerProjectPerModel"), "usage_limit", "quota"),
    ],
    indirect=["agent"],
)
def test_a_refusal_is_read_rightly_and_not_retried(agent, worktree, step, failure, words):
    agent.play(step)

    result = run_session(spec_for(worktree, agent.chosen))

    assert (result.failure, words in result.detail) == (failure, True), result
    assert len(agent.requests) == 1 or agent.kind == "claude"  # It tries other models by itself.
    assert result.ending == ("usage_limit" if failure == "usage_limit" else "refused")
    assert result.reset_at == (NEW_YEAR if step is CAPPED else None)


@pytest.mark.parametrize(
    ("agent", "refusal", "smaller"),
    [("claude", NO_OPUS, "sonnet"), ("gemini", FREE_KEY, "flash"), ("google", FREE_KEY, "flash")],
    indirect=["agent"],
)
def test_a_default_model_steps_down_and_the_user_s_own_does_not(
    agent, worktree, monkeypatch, refusal, smaller
):
    if agent.kind == "claude":
        subscribe(agent, monkeypatch)
    spec = spec_for(worktree, agent.chosen, profile="design")
    agent.play(refusal)

    first = run_session(spec)
    named = run_session(spec_for(worktree, replace(agent.chosen, model=agent.requests[0].model)))
    agent.play(agent.read("README.md"), agent.say("Done."))
    second = run_session(replace(spec, run="again", unavailable_models=[first.unavailable_model]))

    assert (first.failure, first.reset_at, smaller in first.warnings[-1]) == ("model", None, True), first
    assert (named.ending, named.unavailable_model, "--model" in named.detail) == ("refused", "", True), named
    assert (second.ending, smaller in agent.requests[0].model) == ("done", True), second


@pytest.mark.parametrize("agent", ["claude", "anthropic"], indirect=True)
def test_a_stream_that_breaks_after_a_tool_call_does_not_end_the_session(agent, worktree):
    calls = [agent.shell(f"touch {cut}") | {"cut": cut} for cut in ("drop", "overloaded")]
    agent.play(*calls, agent.shell("touch whole"), agent.say("Done."))

    result = run_session(spec_for(worktree, agent.chosen))

    assert (result.ending, result.reply) == ("done", "Done."), result
    # Claude Code runs a call that arrived whole. The built-in agent asks again.
    assert changed(worktree) == (["drop", "overloaded", "whole"] if agent.kind == "claude" else ["whole"])
    assert result.usage.input_tokens == agent.server.billed.input_tokens


@pytest.mark.parametrize("agent", ["anthropic", "openai"], indirect=True)
def test_a_stream_that_just_ends_is_not_taken_for_a_whole_reply(agent, worktree):
    half = agent.say("Half of a") | {"drip": 0, "cut": "close"}
    agent.play(agent.read("README.md"), half, agent.say("A whole reply.") | {"drip": 0})

    assert run_session(spec_for(worktree, agent.chosen)).reply == "A whole reply."


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_a_stream_that_keeps_breaking_is_an_overload(agent, worktree):
    agent.log_in(retries=False)
    agent.play(agent.say("Half of a") | {"cut": "overloaded"})

    assert run_session(spec_for(worktree, agent.chosen)).ending == "overloaded"


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "openai"], indirect=True)
def test_a_passing_rate_limit_loses_no_work(agent, worktree):
    agent.play(agent.shell("touch a"), {"status": 429, "headers": {"retry-after": "1"}}, agent.say("Done."))

    result = run_session(spec_for(worktree, agent.chosen))

    assert (result.ending, changed(worktree)) == ("done", ["a"]), result
    assert "touch a" in agent.requests[-1].text


@pytest.mark.parametrize(
    ("agent", "stop", "words"),
    [
        ("anthropic", "refusal", "refused"),
        ("openai", "length", "cut off"),
        ("google", "malformed", "MALFORMED_FUNCTION_CALL"),
    ],
    indirect=["agent"],
)
def test_an_unusable_reply_is_asked_for_again_and_then_reported(agent, worktree, stop, words):
    unusable, call = agent.say("") | {"stop": stop}, agent.shell("touch cut") | {"stop": stop}
    agent.play(call, unusable, agent.shell("touch whole"), unusable)

    result = run_session(spec_for(worktree, agent.chosen))

    assert (result.ending, words in result.detail, changed(worktree)) == ("crashed", True, ["whole"]), result
    assert (len(agent.requests), result.usage.tokens) == (6, agent.server.billed.tokens)


@pytest.mark.parametrize(
    ("agent", "stop"),
    [("claude", "refusal"), ("codex", "refusal"), ("gemini", "malformed")],
    indirect=["agent"],
)
def test_a_cli_does_not_call_an_unusable_reply_done(agent, worktree, stop):
    agent.log_in(retries=False)
    agent.play(agent.say("") | {"stop": stop})

    result = run_session(spec_for(worktree, agent.chosen))

    assert result.ending == "crashed", result
    assert ("refused the task" in result.detail) == (stop == "refusal"), result.detail
