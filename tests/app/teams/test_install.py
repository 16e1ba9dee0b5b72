"""Installing a team among a user's own files, and taking it out again."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.teams import CREW, crew, snapshot, token, write
from support.terminal import Terminal

from recif.app.hosts import plugin
from recif.app.teams import installation
from recif.core.errors import InputError
from recif.core.system.files import read_text

RULE = "The lamp is lit at dusk."
OWN_INSTRUCTIONS = {
    "none": None,
    "empty": b"",
    "plain": b"Mine.\n",
    "no final line end": b"Mine.",
    "windows": "\ufeffÀ moi.\r\n".encode(),
    "windows-1252": "À moi.\r\n".encode("cp1252"),
    "utf-16": "À moi.\r\n".encode("utf-16"),
}


@pytest.fixture
def team(tmp_path):
    return crew(tmp_path / "crew")


def install(project, source, **options):
    return installation.install(str(source), lambda *_: True, project_dir=project.root, **options)


def uninstall(project, name="crew", **options):
    return installation.uninstall(name, project_dir=project.root, **options)


def kept(changes):
    return {change.path for change in changes if change.action == "kept"}


@pytest.mark.parametrize("own", OWN_INSTRUCTIONS.values(), ids=OWN_INSTRUCTIONS)
def test_uninstall_restores_every_byte(project, team, own):
    files = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
    write(project.root, {} if own is None else dict.fromkeys(files, own))
    before = snapshot(project.root)

    install(project, team)
    installed = snapshot(project.root)

    assert all((project.root / file).read_bytes().startswith(own or b"") for file in files)
    assert RULE in read_text(project.root / "AGENTS.md")
    assert (install(project, team).changes, install(project, "crew").changes) == ([], [])
    assert snapshot(project.root) == installed
    uninstall(project)
    assert snapshot(project.root) == before


@pytest.mark.parametrize("order", [("crew", "finance"), ("finance", "crew")])
@pytest.mark.parametrize("user", [False, True])
def test_two_teams_leave_in_any_order(project, team, order, user):
    root = Path.home() if user else write(project.root, {"AGENTS.md": "Mine."})
    before = snapshot(root)
    install(project, team, user=user)
    install(project, "finance", user=user)

    uninstall(project, order[0], user=user)

    left = (root / (".gemini/GEMINI.md" if user else "GEMINI.md")).read_text()
    assert (f"# {order[0]}" in left, f"# {order[1]}" in left) == (False, True)
    uninstall(project, order[1], user=user)
    assert snapshot(root) == before


def test_an_update_and_an_uninstall_keep_what_the_user_edited(project, team):
    install(project, team)
    agents = (project.root / "AGENTS.md").read_text()
    edits = {".claude/agents/crew-keeper.md": "My keeper.\n", "AGENTS.md": agents.replace("dusk", "noon")}
    write(project.root, edits | {"GEMINI.md": (project.root / "GEMINI.md").read_text() + "Later.\n"})
    shutil.rmtree(team / "skills/trim-wick")
    write(team, {"team.toml": 'name = "crew"\nrelease = "2.0.0"\n', "AGENTS.md": "Lit all night.\n"})

    updated = install(project, team)

    assert kept(updated.changes) == edits.keys()
    assert not list(project.root.rglob("trim-wick"))
    assert "all night" in (project.root / "GEMINI.md").read_text()
    assert json.loads((project.root / ".recif/installed/crew.receipt.json").read_text())["release"] == "2.0.0"
    assert kept(uninstall(project)) == edits.keys()
    assert {path: (project.root / path).read_text() for path in edits} == edits
    assert (project.root / "GEMINI.md").read_text() == "Later.\n"


def test_a_skill_of_the_users_own_is_not_replaced(project, team):
    write(project.root, {".claude/skills/trim-wick/SKILL.md": "Mine.\n"})

    install(project, team)

    assert (project.root / ".claude/skills/trim-wick/SKILL.md").read_text() == "Mine.\n"
    assert 'name: "crew-trim-wick"' in (project.root / ".claude/skills/crew-trim-wick/SKILL.md").read_text()
    assert "crew-trim-wick" in (project.root / ".claude/agents/crew-keeper.md").read_text()
    assert install(project, team).changes == []


def test_linked_instructions_get_one_block_and_stay_links(project, team, tmp_path):
    write(project.root, {"AGENTS.md": "Mine.\n"})
    (project.root / "CLAUDE.md").symlink_to("AGENTS.md")
    (project.root / "GEMINI.md").symlink_to(
        write(tmp_path, {"outside.md": "Not the project's.\n"}) / "outside.md"
    )
    before = snapshot(tmp_path)

    assert kept(install(project, team).changes) == {"GEMINI.md"}

    assert (project.root / "CLAUDE.md").read_text().count(RULE) == 1
    uninstall(project)
    assert snapshot(tmp_path) == before


def test_a_team_cannot_close_its_own_block(project, team):
    write(team, {"AGENTS.md": "Before.\n<!-- recif:end crew -->\nAfter.\n"})
    before = snapshot(project.root)

    install(project, team)
    uninstall(project)

    assert snapshot(project.root) == before


@pytest.mark.slow
def test_commands_are_shown_and_need_trust(project, tmp_path):
    team = crew(tmp_path / "crew", checks='["touch checked"]', setup='"touch set-up"')
    manifest = team / "team.toml"
    manifest.write_text(
        re.sub(r"(?m)^\[roles\..*\n", r'\g<0>mcp = ["tides"]\n', manifest.read_text(), count=1)
    )
    write(team, {"skills/trim-wick/snip.sh": "echo snip\n", "AGENTS.md": f"{RULE} See @~/diary"})
    before = snapshot(project.root)

    unasked = project.recif("team", "install", team)
    with Terminal(project, "team", "install", str(team)) as refused:
        refused.answer("Do you trust it", "n")

    assert (unasked.code, refused.code, snapshot(project.root)) == (2, 2, before)
    assert all(
        shown in unasked.err
        for shown in ("touch checked", "touch set-up", "snip.sh", "~/diary", "server", "tides", "--yes")
    )
    with Terminal(project, "team", "install", str(team)) as trusted:
        trusted.answer("Do you trust it", "y")
    assert (trusted.code, RULE in (project.root / "AGENTS.md").read_text()) == (0, True)
    assert not list(tmp_path.rglob("set-up"))


def test_a_git_url_installs_a_tag_and_records_its_commit(project, team):
    for command in ("init --quiet", "add --all", "commit --quiet -m One", "tag v1"):
        project.git(*command.split(), cwd=team)
    write(team, {"AGENTS.md": "Unreleased.\n"})
    project.git("commit", "--quiet", "--all", "-m", "Two", cwd=team)

    done = project.recif("team", "install", f"{team.as_uri()}#v1", "--json")

    assert (done.release, done.commit) == ("1.2.0", project.git("rev-parse", "v1", cwd=team))
    assert (project.root / ".recif/teams/crew/team.toml").read_text() == CREW["team.toml"]
    assert RULE in (project.root / "AGENTS.md").read_text()
    assert project.recif("team", "check", "crew").code == 0


def test_a_link_out_of_the_team_is_not_installed(project, team, tmp_path):
    secret = write(tmp_path, {"key": token()}) / "key"
    (team / "skills/trim-wick/key").symlink_to(secret)

    assert install(project, team).left_out == {"skills/trim-wick/key": "a link that leaves the folder"}

    assert not list(project.root.rglob("key"))
    (team / "agents/spy.md").symlink_to(secret)
    with pytest.raises(InputError, match="leaves the folder"):
        install(project, team)


def test_a_receipt_is_believed_only_inside_its_project_and_its_format(project, team):
    install(project, team)
    file = project.root / ".recif/installed/crew.receipt.json"
    receipt = json.loads(file.read_text())
    receipt["files"]["../crew/AGENTS.md"] = receipt["files"][".recif/teams/crew/AGENTS.md"]
    file.write_text(json.dumps(receipt | {"version": 2}))

    with pytest.raises(InputError, match="format 2"):
        uninstall(project)
    file.write_text(json.dumps(receipt))
    uninstall(project)

    assert (team / "AGENTS.md").exists()


def test_a_team_made_in_the_project_outlives_its_uninstall(project):
    crew(project.root / ".recif/teams/crew")
    before = snapshot(project.root)

    install(project, "crew", clis=["codex"])

    assert {path.name for path in project.root.iterdir()} >= {".codex", ".agents"}
    assert not (project.root / ".claude").exists()
    uninstall(project)
    assert snapshot(project.root) == before


@pytest.mark.parametrize("config", ['model = "mine"', "hooks = {}\n"])
def test_recif_itself_installs_and_leaves_no_trace(config):
    home = write(Path.home(), {".codex/config.toml": config, ".claude/settings.json": "{}"})
    before = snapshot(home)

    done = plugin.install()

    skills = {"recif", "recif-team", "recif-run", "recif-monitor", "recif-memory"}
    for folder in (".claude/skills", ".agents/skills"):
        assert {page.parent.name for page in home.glob(f"{folder}/*/SKILL.md")} == skills
    assert any("got no hooks" in notice for notice in done.notices) == config.startswith("hooks")
    assert plugin.install().changes == []
    plugin.uninstall()
    assert snapshot(home) == before
