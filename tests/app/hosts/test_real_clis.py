"""Every kind of team, and Récif itself, inside the real Claude Code, Codex and Gemini CLI.

Only the model is scripted. The CLIs start slowly, so one session is given all the teams at once.
"""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.agents import scripted
from support.programs import need
from support.project import RECIF, eventually
from support.teams import BLUEPRINT, FACT, PORT, crew, events, write

import recif
from recif.app.hosts import plugin
from recif.app.memory.facade import Memory
from recif.app.project import Project
from recif.app.run.outputs import current_result
from recif.app.teams import installation, share
from recif.app.teams.generate import generate
from recif.teams.folder import load

pytestmark = pytest.mark.slow

REPOSITORY = Path(__file__).parents[3]
CLIS = ("claude", "codex", "gemini")
KINDS = ("one-agent", "whole-team", "imported", "dev-squad", "marketing", "research", "finance")
HEADLESS = {
    "claude": ["--print", "--allowedTools", "Bash,mcp__recif", "--"],
    "codex": ["exec"],
    "gemini": ["--model", "gemini-3.8-flash", "--prompt"],
}
IMPORTED = {
    "CLAUDE.md": "Soundings are in fathoms.\n",
    "agents/Leadsman.md": "---\ndescription: Sounds: the depth\ntools: Read, Edit\n---\nYou heave it.\n",
    "skills/arm_lead/skill.md": "---\ndescription: Arms the lead with tallow\nversion: 1.10\n---\nFill it.\n",
}


@pytest.fixture(autouse=True)
def quiet_clis(scrubbed_environment, monkeypatch):
    for name in ("DISABLE_TELEMETRY", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"):
        monkeypatch.setenv(name, "1")
    for name in ("GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_TRUST_WORKSPACE"):
        monkeypatch.setenv(name, "true")


def cli(program, *arguments, cwd=None):
    command = [need(program, "run `make setup`"), *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd or Path.home(), input="", capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def converse(agent, folder, *script, prompt="Hello"):
    """All that the model was sent."""
    agent.play(*script or [agent.say("Hello.")])
    offline = ["-c", "features.remote_plugin=false"] if agent.kind == "codex" else []
    cli(agent.kind, *offline, *HEADLESS[agent.kind], prompt, cwd=folder)
    return json.dumps([request.body for request in agent.requests], ensure_ascii=False)


def sent(text):
    return json.dumps(text, ensure_ascii=False)[1:-1]


def status_of(project):
    return current_result(Project.find(project.root).run())


def make(project, kind):
    """A team of that kind, as a name or a path."""
    folder = project.desk / kind
    if kind == "imported":
        share.import_team(write(project.desk / "source", IMPORTED), folder)
    elif kind in ("one-agent", "whole-team"):
        skill = BLUEPRINT["skills"][0] | {"name": f"datum-{kind}", "description": f"Checks it for {kind}."}
        project.script(f"if step == 'design': say({BLUEPRINT | {'skills': [skill]}!r})")
        asyncio.run(
            generate(
                "Tides",
                folder,
                single=kind == "one-agent",
                evolve=False,
                refresh=False,
                options={"project_dir": project.root},
            )
        )
    return str(folder) if folder.exists() else kind


@pytest.fixture
def packages(project):
    published = [share.publish(make(project, kind), project.desk / "public" / kind) for kind in KINDS]
    assert [each.findings for each in published] == [[]] * len(KINDS)
    return [load(each.folder) for each in published]


def missing(team, told):
    wanted = [team.instructions, *(skill.description for skill in team.skills), f"{team.name}-memory"]
    return [text for text in wanted if sent(text) not in told]


def test_the_validators_pass_every_kind_of_team_and_recifs_own_plugin(packages, monkeypatch):
    from skills_ref import validate

    with scripted("gemini", monkeypatch):
        for folder in (*(team.folder for team in packages), plugin.PLUGIN):
            cli("claude", "plugin", "validate", folder)
            cli("gemini", "extensions", "validate", folder)
            assert {skill.name: validate(skill) for skill in folder.glob("skills/*") if validate(skill)} == {}
    cli("claude", "plugin", "validate", REPOSITORY)
    for manifest in (".claude-plugin/plugin.json", "gemini-extension.json"):
        assert json.loads((plugin.PLUGIN / manifest).read_text())["version"] == recif.__version__


@pytest.mark.parametrize("kind", CLIS)
@pytest.mark.parametrize("user", [False, True], ids=["project", "user"])
def test_installed_teams_reach_the_model(project, kind, user, monkeypatch):
    teams = [load(share.team_folder(make(project, each))) for each in KINDS]
    for team in teams:
        installation.install(str(team.folder), lambda *_: True, user=user, project_dir=project.root)

    with scripted(kind, monkeypatch) as agent:
        if kind == "codex":
            with (Path.home() / agent.config_file).open("a") as config:
                config.write(f'[projects."{project.root}"]\ntrust_level = "trusted"\n')
        told = converse(agent, project.root)

    for team in teams:
        assert missing(team, told) == []
        assert told.count(sent(team.instructions)) == 1
        if user or kind != "gemini":  # Gemini CLI has a person acknowledge a project's agents first.
            # The instructions name each role of a team once. A second mention is the CLI's own list.
            mentions = [told.count(f"{team.name}-{role}") - (len(team.roles) > 1) for role in team.roles]
            assert min(mentions) > 0


@pytest.mark.parametrize("kind", CLIS)
def test_published_packages_install_with_each_clis_own_command(project, packages, kind, monkeypatch):
    with scripted(kind, monkeypatch) as agent:
        if kind == "codex":
            config = Path.home() / agent.config_file
            config.write_text(config.read_text().replace("features.plugins = false\n", ""))
        own = ("recif", plugin.PLUGIN if kind == "gemini" else REPOSITORY)
        for name, folder in (*((team.name, team.folder) for team in packages), own):
            if kind == "gemini":
                cli(kind, "extensions", "install", folder, "--consent")
            else:
                cli(kind, "plugin", "marketplace", "add", folder)
                cli(kind, "plugin", "install" if kind == "claude" else "add", f"{name}@{name}")
        # Codex loads no instructions from a plugin until its skill is named.
        prompt = (
            " ".join(f"${team.name}:{team.name}-team" for team in packages) if kind == "codex" else "Hello"
        )
        told = converse(agent, project.root, prompt=prompt)

    assert [missing(team, told) for team in packages] == [[]] * len(KINDS)
    assert "recif-monitor" in told


@pytest.mark.parametrize("kind", CLIS)
def test_a_teams_folder_works_as_it_is(project, kind, monkeypatch):
    team = load(crew(project.root))

    with scripted(kind, monkeypatch) as agent:
        assert missing(team, converse(agent, project.root)) == []


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_team_delivers(project, kind):
    team = make(project, kind)

    done = project.run("Write it", "--team", team, "--check", "test -f root.txt")

    assert (done.status, done.verified_by) == ("delivered", "checks"), done
    assert load(share.team_folder(team)).instructions in project.sessions(step="work")[0].prompt


def test_what_one_cli_learns_the_others_know(project, monkeypatch):
    project.commit(PORT)
    custom, reported = "Releases are cut on the spring tide.", "The harbour master signs each release."
    monkeypatch.setenv("PATH", str(Path(need("codex", "run `make setup`")).parent), prepend=":")
    with (
        scripted("claude", monkeypatch) as claude,
        scripted("codex", monkeypatch) as codex,
        scripted("gemini", monkeypatch) as gemini,
    ):
        config = (Path.home() / codex.config_file).read_text()
        assert project.recif("install").code == 0

        assert "recif-monitor" in converse(claude, project.root, claude.say(events({"text": custom})))
        (ticket,) = Memory(project.root).queue()
        assert custom not in converse(codex, project.root, codex.say(events(FACT)))
        Memory(project.root).approve(ticket.id)

        for told in (
            converse(codex, project.root),
            converse(gemini, project.root, gemini.say(events({"text": reported}))),
            converse(claude, project.root),
        ):
            assert (custom in told, FACT["text"] in told, "recif-monitor" in told) == (True, True, True)
        assert [each.text for each in Memory(project.root).queue()] == [reported]

        # Both of these have Codex add to its own configuration.
        cli("codex", "exec", "--sandbox", "workspace-write", "Hello", cwd=project.root)
        cli("codex", "mcp", "add", "recif", "--", RECIF, "mcp")
        assert [change for change in plugin.uninstall() if change.action == "kept"] == []
    left = (Path.home() / codex.config_file).read_text()
    assert (left.startswith(config), "hook" in left, "mcp_servers.recif" in left) == (True, False, True)


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_a_sandbox_blocks_a_run_until_it_is_allowed_as_the_skill_says(project, kind, monkeypatch):
    page = (plugin.PLUGIN / "skills/recif-run/SKILL.md").read_text()
    rule, excluded = (
        re.search(r"`(prefix_rule.*?)`", page)[1],
        re.search(r'add `"(.*?)"` to `sandbox', page)[1],
    )
    sandbox = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
    if kind == "claude" and sys.platform == "linux":
        for program in ("bwrap", "socat"):
            need(program, "install bubblewrap and socat")

    with scripted(kind, monkeypatch) as agent:
        project.write({".claude/settings.json": json.dumps({"sandbox": sandbox})})
        command = f"{RECIF if kind == 'codex' else 'recif'} run Write --yes --detach --json"
        script = agent.shell(command), agent.say("Done.")
        blocked = converse(agent, project.root, *script)
        assert ("Read-only file system" in blocked, project.sessions()) == (True, []), blocked

        write(Path.home(), {".codex/rules/default.rules": rule})
        project.write(
            {".claude/settings.json": json.dumps({"sandbox": sandbox | {"excludedCommands": [excluded]}})}
        )
        converse(agent, project.root, *script)

    assert eventually(lambda: status_of(project).status == "delivered")


def test_a_run_launched_from_claude_code_outlives_it_and_delivers(project, monkeypatch):
    project.script("if step == 'work': wait_for('host gone')")
    project.configure(oversight="supervised")
    page = (plugin.PLUGIN / "skills/recif-run/SKILL.md").read_text()
    start, poll = re.findall(r"```sh\n *(.*)\n", page)

    with scripted("claude", monkeypatch) as claude:
        cli("claude", "plugin", "marketplace", "add", REPOSITORY)
        cli("claude", "plugin", "install", "recif@recif")
        launch = claude.shell(f"{start} --check 'test -f root.txt'")
        told = converse(
            claude, project.root, launch, claude.say("Started."), prompt="/recif:recif-run Write it"
        )
        assert sent(poll) in told
        run = status_of(project).run
        while (
            eventually(lambda: status_of(project).status != "running" and status_of(project)).status
            == "waiting"
        ):
            going_on = claude.shell(
                f"{poll.replace('RUN', run)}; recif approve {run} && recif resume {run} --detach --json"
            )
            question = status_of(project).questions[0].title
            assert question in converse(claude, project.root, going_on, claude.say("Approved."))
            project.mark("host gone")

    assert (status_of(project).status, status_of(project).verified_by) == ("delivered", "checks")


def test_claude_code_uses_the_mcp_server(project, monkeypatch):
    project.commit(PORT)
    with scripted("claude", monkeypatch) as claude:
        cli("claude", "mcp", "add", "recif", "--", RECIF, "mcp", cwd=project.root)
        propose = {"tool": "mcp__recif__propose_memory", "args": FACT}
        search = {"tool": "mcp__recif__search_memory", "args": {"query": "port"}}
        converse(claude, project.root, propose, search, claude.say("Done."))

    (entry,) = Memory(project.root).search("port")
    assert entry.id in claude.requests[-1].text


def test_the_mcp_server_gets_a_key_from_codex_when_set_up_as_the_manual_says(project, monkeypatch):
    (table,) = re.findall(
        r"(?s)\[mcp_servers\.recif\].*?(?=```)", (REPOSITORY / "docs/inside-the-clis.md").read_text()
    )
    project.configure(
        runtime="api",
        runtimes={
            "api": {
                "base_url": "http://127.0.0.1:9",
                "api_key_env": "OPENAI_API_KEY",
                "model": "m",
                "retries": 0,
            }
        },
        oversight="supervised",
        max_time=1,
    )
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-0123456789")
    with scripted("codex", monkeypatch) as codex:
        approved = 'default_tools_approval_mode = "approve"\nrequired = true\nstartup_timeout_sec = 120\n'
        codex.configure((Path.home() / codex.config_file).read_text() + table + approved)
        converse(codex, project.root, codex.mcp("recif", "start_run", goal="Add a file"), codex.say("Done."))

    assert "the API key in OPENAI_API_KEY" in str(project.journal()[0])
