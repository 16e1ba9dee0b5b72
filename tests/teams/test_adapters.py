"""One source of truth, and the files generated from it."""

import json
import tomllib

import pytest
from support.teams import CREW, crew, snapshot, write

from recif.app.teams import share
from recif.core.errors import InputError
from recif.core.formats import frontmatter
from recif.teams import adapters
from recif.teams.folder import load


def errors(folder):
    return {each.path: each.problem for each in share.check(str(folder)) if each.level == "error"}


def test_a_reviewer_cannot_write_in_any_cli(tmp_path):
    team = crew(tmp_path / "crew")

    def header(path):
        return frontmatter.read((team / path).read_text(), path)[0]

    assert "Write" in header(".claude/agents/inspector.md")["disallowedtools"]
    assert tomllib.loads((team / ".codex/agents/inspector.toml").read_text())["sandbox_mode"] == "read-only"
    assert not {"write_file", "replace", "run_shell_command"} & set(
        header(".gemini/agents/inspector.md")["tools"]
    )
    assert header(".claude/agents/keeper.md").keys() == {"name", "description"}


def test_generated_skills_are_not_the_teams_own(tmp_path):
    team = crew(tmp_path / "crew")

    assert {path.name for path in (team / ".agents/skills").iterdir()} == {
        "trim-wick",
        "crew-team",
        "crew-memory",
    }
    assert [skill.name for skill in load(team).skills] == ["trim-wick"]
    assert adapters.sync(team) == []


def test_check_finds_drift_and_sync_mends_it(project, tmp_path):
    team = crew(tmp_path / "crew")
    write(team, {"agents/keeper.md": CREW["agents/keeper.md"] + "And the foghorn.\n"})
    (team / "GEMINI.md").unlink()

    checked = project.recif("team", "check", team, "--json")

    assert (checked.code, checked.valid) == (1, False)
    assert {each["path"]: each["problem"] for each in checked.problems} == {
        "GEMINI.md": "It is missing.",
        ".claude/agents/keeper.md": "It has drifted.",
        ".codex/agents/keeper.toml": "It has drifted.",
        ".gemini/agents/keeper.md": "It has drifted.",
    }
    assert project.recif("team", "sync", team).code == 0
    assert project.recif("team", "check", cwd=team).code == 0
    assert "foghorn" in (team / ".codex/agents/keeper.toml").read_text()


def test_sync_removes_what_a_role_left_and_loses_nothing_of_a_persons(tmp_path):
    team = crew(tmp_path / "crew")
    write(team, {"agents/cook.md": "You cook.\n"})
    adapters.sync(team)
    (team / "agents/cook.md").unlink()
    manifest = json.loads((team / adapters.PLUGIN).read_text()) | {"license": "MIT", "version": "0.0.1"}
    write(
        team,
        {
            "CLAUDE.md": "My notes.\n",
            ".claude/agents/own.md": "Mine.\n",
            adapters.PLUGIN: json.dumps(manifest),
        },
    )

    adapters.sync(team)

    assert not list(team.rglob("cook.*"))
    assert (team / "CLAUDE.md.~1~").read_text() == "My notes.\n"
    assert (team / ".claude/agents/own.md").exists()
    assert {"license": "MIT", "version": "1.2.0"}.items() <= json.loads(
        (team / adapters.PLUGIN).read_text()
    ).items()


@pytest.mark.parametrize(("link", "target"), [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md")])
def test_instructions_survive_being_a_link(tmp_path, link, target):
    team = write(tmp_path / "crew", CREW)
    (team / "AGENTS.md").rename(team / target)
    (team / link).symlink_to(target)

    adapters.sync(team)

    assert (team / "AGENTS.md").read_text() == CREW["AGENTS.md"]
    assert errors(team) == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_team_saved_on_windows_gives_the_same_adapters(tmp_path, encoding):
    saved = {path: text.replace("\n", "\r\n").encode(encoding) for path, text in CREW.items()}
    windows = write(tmp_path / "windows", saved)

    assert adapters.generated(load(windows)) == adapters.generated(load(write(tmp_path / "plain", CREW)))


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"team.toml": CREW["team.toml"].replace('["inspector"]', '["inspecter"]')}, "'inspecter'"),
        ({"team.toml": CREW["team.toml"].replace('["trim-wick"]', '["polish"]')}, "'polish'"),
        ({"team.toml": "version = 9\n"}, "format 9"),
        ({"team.toml": "topology = [\n"}, "not valid TOML"),
        ({"agents/Night Watch.md": "You watch.\n"}, "'Night Watch'"),
    ],
)
def test_check_names_what_is_wrong(tmp_path, files, cause):
    (problem,) = errors(write(crew(tmp_path / "crew"), files)).values()

    assert cause in problem


def test_sync_writes_nothing_through_a_link_that_leaves_the_team(tmp_path):
    team, elsewhere = write(tmp_path / "crew", CREW), write(tmp_path / "elsewhere", {"keep": ""})
    (team / ".claude").symlink_to(elsewhere)
    before = snapshot(tmp_path)

    with pytest.raises(InputError, match="leaves the team"):
        adapters.sync(team)

    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("template", ["dev-squad", "marketing", "research", "finance"])
def test_a_template_is_valid(tmp_path, template):
    assert share.check(template, tmp_path) == []
