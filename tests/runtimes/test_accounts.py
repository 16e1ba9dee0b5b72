"""Who pays: what Récif says, and the credential that the real CLI then sends."""

import json
import os
import threading
import time
from base64 import urlsafe_b64encode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.agents import CLIS, KEY, scripted
from support.sessions import make_worktree, run_session, spec_for

from recif.core.session import Runtime
from recif.runtimes.accounts import at
from recif.runtimes.clis.claude_login import ClaudeLogin
from recif.runtimes.clis.codex_login import CodexLogin
from recif.runtimes.clis.gemini_login import GeminiLogin
from recif.runtimes.environment import inherited
from recif.runtimes.registry import adapter_for

LOGIN = "subscription-0123456789"
CLAIMS = {
    "https://api.openai.com/auth": {
        "chatgpt_account_id": "1",
        "chatgpt_user_id": "1",
        "chatgpt_plan_type": "plus",
    }
}
IDENTITY = f"e30.{urlsafe_b64encode(json.dumps(CLAIMS).encode()).decode().rstrip('=')}.e30"


@pytest.fixture(params=CLIS[:2])
def agent(request, monkeypatch):
    with scripted(request.param, monkeypatch) as agent:
        # With a login, a CLI may call its vendor for other things. This proxy turns all of that down.
        monkeypatch.setenv("HTTPS_PROXY", agent.server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield agent


@pytest.fixture
def worktree(tmp_path):
    return make_worktree(tmp_path / "worktree")


def put(name, content):
    (Path.home() / name).parent.mkdir(exist_ok=True)
    (Path.home() / name).write_text(content if isinstance(content, str) else json.dumps(content))


def subscribe(agent, refreshed=None):
    """Stores a subscription's login, as the CLI's own command would."""
    if agent.kind == "claude":
        login = {
            "accessToken": LOGIN,
            "expiresAt": 2**42,
            "scopes": ["user:inference"],
            "subscriptionType": "max",
        }
        return put(".claude/.credentials.json", {"claudeAiOauth": login})
    tokens = {"id_token": IDENTITY, "access_token": LOGIN, "refresh_token": "first", "account_id": "1"}
    when = (refreshed or datetime.now(UTC)).isoformat()
    put(".codex/auth.json", {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": when})
    config = (Path.home() / agent.config_file).read_text()
    config = config.replace(f'env_key = "{agent.key_variable}"', "requires_openai_auth = true")
    return agent.configure(f'chatgpt_base_url = "{agent.server.url}"\n{config}')


def test_a_stray_key_is_named_and_a_setting_chooses_who_pays(agent, worktree, monkeypatch):
    variable = "ANTHROPIC_API_KEY" if agent.kind == "claude" else "CODEX_API_KEY"
    monkeypatch.setenv(variable, KEY)
    subscribe(agent)

    for login, named, sent in (("auto", variable, KEY), ("subscription", "subscription", LOGIN)):
        agent.play(agent.say("Done."))
        runtime = replace(agent.runtime, login=login)
        account = adapter_for(agent.kind).account(runtime)

        assert run_session(spec_for(worktree, runtime)).ending == "done"
        assert named in account.payer
        assert ("not to your" in account.warning) == (login == "auto")
        assert [each for each in (KEY, LOGIN) if each in str(agent.requests[0].headers)] == [sent]

    monkeypatch.delenv(variable)
    agent.play(agent.say("Done."))
    result = run_session(spec_for(worktree, replace(agent.runtime, login="key")))
    assert (result.ending, "no key was found" in result.detail, agent.requests) == ("refused", True, [])


class TokenService(BaseHTTPRequestHandler):
    """Takes each refresh token once."""

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.asked.append(self.path)
        first = len(self.server.asked) == 1
        time.sleep(1)
        fresh = {"id_token": IDENTITY, "access_token": "renewed-0123456789", "refresh_token": "second"}
        body = json.dumps(fresh if first else {"error": {"code": "refresh_token_reused"}}).encode()
        self.send_response(200 if first else 401)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("agent", CLIS[1:2], indirect=True)
def test_codex_sessions_that_start_together_share_a_new_home_and_one_refresh(agent, worktree, monkeypatch):
    subscribe(agent, refreshed=datetime(2020, 1, 1, tzinfo=UTC))
    agent.play(agent.say("Done."))
    runtime = replace(agent.runtime, pass_env=["CODEX_REFRESH_TOKEN_URL_OVERRIDE"])
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenService) as service, ThreadPoolExecutor() as pool:
        service.asked = []
        threading.Thread(target=service.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv(runtime.pass_env[0], f"http://127.0.0.1:{service.server_port}/token")
        results = list(pool.map(run_session, [spec_for(worktree, runtime) for _ in range(4)]))
        service.shutdown()

    assert [result.detail for result in results if result.ending != "done"] == []
    assert len(service.asked) == 1
    assert ["renewed" in str(request.headers) for request in agent.requests] == [True] * 4


@pytest.mark.parametrize("agent", CLIS[:1], indirect=True)
def test_a_cloud_s_key_reaches_claude_code_and_not_its_commands(agent, worktree, monkeypatch):
    monkeypatch.delenv(agent.key_variable)
    cloud = {"CLAUDE_CODE_USE_MANTLE": "1", "AWS_REGION": "us-east-1", "AWS_BEARER_TOKEN_BEDROCK": KEY}
    for name, value in (cloud | {"ANTHROPIC_BEDROCK_MANTLE_BASE_URL": agent.server.url}).items():
        monkeypatch.setenv(name, value)
    # Its first request only tries the model.
    agent.play(agent.say("Hello."), agent.shell("printenv > environment.txt"), agent.say("Done."))
    runtime = replace(agent.runtime, pass_env=["AWS_EC2_METADATA_DISABLED"])
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")

    result = run_session(spec_for(worktree, runtime))

    assert result.ending == "done", result
    assert KEY in str(agent.requests[0].headers)
    assert KEY not in (worktree / "environment.txt").read_text()
    assert "Amazon Bedrock" in adapter_for("claude").account(runtime).payer


@pytest.mark.parametrize("agent", CLIS[2:], indirect=True)
def test_a_leftover_google_sign_in_does_not_hide_a_key(agent, worktree, monkeypatch):
    settings = json.loads((Path.home() / agent.config_file).read_text())
    agent.configure(settings | {"security": {"auth": {"selectedType": "oauth-personal"}}})
    agent.play(agent.say("Done."))

    assert run_session(spec_for(worktree, agent.runtime)).ending == "done"
    assert "billed to the API key in GEMINI_API_KEY" in adapter_for("gemini").account(agent.runtime).warning
    monkeypatch.delenv(agent.key_variable)
    assert "ended for personal accounts" in adapter_for("gemini").account(agent.runtime).problem


@pytest.mark.parametrize(
    ("login", "variables", "kind"),
    [
        ("auto", {"GOOGLE_CLOUD_PROJECT": "p", "GEMINI_API_KEY": KEY}, "oauth-personal"),
        ("key", {"GOOGLE_CLOUD_PROJECT": "p", "GEMINI_API_KEY": KEY}, "gemini-api-key"),
        ("subscription", {"GEMINI_API_KEY": KEY}, "oauth-personal"),
        ("auto", {"GOOGLE_GENAI_USE_VERTEXAI": "true"}, "vertex-ai"),
    ],
)
def test_a_code_assist_licence_keeps_its_google_sign_in(login, variables, kind):
    put(".gemini/settings.json", {"security": {"auth": {"selectedType": "oauth-personal"}}})

    assert GeminiLogin(Runtime(login=login), variables).kind == kind


def test_a_cloud_s_variables_are_passed_only_to_a_cli_that_runs_on_it(monkeypatch):
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "0")
    assert ClaudeLogin(Runtime()).variables() == CodexLogin(Runtime()).cloud_variables() == {}

    monkeypatch.setenv("CLAUDE_CODE_USE_ANTHROPIC_AWS", "1")
    put(".codex/config.toml", 'model_provider = "amazon-bedrock"')

    assert (
        ClaudeLogin(Runtime()).variables()
        == CodexLogin(Runtime()).cloud_variables()
        == {"AWS_PROFILE": "work"}
    )


def test_toolchain_managers_are_inherited_without_their_tokens(monkeypatch):
    kept = {"NODE_USE_SYSTEM_CA", "GEM_HOME", "ASDF_DATA_DIR", "MISE_ENV", "NIX_PATH", "DOTNET_ROOT"}
    withheld = {"MISE_GITHUB_TOKEN", "ASDF_GITHUB_API_TOKEN", "NIX_CONFIG"}
    for name in kept | withheld:
        monkeypatch.setenv(name, os.devnull)

    assert inherited().keys() & (kept | withheld) == kept
    assert "MISE_GITHUB_TOKEN" in inherited(["MISE_GITHUB_TOKEN"])


def test_only_the_host_of_a_gateway_is_shown():
    assert (
        at("a key", "https://me:secret@gateway.example:8443/v1/secret?key=x")
        == "a key, at gateway.example:8443"
    )
