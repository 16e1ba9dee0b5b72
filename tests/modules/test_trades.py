"""Each goal gets the role and the methods of its trade, in English and in French."""

import pytest
from support.project import task

from recif.modules.context import matched_skills
from recif.teams.catalogue import BUILT_IN
from recif.teams.folder import load

pytestmark = pytest.mark.in_memory
GOALS = {
    "marketing": [
        ("Study the market and the competitors", "Étudie le marché et les concurrents",
         "market-researcher", "size-a-market analyse-competitors"),
        ("Competitive analysis", "Analyse concurrentielle", "market-researcher", "analyse-competitors"),
        ("Settle our positioning", "Définis notre positionnement", "strategist", "position-a-product"),
        ("Write a welcome email", "Rédige un courriel de bienvenue", "copywriter", "write-copy"),
        ("Proofread the pages", "Relis les pages", "editor", ""),
    ],
    "research": [
        ("Survey the literature on sleep", "Fais l'état de l'art sur le sommeil",
         "investigator", "plan-a-search grade-sources weigh-contrary-evidence"),
        ("Should we try a short week?", "Faut-il essayer la semaine courte ?",
         "investigator", "grade-sources weigh-contrary-evidence"),
        ("Find the trend in the data", "Dégage la tendance des données", "analyst", "analyse-data"),
        ("Write the synthesis", "Rédige la synthèse", "writer", "weigh-contrary-evidence"),
    ],
    "finance": [
        ("Build next year's budget", "Établis le prévisionnel de l'an prochain", "analyst", "build-a-budget"),
        ("Forecast our cash flow", "Plan de trésorerie", "analyst", "forecast-cash-flow"),
        ("Can we afford the oven?", "Pouvons-nous payer le four ?", "analyst", "forecast-cash-flow"),
        ("Sensitivity to the price", "Sensibilité au prix", "risk-analyst", "test-sensitivity"),
        ("Collect the peers' rates", "Relève les taux des comparables", "data-gatherer", ""),
    ],
    "dev-squad": [
        ("Fix the crash on saving", "Corrige le plantage à l'enregistrement", "coder", "find-a-bug"),
        ("Design the export API", "Conçois l'API d'export", "architect", "design-an-interface"),
        ("Migrate the settings to TOML", "Migre les réglages vers TOML", "coder", "migrate-safely"),
        ("Cover the edge cases", "Couvre les cas limites", "tester", "write-tests"),
        ("Add a --quiet flag", "Ajoute une option --quiet", "coder", ""),
    ],
}  # fmt: skip


@pytest.mark.parametrize("team", GOALS)
@pytest.mark.parametrize("language", [0, 1], ids=["English", "French"])
def test_a_task_gets_its_role_and_only_its_methods(project, team, language):
    tasks = [task(f"t{number}", goal=row[language]) for number, row in enumerate(GOALS[team])]

    done = project.run(*project.plan(*tasks), "--team", team, "--max-agents", 9)

    methods = [skill.name for skill in load(BUILT_IN / team).skills if skill.keywords]
    prompts = [project.sessions(agent=agent["path"], step="work")[0].prompt for agent in done.agents[1:]]
    assert [agent["role"] for agent in done.agents[1:]] == [row[2] for row in GOALS[team]]
    assert [{name for name in methods if f"Skill: {name}" in prompt} for prompt in prompts] == [
        set(row[3].split()) for row in GOALS[team]
    ]


@pytest.mark.parametrize(
    ("goal", "wanted"),
    [
        ("List the concurrent events of the fair", []),
        (
            "A campaign email on our rivals and competitors, after position-a-product",
            ["position-a-product", "analyse-competitors"],
        ),
    ],
)
def test_a_false_friend_calls_no_method_and_a_named_one_comes_first(goal, wanted):
    assert [skill.name for skill in matched_skills(load(BUILT_IN / "marketing").skills, goal)] == wanted


def test_a_lone_agent_gets_the_method_that_its_plan_names(empty_folder):
    empty_folder.script("""
        if step == "plan": say({"reason": "One will do, with read-accounts.", "tasks": []})
    """)

    empty_folder.run("Is this supplier safe?", "--team", "finance")

    assert "Skill: read-accounts" in empty_folder.sessions(step="work")[0].prompt


def test_a_revision_keeps_the_team_of_a_document_and_its_method(empty_folder):
    first = empty_folder.run("Forecast our cash", "--team", "finance", "--max-agents", 1)
    empty_folder.script('if step == "work": write("root.txt", "Shorter.")')

    second = empty_folder.run("--from", first.run, "Make it shorter", "--max-agents", 1)

    assert second.team == "finance"
    assert "Skill: forecast-cash-flow" in empty_folder.sessions(step="work")[-1].prompt
    assert "Every input cites its source" in empty_folder.sessions(step="review")[-1].prompt
