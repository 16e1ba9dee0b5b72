"""A team or one agent from a description. The model is scripted."""

import asyncio
from pathlib import Path

import pytest
from support.teams import BLUEPRINT, FACT, PORT, events, home_path, token

from recif.app.memory.facade import Memory
from recif.app.teams import share
from recif.app.teams.generate import generate
from recif.core.errors import InputError
from recif.memory.words import is_french
from recif.teams.scan import scan

GOVERNANCE = {
    "coordinator",
    "soul-keeper",
    "memory-curator",
    "policy-gate",
    "qa-gate",
    "evidence-gate",
    "judge",
}


def make(project, description="Keep our tide tables right", reply=BLUEPRINT, single=False, loops=False):
    project.script(f"if step == 'design': say({reply!r})")
    folder, options = project.root / ".recif/teams/tides", {"project_dir": project.root}
    made = asyncio.run(
        generate(description, folder, single=single, evolve=loops, refresh=loops, options=options)
    )
    assert share.check(str(folder)) == []
    return made


def test_a_team_is_valid_whatever_names_the_model_chose(project):
    team = make(project).team

    assert team.roles.keys() == GOVERNANCE | {"tide-analyst", "judge-2"}
    assert (team.roles["tide-analyst"].skills, team.roles["tide-analyst"].hands_to) == (
        ["check-datum"],
        ["judge-2"],
    )
    assert team.roles["judge-2"].hands_to == ["qa-gate"]
    assert "Keep our tide tables right" in project.sessions(step="design")[0].prompt


@pytest.mark.slow
def test_a_teams_roles_plan_work_and_judge_in_a_run(project):
    make(project)
    project.script(
        """
        if step == "plan":
            goals = {"layout": "Set the almanac", "sums": "Compute each tide height", "proof": "Test it"}
            say({"tasks": [{"name": name, "goal": goal} for name, goal in goals.items()]})
        """
    )

    done = project.run("Publish the tables", "--team", "tides", "--check", "test -f sums.txt")

    assert done.status == "delivered", done
    roles = {agent["path"]: agent["role"] for agent in done.agents}
    assert [roles[f"root/{name}"] for name in ("layout", "sums", "proof")] == [
        "judge-2",
        "tide-analyst",
        "qa-gate",
    ]
    assert "You plan, and do none of the work" in project.sessions(step="plan")[0].prompt
    assert all(
        text in project.sessions(agent="root/sums")[0].prompt
        for text in ("harmonic", "1. Read it.", "chart datum")
    )
    assert all(
        text in project.sessions(agent="root", step="review")[0].prompt
        for text in ("had no part in", "names its datum", "Evidence:")
    )


@pytest.mark.parametrize("loops", [False, True])
def test_a_single_agent_stays_one_with_its_loops_on(project, loops):
    team = make(project, single=True, loops=loops).team

    memory = team.manifest.memory
    assert (list(team.roles), team.manifest.modules.orchestration) == (["tide-analyst"], "solo")
    assert (memory.trials, memory.refresh, memory.sources) == (loops, loops, ["harbour notices"] * loops)


@pytest.mark.parametrize(
    ("description", "template"),
    [
        ("Forecast our cash flow and margins", "finance"),
        ("Prévoir notre trésorerie et nos marges", "finance"),
        ("Write the launch campaign for our brand", "marketing"),
        ("Fix bugs and refactor the endpoints", "dev-squad"),
        ("Survey the literature and compare the sources", "research"),
    ],
)
def test_without_a_model_the_nearest_template_is_filled_in(project, description, template):
    Path.home().joinpath(".config/recif/config.toml").unlink()

    made = make(project, description)

    assert f"No model wrote this: it is the nearest template, '{template}'" in made.notices[0]
    assert description in made.team.instructions
    assert made.team.roles.keys() > GOVERNANCE


@pytest.mark.parametrize("single", [False, True])
def test_a_french_description_gives_a_french_team_whose_skills_load_when_needed(project, single):
    skill = {"name": "Prévoir", "description": "Pour les marées.", "keywords": ["marée"], "body": "1. Lis."}
    worker = {"name": "calcul", "description": "Calcule les hauteurs.", "instructions": "Tu calcules."}
    reply = {"description": "Tient les tables à jour.", "workers": [worker], "skills": [skill]}

    made = make(project, "Tient à jour nos tables de marées", reply, single=single, loops=True)

    team = made.team
    texts = [team.instructions, *team.manifest.rubric, *(role.instructions for role in team.roles.values())]
    assert all(map(is_french, texts))
    assert "Write all of it in French" in project.sessions(step="design")[0].prompt
    assert (team.skills[0].keywords, team.roles["calcul"].skills) == (["marée"], [])
    assert "too short to hold a method, so fill them out: Prévoir" in made.notices[0]


def test_an_unusable_reply_is_said_to_be_one(project):
    made = make(project, reply={"description": "No workers."}, single=True)

    assert "no usable design reply" in made.notices[0]
    assert len(made.team.roles) == 1


def test_secrets_reach_neither_the_model_nor_the_team(project):
    secret = token()
    reply = BLUEPRINT | {"instructions": f"Read {home_path('tides')}.", "checks": ["make tides"]}

    made = make(project, f"Fetch tides with {secret}", reply)

    assert secret not in project.sessions()[0].prompt
    assert scan(made.team.folder).findings == []
    assert "make tides" in made.notices[-1]


def test_an_empty_description_leaves_nothing(project):
    with pytest.raises(InputError, match="empty"):
        make(project, " ")

    assert not (project.root / ".recif").exists()


@pytest.mark.slow
def test_the_teams_curator_rules_on_what_is_unclear(project):
    project.commit(PORT)
    make(project)
    Memory(project.root).add("semantic", "The API listens on port 80.", subject="api port")
    project.script(f"if step == 'work': write('a.txt'); say({events(FACT)!r})")

    project.run("Write it", "--team", "tides")

    assert "You decide what the team remembers" in project.sessions(step="curate")[0].prompt
