"""What a module's author can rely on."""

import json

import pytest
from support.project import task

import recif


def run(project, *modules, **options):
    return recif.run("Goal", quality="standard", modules=modules, project_dir=project.root, **options)


def test_a_module_hears_of_children_before_they_start_and_of_each_end(project):
    heard = []

    class Listens(recif.Module):
        async def on_children_created(self, agent, children):
            heard.append(([child.path for child in children], project.steps))

        async def on_agent_end(self, agent, ended):
            assert isinstance(agent.run, recif.Run)
            heard.append((agent.path, agent.run.events(recif.AgentEnded, agent.path) == [ended]))

    assert run(project, Listens(), plan={"tasks": [task("a")]}).status == "delivered"
    assert heard == [(["root/a"], []), ("root/a", True), ("root", True)]


def test_a_module_can_pause_the_run(project):
    class Holds(recif.Module):
        async def judge(self, agent, work):
            raise recif.Pause("failed", "Not on a Friday.")

    result = run(project, Holds())

    assert (result.status, result.reason) == ("failed", "Not on a Friday.")
    assert project.journal("run_ended")[-1]["final"] is False


def test_a_step_that_a_module_made_up_is_part_of_the_work(project):
    phases = []

    class Audits(recif.Module):
        async def judge(self, agent, work):
            await agent.session(recif.Request("audit", "Look at it.", work.commit, "reviewer"))
            phases.append(json.loads(project.recif("monitor", "latest", "--json").out)["phase"])

    run(project, Audits())

    assert phases == ["performing"]


@pytest.mark.parametrize(("name", "meant"), [("judeg", "judge"), ("Amend", "amend"), ("prpose", "propose")])
def test_a_misspelt_hook_is_refused_by_name(project, name, meant):
    source = f"import recif\nclass Mine(recif.Module):\n    async def {name}(self, agent, work): ...\n"
    exec(source, names := {})
    with pytest.raises(recif.InputError, match=f"no hook named '{name}'.\nDid you mean '{meant}'"):
        run(project, names["Mine"]())
    project.write({".recif/modules/mine.py": source})
    with pytest.raises(recif.InputError, match=f"mine.py: there is no hook named '{name}'"):
        run(project)
    assert project.steps == []


def test_a_helper_may_be_named_like_a_hook(project):
    class Mine(recif.Module):
        async def judge(self, agent, work):
            return self.judged(agent, work)

        def judged(self, agent, work):
            return agent.verdict("mine", work.commit, True)

    assert run(project, Mine()).status == "delivered"


def test_what_is_promoted_while_a_run_waits_does_not_change_it(project):
    role = ".recif/memory/agents/worker.md"
    project.write({role: "---\ndescription: Works.\n---\nUse tabs.\n"})
    assert project.recif("run", "Goal", "--quality", "standard", "--json").status == "waiting"
    project.write({role: "---\ndescription: Works.\n---\nUse spaces.\n"})
    project.recif("approve")

    assert project.resume().status == "delivered"
    assert "Use tabs." in project.sessions(step="work")[0].prompt
    assert "Use spaces." not in project.sessions(step="work")[0].prompt


def test_the_list_of_modules_includes_those_of_memory(project):
    listed = {each["name"]: each["on"] for each in json.loads(project.recif("modules", "--json").out)}

    assert [listed[name] for name in ("memory-recall", "memory-refresh")] == [True, False]
