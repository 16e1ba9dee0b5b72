"""Each choice in `[modules]` changes behaviour, and a project adds a module by adding a file."""

from pathlib import Path

import pytest
from support.project import task

pytestmark = pytest.mark.in_memory
DOCS = Path(__file__).parents[2] / "docs"
SPLITS = """
    if step == "plan" and name == "root":
        say({"tasks": [{"name": n, "goal": n, "split": True} for n in "ab"]})
"""


def add_example(project, name):
    text = (DOCS / "examples" / name).read_text()
    assert text in (DOCS / "modules.md").read_text()
    project.write({f".recif/modules/{name}": text})


def test_the_markdown_example(project):
    add_example(project, "house-style.md")
    project.run("Goal")

    assert [session.step for session in project.sessions() if "name the cause" in session.prompt] == [
        "work",
        "review",
    ]
    assert "Holds workers and reviewers" in project.recif("modules").out


@pytest.mark.end_to_end
def test_the_python_example(project):
    add_example(project, "small_changes.py")
    project.script('remove("0") if feedback else [write(str(n)) for n in range(6)]; say("Done")')
    done = project.run(*project.plan(task("a")))

    assert (done.status, project.sessions()[1].feedback) == ("delivered", "It changes 6 files. Keep to five.")


def test_a_run_keeps_the_configuration_team_and_modules_it_started_with(project):
    files = {
        ".recif/modules/rule.md": "Old rule",
        ".recif/teams/t/team.toml": 'quality = "standard"',
        ".recif/teams/t/agents/x.md": "X",
        ".recif/teams/t/AGENTS.md": "Old team",
    }
    project.write(files)
    project.recif("run", "Goal", "--team", "t")
    project.write(dict.fromkeys(files, "= broken"))
    project.recif("approve")

    assert project.resume().verified_by == "nothing"
    assert all(text in project.sessions()[-1].prompt for text in ("Old rule", "Old team"))


def test_a_module_that_raises_stops_the_run_with_its_place(project):
    project.write(
        {".recif/modules/bad.py": "import recif\nclass B(recif.Module):\n async def judge(*_):\n  1 / 0\n"}
    )
    done = project.run("Goal")

    assert (done.status, "bad.py, line 4" in done.reason) == ("failed", True)
    assert "root.txt" in project.files(done.agents[0]["ref"])


@pytest.mark.parametrize(
    ("modules", "files", "words"),
    [
        ({"conflicts": ["graveyard"]}, {}, "needs 'escalation'"),
        ({"recursion": ["self-assessment"]}, {}, "at least one"),
        ({"orchestration": "solo"}, {}, "no team"),
        ({"synchronisation": ["fork-join", "dependency-graph"]}, {}, "modules.synchronisation"),
        ({"off": ["rul"]}, {"rule.md": "x"}, "Did you mean 'rule'"),
        ({}, {"rule.md": "---\nhook: wrok\n---\nx"}, "Did you mean 'work'"),
        ({}, {"rule.md": "---\nrequires: panel\n---\nx"}, "requires the module 'panel'"),
        ({}, {"a.md": "---\nconflicts: b\n---\nx", "b.md": "y"}, "conflicts with the module 'b'"),
        ({}, {"m.py": "\nimport nowhere"}, "m.py, line 2"),
        (
            {},
            {"m.py": "import recif\nclass M(recif.Module):\n async def on_breif(self): ..."},
            "mean 'on_brief'",
        ),
    ],
)
def test_a_wrong_combination_is_refused_before_anything_is_created(project, modules, files, words):
    project.configure(modules=modules)
    project.write({f".recif/modules/{name}": text for name, text in files.items()})
    done = project.run(*project.plan(task("a")))

    assert (done.code, words in done.err) == (2, True), done
    assert not (project.root / ".recif/runs").exists()


def test_solo_never_plans(project):
    project.configure(modules={"orchestration": "solo"})
    project.run("Goal")

    assert project.steps == ["root work", "root review"]


def test_fork_join_waits_for_the_whole_wave(project):
    project.configure(modules={"synchronisation": "fork-join"})
    project.script('name == "slow" and (wait_for("quick"), time.sleep(1)); mark(name)')
    project.run(*project.plan(task("slow"), task("quick"), task("after", needs=["quick"])))

    assert "slow.txt" in project.sessions(agent="root/after")[0].files


@pytest.mark.parametrize(
    ("kind", "known"), [("none", []), ("note", ["Lesson 2"]), ("journal", ["Try 1", "Try 2", "Lesson 2"])]
)
def test_working_memory(project, kind, known):
    project.configure(modules={"working_memory": kind})
    project.script(r'write("a.txt"); say(f"Try {attempt}\n## Note\nLesson {attempt}")')
    project.run(*project.plan(task("a", checks=["false"])))

    prompt = project.sessions(attempt=3)[0].prompt
    assert [text for text in ("Try 1", "Lesson 1", "Try 2", "Lesson 2") if text in prompt] == known


@pytest.mark.parametrize(
    ("left_out", "room"),
    [
        (None, "at most 3, in 1 more"),
        ("agent-budget", "at most 6, in 1 more"),
        ("max-depth", "at most 3, in 7 more"),
        ("self-assessment", None),
    ],
)
def test_recursion(project, left_out, room):
    project.configure(
        modules={"recursion": sorted({"self-assessment", "agent-budget", "max-depth"} - {left_out})}
    )
    project.script(SPLITS)
    project.run("Goal", "--quality", "standard", "--max-agents", 9)

    plans = project.sessions(agent="root/a", step="plan")
    assert room in plans[0].prompt if room else not plans


@pytest.mark.parametrize(("conflicts", "answers"), [([], 0), (["escalation"], 3)])
def test_without_escalation_no_one_answers_and_without_a_graveyard_no_one_retires(
    project, conflicts, answers
):
    project.configure(modules={"conflicts": conflicts})
    project.script(r"""
        if step == "answer": say({"action": "retire", "text": "Go"})
        else: write("a"), say("## Messages\n- blocker: Help")
    """)
    done = project.run(*project.plan(task("a")))

    assert (len(project.sessions(step="answer")), len(done.agents)) == (answers, 2)


def test_the_registry_may_be_one_file_or_absent(project):
    project.configure(modules={"registry": "single"})
    audit = f"recif-audit/{project.run(*project.plan(task('a'))).run}"
    assert "root/a" in project.show(audit, "ORG.md")
    assert not any(path.startswith("agents/") for path in project.files(audit))

    project.configure(modules={"registry": "none"})
    project.run(*project.plan(task("a")))
    assert project.git("branch", "--list", "recif-audit/*") == audit
