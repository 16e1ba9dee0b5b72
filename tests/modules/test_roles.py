"""Templates, roles, routing, context, presets and the pre-flight."""

import json

import pytest
from support.project import task

pytestmark = pytest.mark.in_memory
TEMPLATES = {
    "dev-squad": "coder",
    "finance": "analyst",
    "marketing": "copywriter",
    "research": "investigator",
}


def roles_used(project):
    return {(each["agent"], each["step"]): each["role"] for each in project.journal("session_started")}


def own_team(project, manifest, files=None):
    files = {"team.toml": manifest, "agents/coder.md": "You code."} | (files or {})
    project.commit({f".recif/teams/mine/{path}": text for path, text in files.items()})
    return "--team", "mine"


@pytest.mark.end_to_end
def test_dev_squad_routes_each_task_and_each_role_gets_its_instructions_and_profile(project):
    project.script("""
        if step == "plan":
            say({"tasks": [
                {"name": "a", "goal": "Design the schema"},
                {"name": "b", "goal": "Something else", "role": "wizard"},
                {"name": "c", "goal": "Cover it", "owns": ["tests/**", "c.txt"]},
            ]})
    """)
    done = project.run("Goal", "--team", "dev-squad")

    assert (done.status, done.team) == ("delivered", "dev-squad")
    assert [agent["role"] for agent in done.agents[1:]] == ["architect", "coder", "tester"]
    planner, tester = project.sessions(step="plan")[0], project.sessions(agent="root/c", step="work")[0]
    reviewer = project.sessions(step="review")[0]
    assert [(each.profile, each.writes) for each in (planner, reviewer)] == [
        ("design", False),
        ("review", False),
    ]
    assert all(
        text in planner.prompt for text in ("You coordinate", "- tester: Writes tests", "This team changes")
    )
    assert all(text in tester.prompt for text in ("You finish", "never bend the test", "Skill: write-tests"))
    assert "Skill: find-a-bug" not in tester.prompt


@pytest.mark.parametrize("team", ["finance", "marketing", "research"])
def test_a_document_team_needs_no_repository_and_is_held_to_its_rubric(empty_folder, team):
    project = empty_folder
    project.write({"facts.md": "We sold 120 at 5 each."})
    project.script("""
        drafts = ["Revenue: 120 * 5 = 700", "[It](nowhere.md)", "Revenue: 120 * 5 = 600 ([it](facts.md))"]
        if step == "work": write("report.md", drafts[min(attempt, 3) - 1])
        if step == "review" and attempt == 1:
            say({"score": 9, "rubric": [{"criterion": "Sources", "score": 4}]})
    """)
    project.configure(attempts=4)
    done = project.run("Report on sales", "--team", team, "--context", "facts.md")

    feedback = [session.feedback for session in project.sessions(step="work")]
    assert "is 600, not 700" in feedback[1]
    assert "nowhere.md" in feedback[2]
    assert "Sources: 4 out of 10" in feedback[3]
    assert "recomputes" in project.sessions(step="review")[0].prompt
    assert (done.status, done.verified_by) == ("delivered", "review")
    assert "= 600" in next(project.root.glob(".recif/runs/*/outputs/report.md")).read_text()
    shown = json.loads(project.recif("team", "show", team, "--json").out)
    assert shown["roles"][TEMPLATES[team]]["web"]


def test_a_plan_may_invent_a_specialist_with_no_more_permissions_than_its_parent(project):
    project.script("""
        if step == "plan":
            experts = [
                {"name": "geologist", "instructions": "Mind the limestone.",
                 "belbin": "Resource Investigator"},
                {"name": "sceptic", "instructions": "Doubt it.", "belbin": "monitor-evaluator"},
            ]
            tasks = [{"name": each["name"], "goal": "Look", "role": each["name"]} for each in experts]
            say({"specialists": experts, "tasks": tasks})
    """)
    done = project.run("Goal", "--quality", "standard")

    geologist = project.sessions(agent="root/geologist")[0]
    assert ("Mind the limestone." in geologist.prompt, geologist.profile) == (True, "explore")
    assert (geologist.web, geologist.writes) == (False, True)
    assert (done.status, project.files(done.branch)) == ("delivered", {"README.md", "geologist.txt"})


def test_a_monitor_evaluator_cannot_be_allowed_to_write(project):
    done = project.run(
        "Goal", *own_team(project, '[roles.judge]\nbelbin = "monitor-evaluator"\nwrites = true\n')
    )

    assert (done.code, "cannot write" in done.err) == (2, True)


@pytest.mark.parametrize(("budget", "shown"), [(24_000, True), (150, False)])
def test_a_session_gets_hand_offs_skills_and_files_within_the_budget(project, budget, shown):
    skills = {
        "skills/parsing/SKILL.md": "---\ndescription: Use when: parsing dates\n---\nMind leap years.",
        "skills/cooking/SKILL.md": "---\ndescription: For soups\n---\nAdd salt.",
    }
    team = own_team(project, f"modules = {{ context_budget = {budget} }}", skills)
    project.commit({"src/dates.py": "LEAP = 4\n" * 40, "src/other.py": "UNRELATED = 1\n"})
    project.script('write(f"{name}.txt"); say(f"Word from {name}")')
    project.run(
        *project.plan(task("a"), task("x"), task("b", goal="Parse dates in src/dates.py", needs=["a"])), *team
    )

    prompt = project.sessions(agent="root/b")[0].prompt
    assert all(text in prompt for text in ("Word from a", "Mind leap years"))
    assert not any(text in prompt for text in ("Word from x", "Add salt", "UNRELATED"))
    assert ("LEAP = 4" in prompt) == shown


def test_flags_beat_the_team_which_beats_the_project(project):
    team = own_team(project, 'max_agents = 7\njobs = 3\nprotect = ["b"]\nlanguage = "Breton"')
    project.commit({".recif/config.toml": 'max_agents = 9\njobs = 9\nmax_time = 99\nprotect = ["a"]\n'})
    config = project.run("Goal", *team, "--jobs", 1, "--dry-run").charter["config"]

    assert [config[key] for key in ("jobs", "max_agents", "max_time", "protect")] == [1, 7, 99, ["a", "b"]]
    project.run("Goal", *team)
    assert all("in Breton" in session.prompt for session in project.sessions())


@pytest.mark.parametrize(
    ("preset", "limits", "has", "lacks"),
    [
        ("solo-light", [5, 2, 5, 200], "## What changed", "## Agents"),
        ("team-standard", [15, 3, 8, 300], "## Executive summary", "zzz"),
    ],
)
def test_presets(project, preset, limits, has, lacks):
    report = project.run("Goal", "--preset", preset).report_text
    config = project.journal("run_started")[0]["charter"]["config"]

    assert [
        config["max_agents"],
        config["max_depth"],
        config["session"]["budget_usd"],
        config["session"]["max_turns"],
    ] == limits
    assert (has in report, lacks in report) == (True, False)
    assert "the language of the goal" in project.sessions()[0].prompt


@pytest.mark.parametrize(
    ("condition", "manifest", "tasks", "flags"),
    [
        ("team", "", [task("a", role="codr")], []),
        ("team", 'protect = ["docs"]', [task("a", owns=["docs/**"])], []),
        ("goal", "", [task("a", goal="TODO")], []),
        ("roles", '[roles.coder]\nhands_to = ["nobody"]', [], []),
        ("roles", "[roles.coder]\nwrites = false", [task("a", role="coder", owns=["a"])], []),
        ("context", '[roles.coder]\nskills = ["absent"]', [], []),
        ("settings", "", [], ["--topology", "orchestrator", "--max-agents", 1]),
        ("settings", 'breaker = "critical"\nmodules = { conflicts = [] }', [], []),
    ],
)
def test_each_preflight_condition_can_stop_a_run_before_it_spends(project, condition, manifest, tasks, flags):
    done = project.run(*project.plan(*tasks), *own_team(project, manifest), *flags)

    assert (done.code, f"of the {condition} failed." in done.err) == (2, True), done
    assert len(done.err.strip().splitlines()) == 2  # The problem, then the fix.
    assert not (project.root / ".recif/runs").exists()
