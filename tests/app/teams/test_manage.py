"""`recif team`, `recif init` and the wizard."""

import json
import tomllib

from support.terminal import Terminal

DOWN = "\x1b[B"


def names(done):
    return [team["name"] for team in json.loads(done.out)]


def test_a_team_is_created_listed_used_and_deleted(project):
    assert names(project.recif("team", "templates", "--json")) == [
        "dev-squad",
        "finance",
        "marketing",
        "research",
    ]
    made = project.recif(
        "team",
        "create",
        "docs",
        "--template",
        "dev-squad",
        "--role",
        "editor:teamworker",
        "--quality",
        "standard",
    )

    assert made.code == 0, made
    assert names(project.recif("team", "list", "--json"))[0] == "docs"
    assert "teamworker" in project.recif("team", "show", "docs").out
    assert project.run("Goal", "--team", "docs").verified_by == "nothing"
    assert project.recif("team", "create", "docs", "--template", "finance").code == 2
    assert "--yes" in project.recif("team", "delete", "docs").err
    assert project.recif("team", "delete", "dev-squad", "--yes").code == 2
    assert project.recif("team", "delete", "docs", "--yes").code == 0
    assert "no team named 'docs'" in project.run("Goal", "--team", "docs").err


def test_users_add_their_own_templates(project):
    project.recif("team", "create", "legal", "--role", "counsel:specialist", "--as-template")

    assert "legal" in names(project.recif("team", "templates", "--json"))
    assert project.recif("team", "create", "mine", "--template", "legal").code == 0
    assert (project.root / ".recif/teams/mine/agents/counsel.md").exists()


def test_an_edit_is_kept_only_if_the_team_is_still_valid(project, monkeypatch):
    project.recif("team", "create", "mine", "--role", "coder")
    manifest = project.root / ".recif/teams/mine/team.toml"
    before = manifest.read_text()
    monkeypatch.setenv("EDITOR", "sed -i.bak 1s/.*/jbos=2/")
    refused = project.recif("team", "edit", "mine")

    assert (refused.code, "Did you mean 'jobs'" in refused.err, manifest.read_text()) == (2, True, before)
    monkeypatch.setenv("EDITOR", "sed -i.bak 1s/.*/jobs=2/")
    assert project.recif("team", "edit", "mine").code == 0
    assert "jobs=2" in manifest.read_text()


def test_without_a_terminal_nothing_waits(project):
    assert "Usage" in project.recif().out
    assert "goal is empty" in project.recif("run", "--team", "dev-squad").err
    assert "needs a name" in project.recif("run", "Goal", "--team").err
    assert "no name" in project.recif("team", "create").err


def test_init_keeps_what_the_file_already_holds(project):
    project.write({".recif/config.toml": "# Mine\njobs = 2\n\n[session]\nmax_turns = 9\n"})
    project.recif("init", "--sector", "software", "--oversight", "autonomous")

    text = (project.root / ".recif/config.toml").read_text()
    assert "# Mine" in text
    assert tomllib.loads(text) == {
        "jobs": 2,
        "sector": "software",
        "team": "dev-squad",
        "oversight": "autonomous",
        "session": {"max_turns": 9},
    }
    assert project.recif("run", "Goal", "--json").team == "dev-squad"


def test_the_wizard_asks_six_questions_then_runs(project):
    with Terminal(project) as terminal:
        terminal.answer("What kind of work", DOWN)
        terminal.answer("What do you want done", "Add a file")
        terminal.answer("How hard")
        terminal.answer("work together")
        terminal.answer("When should they ask")
        terminal.answer("be judged", DOWN)
        terminal.answer(r"Start within these limits\?\s+\[y\]es", "y")
    config = project.journal("run_started")[0]["charter"]["config"]

    assert (terminal.code, config["team"], config["quality"], config["topology"]) == (
        0,
        "dev-squad",
        "standard",
        "auto",
    )
    assert project.sessions(step="work")[0].goal == "Add a file"


def test_a_missing_team_and_goal_are_asked_for(project):
    with Terminal(project, "run", "--team", "--yes") as terminal:
        terminal.answer("Which team", DOWN)
        terminal.answer("What do you want done", "Add a file")

    assert (terminal.code, project.journal("run_started")[0]["charter"]["team"]["name"]) == (0, "dev-squad")


def test_the_team_wizard(project):
    with Terminal(project, "team", "create") as terminal:
        terminal.answer("called", "Night Shift")
        terminal.answer("What is it for", "Bakes bread")
        terminal.answer("Start from")
        terminal.answer("Add a role", "Baker")
        terminal.answer("its part", DOWN)
        terminal.answer("Add a role")
        terminal.answer("work together")
        terminal.answer("be judged")
    shown = json.loads(project.recif("team", "show", "night-shift", "--json").out)

    assert (shown["description"], shown["roles"]["baker"]["belbin"]) == ("Bakes bread", "plant")
