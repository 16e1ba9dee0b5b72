"""The built-in agent in its real process, under the real supervisor. Only the model is scripted."""

import json
import time

import pytest
from support.scripted_model import ScriptedModel
from support.sessions import Purse, make_worktree, run_session, spec_for

from recif.core.session import Allowance, Caps, Runtime

KEY = "dummy-key-0123456789"
WRITE = {"path": "src/a.txt", "content": "héllo\n"}
LOOK = {"tool": "read", "args": {"path": "README.md"}}
SCORE = {
    "type": "object",
    "properties": {"score": {"$ref": "#/$defs/N"}},
    "$defs": {"N": {"type": "integer"}},
}


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server


@pytest.fixture
def worktree(tmp_path):
    return make_worktree(tmp_path / "tree", {"CLAUDE.md": "Indent with tabs."})


@pytest.fixture
def session(model, worktree):
    def run(script, purse=None, actions="auto", retries=0, **fields):
        model.play(script)
        runtime = Runtime(
            "api", model="tiny:1b", base_url=f"{model.url}/v1", actions=actions, retries=retries
        )
        return run_session(spec_for(worktree, runtime, **fields), purse)

    return run


def action(name, **arguments):
    return {"text": json.dumps({"action": name, **arguments})}


def rejection(status, message, **details):
    return {"status": status, "body": {"error": {"message": message, **details}}}


@pytest.mark.parametrize(
    ("key", "url", "suffix", "path"),
    [
        ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "", "/v1/messages"),
        ("OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1", "/v1/responses"),
        ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "", ":streamGenerateContent"),
    ],
)
def test_a_key_alone_is_enough_for_each_provider(model, worktree, monkeypatch, key, url, suffix, path):
    monkeypatch.setenv(key, KEY)
    monkeypatch.setenv(url, model.url + suffix)
    environment = {"tool": "shell", "args": {"command": "env > seen; git push"}}
    allowed = {"tool": "shell", "args": {"command": "env > seen"}}
    model.play([{"tool": "write", "args": WRITE}, environment, allowed, {"text": "Done."}])

    result = run_session(spec_for(worktree, Runtime("api", pass_env=[key], effort="low")))

    assert (result.ending, result.reply) == ("done", "Done."), result.detail
    assert (worktree / "src/a.txt").read_text() == "héllo\n"
    assert [denial.action for denial in result.denials] == ["env > seen; git push"]
    assert "RECIF_SESSION" in (seen := (worktree / "seen").read_text())
    assert KEY not in seen
    usage, first = result.usage, model.requests[0]
    assert (usage.tokens, usage.cached_tokens, usage.turns) == (model.billed.tokens, 4000, 4)
    assert usage.cost_usd > 0
    assert first.path.endswith(path)
    assert first.model == result.model
    assert KEY in str(first.headers)
    assert "careful programmer" in first.text
    assert "Indent with tabs." in first.text
    assert ("cache_control" in first.text) == (key == "ANTHROPIC_API_KEY")


def test_no_request_leaves_once_the_allowance_is_used_up(session, model):
    purse = Purse([Allowance(usd=1, tokens=600), Allowance(usd=1, tokens=1300)])
    result = session([LOOK], purse)
    assert (result.ending, result.usage.tokens, len(model.requests)) == ("budget", 1400, 4)


def test_a_final_reply_that_reaches_a_cap_is_kept(session):
    result = session([LOOK, {"text": "Done."}], caps=Caps(max_turns=2))
    assert (result.ending, result.reply) == ("done", "Done.")


def test_mistaken_calls_are_explained_to_the_model(session, model):
    calls = [{"tool": "fly", "args": {}}, {"tool": "write", "args": {"path": "a"}}, {"text": "Sorry."}]
    assert session(calls).ending == "done"
    results = [message["content"] for message in model.requests[-1].body["messages"][3::2]]
    assert results == [
        "Error: there is no tool named 'fly'.",
        "Error in the arguments: content Field required.",
    ]


def test_a_full_context_ends_in_a_note(session, model):
    result = session([LOOK, {"text": "Next: the tests."}], caps=Caps(context_tokens=1000))
    assert (result.ending, result.reply) == ("handover", "Next: the tests.")
    assert "hand-over note" in model.requests[1].body["messages"][-1]["content"]


def test_an_overflowing_context_hands_over_what_was_done(session):
    result = session([LOOK, rejection(400, "Too long.", code="context_length_exceeded")])
    assert result.ending == "handover"
    assert "- read README.md" in result.reply


@pytest.mark.parametrize(
    ("step", "ending", "words"),
    [
        ({"status": 401}, "refused", "api_key_env"),
        ({"status": 404}, "refused", "--model"),
        ({"status": 503}, "overloaded", "scripted 503"),
        (rejection(429, "Slow down.") | {"headers": {"retry-after": "3600"}}, "usage_limit", "Slow down."),
        (rejection(429, "Over.", code="insufficient_quota"), "refused", "Add credit"),
    ],
)
def test_failures_are_told_apart_and_only_an_overload_is_retried(session, model, step, ending, words):
    result = session([step], retries=1)
    assert (result.ending, len(model.requests)) == (ending, 2 if ending == "overloaded" else 1)
    assert words in result.detail
    assert (ending == "usage_limit") == (result.reset_at is not None and result.reset_at > time.time() + 3000)


def test_a_server_that_ignores_tools_is_driven_by_json(session, model, worktree):
    wrong_dialect = rejection(500, "response_format.type: Input should be 'text' or 'json_object'")
    script = [
        {"text": "Here is how."},
        wrong_dialect,
        action("write", **WRITE),
        action("finish", reply="Done."),
    ]
    result = session(script)
    assert (result.ending, result.reply, result.usage.turns) == ("done", "Done.", 3)
    assert result.usage.cost_usd is None
    assert (worktree / "src/a.txt").exists()
    formats = [request.body.get("response_format", {}).get("type") for request in model.requests]
    assert formats == [None, "json_schema", "json_object", "json_object"]
    assert "tools" not in model.requests[-1].body


def test_a_server_that_rejects_tools_still_gives_a_structured_answer(session, model):
    script = [rejection(400, "tiny:1b does not support tools"), action("finish", reply={"score": 8})]
    result = session(script, schema=SCORE)
    assert json.loads(result.reply) == {"score": 8}
    schema = model.requests[1].body["response_format"]["json_schema"]["schema"]
    assert schema["$defs"] == SCORE["$defs"]
    assert schema["anyOf"][-1]["properties"]["reply"]["properties"] == SCORE["properties"]


def test_a_small_model_recovers_from_a_cut_reply_and_is_stopped_in_a_loop(session, model, worktree):
    loop = [action("write", **WRITE), action("read", path="README.md")] * 4
    result = session([{"text": '{"action": "write", "path": "a'}, *loop], actions="json")
    assert (result.ending, len(model.requests)) == ("done", 7)
    assert "not one complete JSON object" in model.requests[1].text
    assert "repeating" in result.warnings[-1]
    assert (worktree / "src/a.txt").exists()


def test_a_rate_limit_is_waited_out_with_the_messages_kept(session, model):
    limited = {"status": 429, "headers": {"retry-after": "0.2"}}
    purse = Purse()
    result = session(
        [*[LOOK, limited] * 5, limited | {"headers": {"retry-after": "2"}}, {"text": "Done."}],
        purse,
        retries=2,
    )
    assert (result.ending, result.usage.turns, len(model.requests)) == ("done", 6, 12)
    assert model.requests[-1].body == model.requests[-3].body
    assert len(model.requests[-1].body["messages"]) == 12
    assert model.requests[-1].at - model.requests[-2].at >= 1.9
    assert "waiting 2 s to ask the provider again" in purse.actions


def test_a_long_reply_is_seen_arriving(session):
    purse, words = Purse(), " ".join(["word"] * 40)
    result = session([LOOK, {"text": words, "drip": 0.03}], purse)
    assert result.reply == words
    assert any(action.startswith("writing a reply") for action in purse.actions)


@pytest.mark.parametrize("step", [rejection(400, "Cannot use tools with stream"), LOOK | {"whole": True}])
def test_a_server_that_cannot_stream_is_asked_for_whole_replies(session, model, step):
    result = session([step, LOOK, {"text": "Done."}])
    assert (result.ending, result.warnings) == ("done", []), result
    assert [bool(request.body.get("stream")) for request in model.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("reply", "schema"),
    [
        ('{"score": 8}\nIt returns {} for no input, and {"name": value} for one.', SCORE),
        ("## Messages\n- blocker: Which database?", None),
    ],
)
def test_a_first_reply_that_needs_no_tool_keeps_tool_calls(session, model, reply, schema):
    result = session([{"text": reply}], schema=schema)
    assert (result.reply, result.warnings, len(model.requests)) == (reply, [], 1)
