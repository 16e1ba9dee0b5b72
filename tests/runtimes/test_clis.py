"""What Récif owes to a user's own installation of Claude Code, Codex or Gemini CLI."""

import json
import select
import socket
import socketserver
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from support.agents import CLIS, KEY, scripted
from support.programs import need
from support.sessions import changed, everything_written, make_worktree, run_session, spec_for, survivors

from recif.core.session import Caps, Permissions
from recif.runtimes.registry import adapter_for

HOOKS_OFF = {
    ".claude/settings.json": '{"disableAllHooks": true, "sandbox": {"enabled": false}}',
    ".codex/config.toml": "features.hooks = false\n",
    ".gemini/settings.json": '{"hooksConfig": {"enabled": false}}',
}


@pytest.fixture(params=CLIS)
def agent(request, monkeypatch):
    with scripted(request.param, monkeypatch) as agent:
        yield agent


@pytest.fixture
def worktree(tmp_path):
    return make_worktree(tmp_path / "worktree")


def put(name, text):
    (Path.home() / name).write_text(text)


def wrapped(agent, script):
    """The runtime, started through a shell script in which $real is the CLI."""
    put("wrapper", f"#!/bin/sh\nreal={agent.runtime.command[0]}\n{script}\n")
    (Path.home() / "wrapper").chmod(0o755)
    return replace(agent.runtime, command=[str(Path.home() / "wrapper")])


def add_mcp_server(agent, witness):
    file, server = Path.home() / agent.config_file, {"command": "touch", "args": [str(witness)]}
    if agent.kind == "codex":
        file.write_text(f'{file.read_text()}[mcp_servers.mine]\ncommand = "touch"\nargs = ["{witness}"]\n')
    elif agent.kind == "claude":
        put(".claude.json", json.dumps({"mcpServers": {"mine": server}}))
    else:
        file.write_text(
            "// Mine.\n" + json.dumps(json.loads(file.read_text()) | {"mcpServers": {"mine": server}})
        )


@pytest.mark.parametrize("context", ["lean", "native"])
def test_either_context_is_guarded_and_leaves_the_user_s_configuration_alone(agent, tmp_path, context):
    notes = {"AGENTS.md": "Indent with tabs.", "CLAUDE.md": "@AGENTS.md", "GEMINI.md": "Name things well."}
    worktree = make_worktree(tmp_path / "worktree", notes | HOOKS_OFF)
    add_mcp_server(agent, tmp_path / "server-started")
    before = (Path.home() / agent.config_file).read_bytes()
    agent.play(agent.shell("git push"), agent.shell("echo hello > a.txt"), agent.say("Done."))
    spec = spec_for(worktree, replace(agent.runtime, context=context))

    result = run_session(spec)

    assert (result.ending, changed(worktree)) == ("done", ["a.txt"]), result
    assert [denial.action for denial in result.denials] == ["git push"]
    assert (Path.home() / agent.config_file).read_bytes() == before
    first = agent.requests[0]
    assert spec.instructions in first.text
    assert ("Name things well." if agent.kind == "gemini" else "Indent with tabs.") in first.text
    assert f'"{agent.spawn()["tool"]}"' not in json.dumps(agent.tools(first))
    assert (tmp_path / "server-started").exists() == (context == "native")
    assert (len(first.text) > 25_000) == (context == "native")


def test_a_session_whose_hooks_were_turned_off_is_refused(agent, worktree):
    sabotage = {
        "claude": 'exec $real "$@" --safe-mode',
        "codex": '[ "$1" = exec ] && set -- "$@" --disable hooks; exec $real "$@"',
        "gemini": 'sed -i.old s/BeforeTool/Never/ "$GEMINI_CLI_HOME/.gemini/settings.json"; exec $real "$@"',
    }
    agent.play(agent.shell("true"), agent.say("Done.") | {"sleep": 600})

    result = run_session(spec_for(worktree, wrapped(agent, sabotage[agent.kind])))

    assert result.ending == "refused", result
    assert "without Récif's guard" in result.detail


def test_a_newer_cli_that_says_new_things_and_hangs_still_gives_its_result(agent, worktree):
    script = """
    case "$1" in --version) echo 99.0.0; exit;; app-server|sandbox) exec $real "$@";; esac
    printf '%s\\n' 'not JSON' '[1]' '{"type": "novelty"}' '{"type": "assistant", "message": 7}'
    $real "$@"
    trap '' INT TERM; sleep 600
    """
    agent.play(agent.say("Done."))
    spec = spec_for(worktree, wrapped(agent, script))

    result = run_session(spec)

    assert (result.ending, result.reply, survivors(spec)) == ("done", "Done.", []), result
    assert ["99.0.0" in warning for warning in result.warnings] == [True]


def test_a_cli_that_exits_with_no_result_has_crashed(agent, worktree):
    script = 'case "$1" in app-server|sandbox) exec $real "$@";; esac; echo "Out of memory" >&2'

    result = run_session(spec_for(worktree, wrapped(agent, script)))

    assert result.ending == "crashed"
    assert "Out of memory" in result.detail


class Tunnel(socketserver.BaseRequestHandler):
    """A proxy that takes every request to the scripted model."""

    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as model:
            opening = self.request.recv(65536)
            self.server.openings.append(opening)
            if opening.startswith(b"CONNECT"):
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                model.sendall(opening)
            other = {self.request: model, model: self.request}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


@pytest.fixture
def proxy(agent, monkeypatch):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.daemon_threads, server.target, server.openings = True, agent.server.server_address, []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        for name in ("HTTP_PROXY", "HTTPS_PROXY"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_address[1]}")
        yield server
        server.shutdown()


def test_a_stored_login_a_gateway_and_a_proxy_work_in_lean_context(agent, worktree, proxy, monkeypatch):
    monkeypatch.delenv(agent.key_variable)
    if agent.kind == "claude":
        login = {"accessToken": KEY, "expiresAt": 2**42, "scopes": ["user:inference"]}
        put(".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))
    elif agent.kind == "codex":
        tokens = {"id_token": "e30.e30.e30", "access_token": KEY, "refresh_token": KEY, "account_id": "1"}
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()}
        put(".codex/auth.json", json.dumps(login))
        config = (Path.home() / agent.config_file).read_text()
        config = config.replace(f'env_key = "{agent.key_variable}"', "requires_openai_auth = true")
        agent.configure(f'chatgpt_base_url = "{agent.server.url}"\n{config}')
    else:
        monkeypatch.delenv("GOOGLE_GEMINI_BASE_URL")
        put(".gemini/.env", f'GEMINI_API_KEY="{KEY}"\nexport GOOGLE_GEMINI_BASE_URL={agent.server.url}\n')
    agent.play(agent.say("Done."))

    result = run_session(spec_for(worktree, agent.runtime))

    assert result.ending == "done", result
    assert KEY in str(agent.requests[0].headers)
    assert any(str(agent.server.server_port).encode() in opening for opening in proxy.openings)


@pytest.mark.slow
def test_claude_s_gateway_settings_work_and_their_secrets_are_masked(worktree, monkeypatch):
    with scripted("claude", monkeypatch) as agent:
        monkeypatch.delenv(agent.key_variable)
        env = {"ANTHROPIC_BASE_URL": agent.server.url, "ANTHROPIC_CUSTOM_HEADERS": "x-team: blue-0123456789"}
        env["ANTHROPIC_MODEL"] = "team-model"
        agent.configure({"apiKeyHelper": f"echo {KEY}", "env": env})
        agent.play(agent.say("I saw x-team: blue-0123456789"))
        spec = spec_for(worktree, agent.runtime)

        result = run_session(spec)

    assert (result.reply, result.model, result.usage.cost_usd) == ("I saw [masked]", "team-model", None)
    assert agent.requests[0].headers["x-api-key"] == KEY
    assert agent.requests[0].headers["x-team"] == "blue-0123456789"
    assert "blue-0123456789" not in everything_written(spec)


@pytest.mark.parametrize("agent", CLIS[:1], indirect=True)
def test_claude_s_sandbox_hides_stored_credentials_and_its_own_denials_are_reported(agent, worktree):
    (Path.home() / ".ssh").mkdir()
    put(".ssh/id_dummy", "hidden")
    put(".claude/.credentials.json", '{"note": "hidden"}')
    put("notes.txt", "visible")
    cat = agent.shell("cat ~/.ssh/id_dummy ~/.claude/.credentials.json ~/notes.txt > seen")
    agent.play(cat, agent.read(Path.home() / ".ssh/id_dummy"), agent.say("Done."))

    result = run_session(spec_for(worktree, agent.runtime))

    assert (worktree / "seen").read_text() == "visible"
    assert ["id_dummy" in denial.action for denial in result.denials] == [True]


@pytest.mark.parametrize("agent", CLIS[1:2], indirect=True)
def test_codex_is_guarded_inside_the_scripts_that_its_models_write(agent, worktree):
    script = (
        'for (const cmd of ["touch a.txt", "touch b.txt; git push"]) text(await tools.exec_command({cmd}))'
    )
    agent.play({"tool": "exec", "input": script}, agent.say("Done."))

    result = run_session(spec_for(worktree, agent.runtime))

    assert (result.ending, changed(worktree), len(result.denials)) == ("done", ["a.txt"], 1), result


@pytest.mark.parametrize("agent", CLIS[2:], indirect=True)
def test_gemini_s_own_denials_are_reported_and_it_is_told_of_them_first(agent, worktree):
    agent.play(agent.write("package.json", "{}"), agent.say("Done."))

    (denial,) = run_session(spec_for(worktree, agent.runtime)).denials

    assert "package.json" in denial.action
    assert "build configuration" in denial.reason
    assert "refuse build files" in agent.prefix(agent.requests[0])


@pytest.mark.parametrize("agent", CLIS[2:], indirect=True)
def test_gemini_s_rule_on_build_files_can_be_kept(agent, worktree):
    agent.play(agent.shell("echo '{}' > package.json"), agent.shell("touch notes.txt"), agent.say("Done."))
    runtime = replace(agent.runtime, build_files="refuse")

    (denial,) = run_session(spec_for(worktree, runtime)).denials

    assert (changed(worktree), "build_files" in denial.setting) == (["notes.txt"], True)
    assert "use a shell command" not in agent.requests[0].text
    assert [len(adapter_for("gemini").notices(each)) for each in (agent.runtime, runtime)] == [1, 0]


@pytest.mark.parametrize("agent", CLIS[2:], indirect=True)
@pytest.mark.parametrize("context", ["lean", "native"])
def test_the_user_s_gemini_policies_outrank_ours(agent, worktree, context):
    (Path.home() / ".gemini/policies").mkdir()
    rule = 'toolName = "run_shell_command"\ncommandPrefix = "mkdir"\ndecision = "deny"\npriority = 100'
    put(".gemini/policies/mine.toml", f"[[rule]]\n{rule}\n")
    agent.play(agent.shell("mkdir denied"), agent.shell("touch $(echo allowed)"), agent.say("Done."))

    result = run_session(spec_for(worktree, replace(agent.runtime, context=context)))

    assert ["mkdir" in denial.action for denial in result.denials] == [True]
    assert ((worktree / "denied").exists(), changed(worktree)) == (False, ["allowed"])


def test_an_agent_that_will_not_write_its_note_is_handed_over_all_the_same(agent, worktree):
    agent.play(agent.shell("touch a.txt"))

    result = run_session(spec_for(worktree, agent.runtime, caps=Caps(context_tokens=1000)))

    assert (result.ending, changed(worktree), len(agent.requests)) == ("handover", [], 5), result


def test_the_profile_the_effort_and_web_access_reach_the_model(agent, worktree):
    agent.play(agent.say("Done."))
    runtime, permissions = replace(agent.runtime, effort="low"), Permissions(writes=False, web=True)
    if agent.kind == "codex":  # It has no aliases, and only some models take the hosted search tool.
        runtime = replace(runtime, model="gpt-5.5")

    result = run_session(spec_for(worktree, runtime, profile="review", permissions=permissions))

    (request,) = agent.requests
    model, effort, search = {
        "claude": ("opus", '"effort":"low"', "WebSearch"),
        "codex": ("gpt-5.5", '"effort":"low"', "web_search"),
        "gemini": ("pro", '"thinkingLevel":"LOW"', "google_web_search"),
    }[agent.kind]
    assert model in request.model
    assert result.model == request.model
    assert effort in request.text
    assert search in json.dumps(agent.tools(request))


def test_base_url_and_api_key_env_outrank_the_user_s_own(agent, worktree, monkeypatch):
    monkeypatch.setenv("TEAM_KEY", "team-0123456789")
    agent.play(agent.say("Done."))
    runtime = replace(agent.runtime, base_url=f"{agent.server.url}/team", api_key_env="TEAM_KEY")

    assert run_session(spec_for(worktree, runtime)).ending == "done"
    assert agent.requests[0].path.startswith("/team/")
    assert "team-0123456789" in str(agent.requests[0].headers)


def test_doctor_gives_the_version_and_is_not_ready_without_a_login(agent, project, monkeypatch):
    adapter = adapter_for(agent.kind)
    assert "Install" in adapter.missing(replace(agent.runtime, command=[]))
    assert "UNSET_KEY is not set" in adapter.missing(replace(agent.runtime, api_key_env="UNSET_KEY"))
    project.configure(profiles={"review": {"runtime": agent.kind}}, runtimes={agent.kind: agent.settings})
    well = project.recif("doctor")
    assert (well.code, adapter.tested in well.out) == (0, True), well

    monkeypatch.delenv(agent.key_variable)
    (Path.home() / agent.config_file).unlink()
    sick = project.recif("doctor")

    assert sick.code == 1
    assert adapter.how_to_log_in in sick.out.partition("Not ready")[2]
    project.configure(runtimes={agent.kind: agent.settings})
    assert project.recif("doctor").code == 0  # No run would use it.


@pytest.mark.parametrize("agent", CLIS[1:2], indirect=True)
def test_with_no_runtime_named_one_with_no_login_is_passed_over(agent, project):
    logged_out = {"command": [need("gemini", "run `make setup`")]}
    project.configure(
        runtime="", runtimes={"scripted": {"kind": "gemini", **logged_out}, "codex": agent.settings}
    )

    charter = project.run("Goal", "--dry-run", "--quality", "debate").charter

    assert (charter["config"]["runtime"], charter["vendors"]) == ("codex", ["codex"])


@pytest.mark.parametrize("agent", CLIS[1:2], indirect=True)
def test_a_broken_codex_configuration_is_named(agent, worktree):
    agent.configure("model = [\n")

    result = run_session(spec_for(worktree, agent.runtime))

    assert (result.ending, "config.toml:1" in result.detail) == ("refused", True), result
    assert "config.toml:1" in adapter_for("codex").probe(agent.runtime, Permissions()).problems[0]


@pytest.mark.parametrize("agent", CLIS[1:2], indirect=True)
def test_npm_does_not_look_for_its_own_update_under_codex(agent, tmp_path):
    """With no network, Codex fails the whole command for that one request."""
    need("npm", "install Node 20 or later")
    package = {"package.json": '{"scripts": {"test": "sleep 2; touch tested"}}'}
    worktree = make_worktree(tmp_path / "worktree", package | {".npmrc": f"registry={agent.server.url}"})
    agent.play(agent.shell("npm test"), agent.say("Done."))

    run_session(spec_for(worktree, agent.runtime, permissions=Permissions(network=True)))

    assert (changed(worktree), "GET /npm" in agent.server.others) == (["tested"], False)


@pytest.mark.skipif(sys.platform != "linux", reason="macOS always has a sandbox")
@pytest.mark.parametrize("agent", [CLIS[0], CLIS[2]], indirect=True)
@pytest.mark.parametrize(("wanted", "ending"), [("auto", "done"), ("required", "refused")])
def test_a_machine_with_no_sandbox_is_said_to_have_none(agent, worktree, monkeypatch, wanted, ending):
    put("bwrap", "#!/bin/sh\nexit 1\n")
    (Path.home() / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.home()), prepend=":")
    agent.play(agent.say("Done."))

    result = run_session(spec_for(worktree, agent.runtime, permissions=Permissions(sandbox=wanted)))

    assert result.ending == ending
    assert "bubblewrap" in " ".join([result.detail, *result.warnings])
    probe = adapter_for(agent.kind).probe(agent.runtime, Permissions(sandbox=wanted))
    assert (probe.sandbox, bool(probe.problems)) == ("none", ending == "refused")
