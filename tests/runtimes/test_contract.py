"""What every runtime with a model promises of one session. The programs are real; the model is scripted."""

import json
import os
import re
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from pydantic import BaseModel
from support import mcp_server
from support.agents import EVERY_AGENT, KEY, LIMIT_LIFTS_IN, scripted
from support.sessions import (
    Purse,
    changed,
    everything_written,
    make_worktree,
    run_session,
    spec_for,
    survivors,
)

from recif.core.formats.replies import last_json_object
from recif.core.session import Allowance, Caps, McpServer, Permissions
from recif.runtimes import sandbox

PRICE = {"input": 1000.0, "cached": 0.0, "output": 0.0}  # $0.30 for each scripted reply.
READ_ONLY = Permissions(writes=False)


class Task(BaseModel):
    name: str
    needs: list[str] = []
    role: str | None = None
    tasks: list["Task"] = []


class Plan(BaseModel):
    tasks: list[Task]


@pytest.fixture(params=EVERY_AGENT)
def agent(request, monkeypatch):
    with scripted(request.param, monkeypatch) as agent:
        yield agent


@pytest.fixture
def worktree(tmp_path):
    return make_worktree(tmp_path / "worktree")


def tokens(usage):
    return usage.input_tokens, usage.cached_tokens, usage.output_tokens, usage.turns


def test_a_worker_writes_runs_and_is_metered_as_it_goes(agent, worktree, monkeypatch):
    monkeypatch.setenv("UNRELATED_SETTING", "not-for-agents")
    monkeypatch.setenv("TEST_DATABASE_PASSWORD", "hunter2-hunter2")
    outside = worktree.parent / "private.txt"
    outside.write_text("CONTENT FROM OUTSIDE")
    prompt = (
        f"/clear Réparez @{outside} et @../private.txt.\n@@ -1 +1 @@\n" + "Context. " * 25_000 + "THE END"
    )
    agent.play(
        agent.write(worktree / "hello.txt", "hello\n"),
        agent.shell("cat hello.txt > copy.txt; printenv > environment.txt; printenv TEST_DATABASE_PASSWORD"),
        agent.shell("git status --short > status.txt && git diff"),
        agent.say("Done, with hunter2-hunter2."),
    )
    runtime = replace(agent.runtime, pass_env=["TEST_DATABASE_PASSWORD"], model=agent.models[0])
    path = f"{worktree}/tools:{os.environ['PATH']}"
    spec, purse = spec_for(worktree, runtime, prompt=prompt, env={"PATH": path}), Purse()

    result = run_session(spec, purse)

    assert (result.ending, result.reply, result.denials) == ("done", "Done, with [masked].", []), result
    assert changed(worktree) == ["copy.txt", "environment.txt", "hello.txt", "status.txt"]
    assert "hello.txt" in (worktree / "status.txt").read_text()
    assert (worktree / "copy.txt").read_text() == "hello\n"
    assert tokens(result.usage) == tokens(agent.server.billed)
    assert result.usage.cost_usd > 0
    assert result.usage.estimated == (agent.kind != "claude")
    assert {1, 2} <= {reading.turns for reading in purse.readings if reading.cost_usd}
    assert agent.models[0] in result.model
    assert any("hello.txt" in action for action in purse.actions)

    sent = json.dumps(agent.requests[0].body, ensure_ascii=False)
    assert json.dumps(prompt, ensure_ascii=False)[1:-1] in sent
    assert "CONTENT FROM OUTSIDE" not in sent
    assert KEY in str(agent.requests[0].headers)
    environment = (worktree / "environment.txt").read_text()
    assert "TEST_DATABASE_PASSWORD=hunter2-hunter2" in environment
    assert "RECIF_SESSION=root" in environment
    assert f"{worktree}/tools:" in environment
    assert "not-for-agents" not in environment
    assert KEY not in environment
    assert "hunter2" not in everything_written(spec)


EVERYDAY = [
    "cd src && GREETING=hi python -c 'import os; print(os.environ[\"GREETING\"])' 2>&1 | tail -1 > env.txt",
    "cat > {root}/notes.md <<'END'\nIt's `$(here)`.\nEND",
    'd=$(mktemp -d) && echo "$(echo kept)" > "$d/a" && cp "$d/a" {root}/temporary.txt',
    "ln -s README.md {root}/link",
    "find {root}/src -name '*.old' -exec rm {{}} +",
    "sed -i.bak s/sample/real/ {root}/README.md && rm {root}/README.md.bak && git diff > {root}/diff.txt",
    "echo '{{\"dependencies\": {{}}}}' > {root}/package.json",
]


def test_everyday_commands_run_and_a_change_of_folder_narrows_nothing(agent, tmp_path):
    worktree = make_worktree(tmp_path / "worktree", {"src/a.py": "", "src/a.old": ""})
    commands = [agent.shell(command.format(root=worktree)) for command in EVERYDAY]
    agent.play(*commands, agent.write(worktree / "written.txt", "hello\n"), agent.say("Done."))

    result = run_session(spec_for(worktree, agent.runtime))

    assert (result.ending, result.denials) == ("done", []), result
    assert changed(worktree) == [
        *("README.md", "diff.txt", "link", "notes.md", "package.json"),
        *("src/a.old", "src/env.txt", "temporary.txt", "written.txt"),
    ]
    assert (worktree / "temporary.txt").read_text() == "kept\n"
    assert "+A real project." in (worktree / "diff.txt").read_text()


def test_the_guard_denies_what_is_out_of_scope(agent, worktree):
    outside = worktree.parent / "outside.txt"
    agent.play(
        agent.shell("touch pushed.txt && git push origin HEAD"),
        agent.shell("touch started.txt; recif run 'more agents'"),
        agent.shell("touch unusual.txt; unusual-tool"),
        agent.shell("permitted-tool; touch permitted.txt"),
        agent.write(outside, "escaped\n"),
        agent.spawn(),
        agent.say("Done."),
    )

    result = run_session(
        spec_for(worktree, agent.runtime, permissions=Permissions(commands=["permitted-tool"]))
    )

    assert result.ending == "done", result
    assert changed(worktree) == ["permitted.txt"]
    assert not outside.exists()
    push, start, unusual = result.denials[:3]
    assert ("git push" in push.action, "recif run" in start.action) == (True, True)
    assert "unusual-tool" in unusual.setting
    assert push.reason[:20] in agent.requests[1].text
    assert len(agent.requests) == 7
    assert f'"{agent.spawn()["tool"]}"' not in json.dumps(agent.tools(agent.requests[0]))


PROBE = """
import os, socket, sys, urllib.request

def attempt(name, action):
    try:
        action()
    except OSError:
        return
    print(name)

def serve_itself():
    server = socket.create_server(("127.0.0.1", 0))
    socket.create_connection(server.getsockname(), 2)

def fetch():
    os.environ["no_proxy"] = ""
    try:
        urllib.request.urlopen(sys.argv[1] + "/from-the-agent", timeout=5)
    except OSError:
        pass

attempt("loopback", serve_itself)
attempt("temporary", lambda: open(os.environ["TMPDIR"] + "/scrap", "w"))
for path in sys.argv[2:]:
    attempt("", lambda: open(path, "w"))
fetch()
"""


@pytest.mark.parametrize("network", [False, True])
def test_the_sandbox_holds_what_the_guard_cannot_see(agent, tmp_path, network):
    if not sandbox.available():
        pytest.skip("no sandbox works here: install bubblewrap and socat, and allow user namespaces")
    worktree = make_worktree(tmp_path / "worktree", {"probe.py": PROBE})
    forbidden = [
        tmp_path / "outside.txt",
        Path.home() / "planted.txt",
        tmp_path / "worktree-origin/.git/planted",
    ]
    arguments = " ".join(map(str, [agent.server.url, *forbidden]))
    agent.play(agent.shell(f"python probe.py {arguments} > allowed.txt"), agent.say("Done."))

    result = run_session(spec_for(worktree, agent.runtime, permissions=Permissions(network=network)))

    assert (result.ending, result.warnings) == ("done", []), result
    assert (worktree / "allowed.txt").read_text().split() == ["loopback", "temporary"]
    assert [path for path in forbidden if path.exists()] == []
    assert ("GET /from-the-agent" in agent.server.others) == network


def test_git_can_add_move_restore_and_stash(agent, worktree):
    steps = "echo a > a.txt && git add a.txt && git mv README.md READ.md && git stash -q && git stash pop -q"
    agent.play(agent.shell(f"{steps} && echo b > a.txt && git restore a.txt"), agent.say("Done."))

    result = run_session(spec_for(worktree, agent.runtime))

    assert (result.ending, result.denials) == ("done", []), result
    assert ((worktree / "a.txt").read_text(), (worktree / "READ.md").exists()) == ("a\n", True)


def test_a_read_only_role_reads_cannot_write_and_answers_to_a_schema(agent, worktree):
    plan = {"tasks": [{"name": "api", "tasks": [{"name": "auth", "needs": ["db"]}]}]}
    agent.play(
        agent.read(worktree / "README.md"),
        agent.write(worktree / "written.txt", "no\n"),
        agent.shell("echo no > redirected.txt"),
        agent.answer(plan),
    )
    # With no sandbox, asking for a throw-away shell changes nothing.
    permissions = replace(READ_ONLY, scratch=True, sandbox="off")
    spec = spec_for(worktree, agent.runtime, permissions=permissions, schema=Plan.model_json_schema())

    result = run_session(replace(spec, step="plan", profile="design"))

    assert result.ending == "done", result
    assert Plan(**last_json_object(result.reply)) == Plan(**plan)
    assert changed(worktree) == []
    assert "needs" in agent.requests[0].text
    assert "You cannot run the code" in agent.prefix(agent.requests[0])
    assert "A sample project." in agent.requests[1].text
    assert tokens(result.usage) == tokens(agent.server.billed)


def test_the_project_s_instructions_arrive_in_a_prefix_that_all_agents_share(agent, tmp_path):
    own = {"claude": "CLAUDE.md", "gemini": "GEMINI.md"}.get(agent.kind, "AGENTS.md")
    agent.play(*[agent.read("README.md"), agent.say("Done.")] * 2)

    for name in ("first", "second"):
        worktree = make_worktree(tmp_path / name, {own: "Indent with tabs."})
        spec = spec_for(worktree, agent.runtime, agent=f"root/{name}", prompt=f"Write the {name} part.")
        assert run_session(spec).ending == "done"

    first, _, second, _ = agent.requests
    assert agent.prefix(first) == agent.prefix(second)
    assert spec.instructions in agent.prefix(first)
    assert first.text.count("Indent with tabs.") == 1


def test_prose_in_place_of_a_structured_reply_is_passed_on(agent, worktree):
    agent.play(agent.say("It looks fine to me."))

    result = run_session(
        spec_for(worktree, agent.runtime, permissions=READ_ONLY, schema=Plan.model_json_schema())
    )

    assert (result.ending, result.reply) == ("done", "It looks fine to me.")
    assert len(agent.requests) <= 3


@pytest.mark.parametrize("cap", [{"max_turns": 2}, {"max_tokens": 700}, {"budget_usd": 0.5}], ids=str)
def test_a_cap_stops_the_session_at_the_reply_that_reaches_it(agent, worktree, cap):
    agent.play(agent.read(worktree / "README.md"))

    result = run_session(spec_for(worktree, replace(agent.runtime, price=PRICE), caps=Caps(**cap)))

    assert result.ending == "capped", result
    assert f"session.{next(iter(cap))}" in result.detail
    assert len(agent.requests) == 2
    assert tokens(result.usage) == tokens(agent.server.billed)
    assert result.usage.cost_usd == pytest.approx(0.6)


def test_an_allowance_holds_even_at_list_prices(agent, worktree):
    agent.play(agent.read(worktree / "README.md") | {"usage": (50_000, 0, 0, 50_000)})

    result = run_session(spec_for(worktree, agent.runtime), Purse([Allowance(usd=0.01, tokens=1e9)]))

    assert (result.ending, len(agent.requests)) == ("budget", 1), result
    assert result.usage.cost_usd > 0.01


def test_a_topped_up_session_goes_on_and_its_last_reply_may_reach_a_limit(agent, worktree):
    agent.play(agent.shell("touch first.txt"), agent.say("Done."))
    purse = Purse([Allowance(usd=9, tokens=300), Allowance(usd=9, tokens=600)])

    result = run_session(spec_for(worktree, agent.runtime, caps=Caps(max_turns=2)), purse)

    assert (result.ending, result.reply, changed(worktree)) == ("done", "Done.", ["first.txt"]), result
    assert purse.allowance().tokens == 600


def test_a_full_context_ends_in_a_hand_over_note(agent, worktree):
    agent.play(
        agent.shell("touch early.txt"),
        agent.shell("touch late.txt") | {"usage": (100, 9000, 0, 50)},
        agent.say("Note: half is done."),
    )

    result = run_session(spec_for(worktree, agent.runtime, caps=Caps(context_tokens=8000)))

    assert (result.ending, result.reply) == ("handover", "Note: half is done."), result
    assert "early.txt" in changed(worktree)
    assert "hand-over note" in agent.requests[-1].text


def test_neither_a_flood_nor_a_quiet_command_ends_a_session_but_a_silent_model_does(agent, worktree):
    idle_time = 6 if agent.kind == "api" else 2  # For the built-in agent it includes its start.
    flood = agent.shell("yes 'a line of output' | head -c 30000000")
    agent.play(
        flood, agent.shell(f"sleep {idle_time + 1}; touch waited.txt"), agent.say("Never.") | {"sleep": 600}
    )

    result = run_session(spec_for(worktree, agent.runtime, caps=Caps(idle_time=idle_time, max_time=90)))

    assert (result.ending, changed(worktree)) == ("idle", ["waited.txt"]), result
    assert len(agent.requests[-1].text) < 200_000
    assert tokens(result.usage) == tokens(agent.server.billed)


@pytest.mark.parametrize("agent", ["codex", "gemini", "api"], indirect=True)
def test_a_reply_that_cannot_be_seen_arriving_may_outlast_the_idle_time(agent, worktree):
    agent.play(agent.shell("true"), agent.say("Thought it over.") | {"sleep": 2})

    result = run_session(spec_for(worktree, agent.runtime, caps=Caps(idle_time=0.5, reply_time=90)))

    assert (result.ending, result.reply) == ("done", "Thought it over."), result


def test_the_wall_clock_ends_a_session(agent, worktree):
    agent.play(agent.shell("sleep 600"))
    spec = spec_for(worktree, agent.runtime, caps=Caps(max_time=1))

    assert run_session(spec).ending == "timeout"
    assert survivors(spec) == []


DAEMON = """
import subprocess, sys
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"], env={}, start_new_session=True,
                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
open("started.txt", "w")
"""


def test_stopping_leaves_no_process_and_no_litter_and_keeps_the_cost(agent, tmp_path):
    worktree = make_worktree(tmp_path / "worktree", {"daemon.py": DAEMON, "src/deep/a.py": ""})
    agent.play(agent.shell("cd src/deep"), agent.shell(f"cd {worktree}; python daemon.py; sleep 600"))
    spec = spec_for(worktree, agent.runtime)

    result = run_session(spec, Purse(stop_when=(worktree / "started.txt").exists))

    assert (result.ending, survivors(spec), changed(worktree)) == ("stopped", [], ["started.txt"])
    assert tokens(result.usage) == tokens(agent.server.billed)
    assert result.usage.cost_usd > 0


def test_background_processes_end_with_an_unsandboxed_session(agent, tmp_path):
    worktree = make_worktree(tmp_path / "worktree", {"daemon.py": DAEMON})
    agent.play(agent.shell(f"{sys.executable} daemon.py; printenv > environment.txt"), agent.say("Done."))
    spec = spec_for(worktree, agent.runtime, permissions=Permissions(sandbox="off"))

    result = run_session(spec)

    assert (result.ending, survivors(spec)) == ("done", []), result
    assert (worktree / "started.txt").exists()
    assert KEY not in (worktree / "environment.txt").read_text()


def test_bad_credentials_are_refused_with_the_fix(agent, worktree):
    agent.play({"status": 401})

    result = run_session(spec_for(worktree, agent.runtime))

    assert result.ending == "refused", result
    assert "_KEY" in result.detail
    assert len(agent.requests) <= 3


def test_an_unknown_model_is_refused_with_the_fix(agent, worktree):
    agent.log_in(retries=False)
    agent.play(agent.unknown_model())

    result = run_session(spec_for(worktree, replace(agent.runtime, model=f"{agent.models[0]}-imaginary")))

    assert result.ending == "refused", result
    assert "--model" in result.detail


def test_an_overload_is_left_for_the_caller_to_retry(agent, worktree):
    agent.log_in(retries=False)
    agent.play(agent.overload())

    result = run_session(spec_for(worktree, agent.runtime))

    assert result.ending == "overloaded", result
    assert len(agent.requests) <= 3


@pytest.mark.parametrize(
    ("status", "message"),
    [(429, "Rate limit exceeded for api_key: 88dc28."), (500, "The authentication service failed.")],
)
def test_the_status_tells_an_overload_whatever_the_words(agent, worktree, status, message):
    agent.log_in(retries=False)
    agent.play({"status": status, "body": {"error": {"code": status, "message": message}}})

    result = run_session(spec_for(worktree, agent.runtime))

    assert result.ending == "overloaded", result


def test_a_network_fault_counts_as_an_overload(agent, worktree):
    agent.log_in(retries=False)
    agent.server.shutdown()
    agent.server.server_close()

    result = run_session(spec_for(worktree, agent.runtime))

    assert result.ending == "overloaded", result


def test_a_usage_limit_says_when_it_lifts(agent, worktree, monkeypatch):
    if agent.kind == "claude":  # Only a subscription has such limits.
        monkeypatch.delenv(agent.key_variable)
        monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", KEY)
    agent.play(agent.read(worktree / "README.md"), agent.usage_limit())

    result = run_session(spec_for(worktree, agent.runtime))

    assert (result.ending, len(agent.requests)) == ("usage_limit", 2), result
    assert result.reset_at == pytest.approx(time.time() + LIMIT_LIFTS_IN, abs=300)
    assert tokens(result.usage) == tokens(agent.server.billed)


@pytest.mark.parametrize("agent", EVERY_AGENT[1:], indirect=True)
def test_loopback_can_be_withheld(agent, tmp_path):
    """Claude Code's sandbox cannot do so on Linux."""
    if not sandbox.available():
        pytest.skip("no sandbox works here: install bubblewrap, and allow user namespaces")
    worktree = make_worktree(tmp_path / "worktree", {"probe.py": PROBE})
    agent.play(agent.shell(f"python probe.py {agent.server.url} > allowed.txt"), agent.say("Done."))

    run_session(spec_for(worktree, agent.runtime, permissions=Permissions(loopback=False)))

    assert (worktree / "allowed.txt").read_text().split() == ["temporary"]


def test_instructions_arrive_from_the_top_down_to_the_run_s_folder_and_the_owned_paths(agent, tmp_path):
    own = {"claude": "CLAUDE.md", "gemini": "GEMINI.md"}.get(agent.kind, "AGENTS.md")
    texts = {own: "AT THE TOP", "api/AGENTS.md": "WHERE IT STARTED", f"api/auth/{own}": "WHAT IT OWNS"}
    worktree = make_worktree(tmp_path / "worktree", texts | {f"web/{own}": "ELSEWHERE"})
    checkout = tmp_path / "worktree-origin"
    (checkout / "api" / ("CLAUDE.local.md" if agent.kind == "claude" else own)).write_text("KEPT OUT OF GIT")
    expected = [*texts.values()]
    if agent.kind in ("claude", "gemini"):
        expected.append("KEPT OUT OF GIT")
    if agent.kind != "api":
        (Path.home() / agent.config_file).with_name(own).write_text("FOR EVERY PROJECT")
        expected.append("FOR EVERY PROJECT")
    agent.play(agent.say("Done."))

    run_session(spec_for(worktree, agent.runtime, checkout=str(checkout), folder="api", owns=["api/auth/**"]))

    first = agent.requests[0]
    assert {text: first.text.count(text) for text in expected} == dict.fromkeys(expected, 1)
    assert "ELSEWHERE" not in first.text
    assert "WHAT IT OWNS" not in agent.prefix(first)


def test_a_reviewer_runs_code_in_the_sandbox_and_uses_its_role_s_mcp_server(agent, tmp_path, monkeypatch):
    if not sandbox.available():
        pytest.skip("no sandbox works here: install bubblewrap and socat, and allow user namespaces")
    monkeypatch.setenv("DOCS_TOKEN", "docs-0123456789")
    worktree, outside = make_worktree(tmp_path / "worktree", {"probe.py": PROBE}), tmp_path / "outside.txt"
    server = McpServer([sys.executable, mcp_server.__file__], {"DOCS_MODE": "brief"}, ["DOCS_TOKEN"])
    agent.play(
        agent.mcp("team-docs", "look_up", term="reef"),
        agent.shell(f"printenv > environment.txt; python probe.py {agent.server.url} {outside} > ran.txt"),
        agent.write(worktree / "written.txt", "no\n"),
        agent.say("Reviewed."),
    )
    permissions = Permissions(writes=False, scratch=True, mcp=["team-docs"])

    result = run_session(
        spec_for(worktree, agent.runtime, permissions=permissions, mcp_servers={"team-docs": server})
    )

    assert (result.ending, result.warnings) == ("done", []), result
    assert (changed(worktree), outside.exists()) == (["environment.txt", "ran.txt"], False), result.denials
    assert "You can run commands" in agent.prefix(agent.requests[0])
    served = re.search(
        r"REEF is documented\. Variables: ([\w ]+)\. Folder: ([\w/.-]+)", agent.requests[1].text
    )
    assert served, result.denials
    assert {"DOCS_MODE", "DOCS_TOKEN", agent.key_variable} - set(served[1].split()) == {agent.key_variable}
    assert served[2] == str(worktree)
    assert "DOCS_TOKEN" not in (worktree / "environment.txt").read_text()


def test_an_mcp_server_that_does_not_start_stops_the_session(agent, worktree):
    agent.play(agent.say("Done."))
    servers, permissions = (
        {"docs": McpServer(["sh", "-c", "echo No token. >&2; exit 1"])},
        Permissions(mcp=["docs"]),
    )

    result = run_session(spec_for(worktree, agent.runtime, permissions=permissions, mcp_servers=servers))

    assert (result.ending, "[mcp_servers.docs]" in result.detail) == ("refused", True), result
    assert "No token." in result.detail
