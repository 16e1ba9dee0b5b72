import asyncio
import json
from pathlib import Path

import pytest
from memory.claims import learn

from recif import InputError, RecifError
from recif.app.memory.facade import Memory, Source
from recif.app.memory.skills import past_tasks, skills_of
from recif.app.project import Project
from recif.app.trials.tasks import TrialTask
from recif.app.trials.trial import Arm, Trial
from recif.core.formats.text import digest
from recif.memory.records import now
from recif.memory.skills import Score, TrialRecord

SKILL = {
    "kind": "skill",
    "subject": "Greeting files",
    "description": "Write a greeting.",
    "text": "Say bonjour.",
}
SCRIPT = """
    if step == "work":
        write("greeting.txt", "bonjour" if "Say bonjour" in prompt else "hello")
    elif step == "skill-review":
        say({"sound": True, "reason": "General advice."})
"""


def tried(skills, candidate, *results):
    scores = [
        Score(task=str(at), tries=1, passed_without=old, passed_with=new)
        for at, (old, new) in enumerate(results)
    ]
    incumbent = digest(skills.incumbent(candidate))
    skills.record_trial(TrialRecord(time=now(), candidate=candidate.id, incumbent=incumbent, scores=scores))


@pytest.fixture
def change(shop):
    """A proposed change to a role of the project's own team, with the team's file."""
    original = "---\nname: coder\ndescription: Writes code.\n---\n\nBe brief.\n"
    shop.write({".recif/teams/crew/team.toml": "", ".recif/teams/crew/agents/coder.md": original})
    memory = Memory(shop.root)
    learn(
        memory,
        {"kind": "role", "subject": "coder", "text": "Test first."},
        Source(agent="root", run="r", team="crew"),
    )
    skills = skills_of(memory)
    return skills, skills.find("coder"), shop.root / ".recif/teams/crew/agents/coder.md"


@pytest.mark.parametrize(
    ("trials", "sound", "problem"),
    [
        ([], True, "no trial"),
        ([[(1, 1), (0, 0)]], True, "No trial showed a gain"),
        ([[(0, 1), (0, 1), (1, 0)]], True, "regression"),
        ([[(1, 0)], [(0, 1)]], True, "regression"),
        ([[(0, 1)]], None, "no review"),
        ([[(0, 1)]], False, "against it"),
    ],
)
def test_promotion_needs_a_gain_no_regression_and_a_review(change, trials, sound, problem):
    skills, candidate, file = change
    for results in trials:
        tried(skills, candidate, *results)
    if sound is not None:
        skills.record_review(candidate, "model", sound, "")
    with pytest.raises(InputError, match=problem):
        skills.promote("coder")
    assert "Be brief." in file.read_text()


def test_a_change_is_a_diff_never_overwrites_an_edit_and_rolls_back(change):
    skills, candidate, file = change
    original = file.read_text()
    assert skills.diff(candidate).endswith("-Be brief.\n+Test first.")
    with pytest.raises(InputError, match="their own"):
        skills.record_review(candidate, candidate.author, True, "")
    skills.record_review(candidate, "person", True, "")
    tried(skills, candidate, (0, 1))
    file.write_text(original + "Edited.\n")
    with pytest.raises(InputError, match="changed since its trial"):
        skills.promote("coder")
    file.write_text(original)
    skills.promote("coder")
    file.write_text(promoted := file.read_text() + "Edited.\n")
    with pytest.raises(InputError, match="changed since it was promoted"):
        skills.rollback("coder")
    file.write_text(promoted.removesuffix("Edited.\n"))
    assert (skills.rollback("coder").status, file.read_text()) == ("rolled back", original)


@pytest.mark.slow
def test_a_skill_is_used_only_on_trial_until_it_is_promoted(shop, memory):
    learn(memory, SKILL)
    shop.script(SCRIPT)
    shop.configure(quality="standard", max_agents=1)
    hidden = {"hidden": ["sh score.sh"], "files": {"score.sh": "grep -q bonjour greeting.txt"}}
    (tasks := shop.desk / "tasks.json").write_text(
        json.dumps({"tasks": [{"name": "hi", "goal": "Write a greeting", **hidden}]})
    )
    done = shop.recif("skill", "trial", "greeting-files", "--tasks", tasks, "--json")
    assert (done.status, done.trials[0]["verdict"], done.obstacles) == ("candidate", "gain", [])
    assert shop.steps == ["root work", "root work", "root skill-review"]
    assert not any("score.sh" in each.prompt or "score.sh" in each.files for each in shop.sessions())
    assert (shop.git("branch", "--list", "recif*"), (shop.root / ".recif/runs").exists()) == ("", False)
    assert shop.show(shop.run("Write a greeting").branch, "greeting.txt") == "hello"
    assert shop.recif("skill", "promote", "greeting-files").code == 0
    assert shop.show(shop.run("Write a greeting").branch, "greeting.txt") == "bonjour"
    assert "promoted" in shop.recif("skill", "list").out
    assert shop.recif("skill", "rollback", "greeting-files").code == 0
    assert not list(shop.root.glob(".recif/memory/skills/*/*"))


@pytest.mark.slow
def test_luck_is_no_gain_for_a_skill_that_no_agent_was_given(shop, memory):
    learn(memory, SKILL)
    shop.script("""
        if step == "work":
            write("sum.txt", "right" if marked("tried") else "wrong"), mark("tried")
        else:
            say({"sound": True})
    """)
    shop.configure(quality="standard", max_agents=1, memory={"promote": "gain"})
    task = {"name": "sum", "goal": "Add up the numbers", "hidden": "grep right sum.txt"}
    (tasks := shop.desk / "tasks.json").write_text(json.dumps({"tasks": [task]}))
    done = shop.recif("skill", "trial", "greeting-files", "--tasks", tasks)

    assert not any("bonjour" in each.prompt for each in shop.sessions(step="work"))
    assert skills_of(memory).find("greeting-files").status == "candidate"
    assert ("no gain" in done.out, "no agent was given it" in done.out) == (True, True)
    assert "grep" not in skills_of(memory).trial_ledger.path.read_text()


def test_a_trial_refuses_tasks_that_the_agents_could_read(shop, memory):
    learn(memory, SKILL)
    shop.commit({"tasks.json": json.dumps({"tasks": [{"name": "hi", "goal": "Go", "hidden": "true"}]})})
    done = shop.recif("skill", "trial", "greeting-files", "--tasks", "tasks.json")

    assert (done.code, "could read the hidden checks" in done.err, shop.sessions()) == (2, True, [])


@pytest.mark.slow
def test_the_task_that_taught_it_is_not_replayed_from_another_run(shop, memory):
    shop.configure(quality="standard", max_agents=1)
    *_, last = [shop.run(goal, "--check", "true") for goal in ("Greet", "Count", "Greet")]
    learn(memory, SKILL, Source(agent="person"))
    skills = skills_of(memory)
    candidate = skills.find("greeting-files").model_copy(update={"run": last.run})

    assert [task.goal for task in past_tasks(skills, candidate)] == ["Count"]


def promoted(memory, role, team):
    ticket = learn(
        memory,
        {"kind": "role", "subject": role, "text": "Test first."},
        Source(agent="root", run="r", team=team),
    )
    candidate = (skills := skills_of(memory)).find(ticket.id)
    tried(skills, candidate, (0, 1))
    skills.record_review(candidate, "model", True, "")
    return skills.diff(skills.promote(ticket.id))


@pytest.mark.slow
def test_a_change_to_a_built_in_team_reaches_no_other(shop, memory):
    promoted(memory, "reviewer", "dev-squad")
    shop.run("Goal", "--max-agents", 1, "--team", "dev-squad")
    shop.run("Goal", "--max-agents", 1)

    assert ["Test first." in each.prompt for each in shop.sessions(step="review")] == [True, False]


def test_a_change_to_a_duty_goes_to_the_role_that_has_it(shop):
    files = {"team.toml": 'staff = { worker = "coder" }', "agents/coder.md": "Be brief."}
    shop.write({f".recif/teams/crew/{path}": text for path, text in files.items()})

    assert "-Be brief." in promoted(Memory(shop.root), "worker", "crew")
    shop.run("Goal", "--max-agents", 1, "--team", "crew", "--quality", "standard")
    assert "Test first." in shop.sessions()[0].prompt


@pytest.mark.slow
def test_the_loop_replays_a_past_task_and_a_policy_promotes(shop, memory):
    learn(memory, SKILL)
    shop.script(SCRIPT)
    shop.configure(quality="standard", max_agents=1, attempts=1, memory={"trials": True, "promote": "gain"})
    done = shop.run("Write a greeting", "--check", "grep -q bonjour greeting.txt")
    assert "Trial of the skill greeting-files: gain (promoted)" in done.report_text
    assert skills_of(memory).find("greeting-files").last("promote").by == "policy"
    assert [folder.name for folder in shop.root.glob(".recif/runs/2*")] == [done.run]


@pytest.mark.slow
def test_where_git_tracks_the_memory_a_run_leaves_the_promotion_to_the_person(shop, memory):
    learn(memory, SKILL)
    shop.commit({(page := ".recif/memory/skills/greeting-files/SKILL.md"): "Say hello.\n"})
    shop.script(SCRIPT)
    shop.configure(quality="standard", max_agents=1, attempts=1, memory={"trials": True, "promote": "gain"})

    done = shop.run("Write a greeting", "--check", "grep -q bonjour greeting.txt")

    assert shop.git("status", "--porcelain", "--", ".recif/memory") == ""
    candidate = skills_of(memory).find("greeting-files")
    assert f"recif skill promote {candidate.id}" in done.report_text
    assert shop.recif("skill", "promote", candidate.id).code == 0
    assert "Say bonjour." in (shop.root / page).read_text()


@pytest.mark.slow
def test_a_trial_goes_on_from_where_it_stopped(shop):
    shop.script(SCRIPT)
    tasks = [TrialTask(name="hi", goal="Write a greeting", checks=["test -f greeting.txt"])]
    arms = [Arm(name, {"quality": "standard", "max_agents": 1}) for name in ("one", "two")]

    def stop(attempt):
        raise RecifError("Stopped.")

    def trial():
        return Trial(Project.find(shop.root), tasks, arms, {"budget_usd": 1})

    with pytest.raises(RecifError, match="Stopped"):
        asyncio.run(trial().run(stop))
    attempts = asyncio.run(trial().run())
    assert [(each.arm, each.passed) for each in attempts] == [("one", True), ("two", True)]
    assert len(shop.sessions()) == 2
    trial().discard()
    assert not list(Path.home().glob("recif/trials/*"))
