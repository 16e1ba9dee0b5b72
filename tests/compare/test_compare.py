"""`recif compare` on a real repository, with scripted agents."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from recif.app.comparing import SAMPLE_TASKS, set_up
from recif.app.settings import resolve
from recif.app.trials import load_tasks

SOLUTIONS = Path(__file__).with_name("solutions")
TASK = {
    "name": "answer",
    "goal": "Write answer.txt",
    "checks": ["test -f answer.txt"],
    "hidden": ["cmp answer.txt unseen.txt"],
    "files": {"unseen.txt": "42"},
}
BY_MODEL = 'spend(0.5); step == "work" and write("answer.txt", "42" if model == "good" else "41")'
MODELS = ("--against", "solo+model=poor, solo+model=good", "--quality", "standard")


@pytest.fixture
def tasks(project):
    (file := project.desk / "tasks.toml").write_text(tomlkit.dumps({"tasks": [TASK]}))
    return file


@pytest.mark.slow
def test_hidden_checks_tell_two_configurations_apart_and_leave_the_project_alone(project, tasks):
    project.script(BY_MODEL)
    project.configure(notify=f"touch {project.desk}/notified")
    command = ("compare", tasks, *MODELS, "--repeat", 4, "--budget-usd", 2)
    refs, done = project.git("for-each-ref"), project.recif(*command, "--json")
    again = project.recif(*command)

    assert [(each["passed"], each["cost_usd"]) for each in done.configurations] == [(0, 0.5), (4, 0.5)]
    assert done.verdict.startswith("solo+model=good passed more often than solo+model=poor")
    assert done.err.index("The most it can spend: $16.00") < done.err.index("1/8")
    assert "solo+model=poor delivered 4 attempts that failed the hidden checks." in again.out
    assert "100% (51% to 100%)" in again.out
    assert project.steps == ["root work"] * 8
    assert not any(
        "unseen" in json.dumps(vars(each)) or "answer.txt" in each.files for each in project.sessions()
    )
    assert (project.git("for-each-ref"), project.git("status", "--porcelain")) == (refs, "")
    assert not (project.desk / "notified").exists()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_it_goes_on_from_where_it_was_stopped(project, tasks, number):
    project.script(f'{BY_MODEL}; model == "good" and (mark("held"), wait_for("go"))')
    command = ("compare", tasks, *MODELS, "--repeat", 1, "--json")
    process = project.start(*command)
    project.wait_for("held")
    process.send_signal(number)
    stopped = project.finish(process)
    project.mark("go")
    done = project.recif(*command)

    assert stopped.code == (130 if number == signal.SIGINT else -number)
    assert len(project.sessions(model="poor")) == 1
    assert sum(each["cost_usd"] for each in done.attempts) == project.billed
    assert [each["passed"] for each in done.attempts] == [False, True]
    assert "no clear difference" in done.verdict
    assert "cannot show a clear difference" in done.err


@pytest.mark.slow
def test_the_sample_runs_outside_any_repository_against_a_team(empty_folder):
    empty_folder.script(f"""
        import shutil
        if step == "work":
            shutil.copytree({str(SOLUTIONS)!r}, ".", dirs_exist_ok=True)
            say("Written.")
    """)
    done = empty_folder.recif("compare", "sample", "--repeat", 1, "--quality", "standard", "--json")

    assert [(each["name"], each["passed"]) for each in done.configurations] == [("solo", 3), ("dev-squad", 3)]
    assert len(empty_folder.sessions(step="plan")) == 3
    assert list(empty_folder.root.iterdir()) == []


@pytest.mark.parametrize("sample", load_tasks(SAMPLE_TASKS), ids=lambda task: task.name)
def test_each_sample_fails_a_solution_that_only_passes_what_it_was_shown(sample, tmp_path):
    shallow = {
        "ranges.py": "expand = compress = lambda _: [1, 2, 3]",
        "roman.py": "to_roman = from_roman = lambda _: 'IV'",
        "sizes.py": "parse_size = int",
        "slugs.py": "slugify = str.lower",
        "calc.py": "print(7)",
    }
    for name, text in (shallow | sample.files).items():
        (tmp_path / name).write_text(text)

    assert subprocess.run(sample.checks[0], shell=True, cwd=tmp_path).returncode == 0
    assert (
        b"AssertionError"
        in subprocess.run([sys.executable, "score.py"], cwd=tmp_path, capture_output=True).stderr
    )


def test_each_word_sets_what_it_names_and_all_get_one_budget(project, tasks):
    (project.root / "strict.toml").write_text("threshold = 9")
    names = "Dev-Squad+pipeline+native, codex+no-memory+strict.toml+session.max_turns=9"
    options = {"project_dir": project.root, "budget_usd": 3}
    arms = set_up(str(tasks), [names], 1, options).trial.arms
    one, other = (resolve(project.root, project.root, arm.options)[0] for arm in arms)

    assert (one.team, one.topology, one.context, one.memory.recall) == (
        "dev-squad",
        "pipeline",
        "native",
        True,
    )
    assert (other.runtime, other.memory.recall, other.threshold, other.session.max_turns) == (
        "codex",
        False,
        9,
        9,
    )
    assert one.budget_usd == other.budget_usd == 3


def test_results_are_not_reused_once_the_configuration_has_changed(project, tasks):
    def identity():
        return set_up(str(tasks), ["solo,default"], 1, {"project_dir": project.root}).trial.id

    first, second = identity(), identity()
    project.configure(model="another")

    assert first == second != identity()


def test_a_dry_run_shows_the_stakes_and_starts_nothing(project, tasks):
    done = project.recif("compare", tasks, "--budget-usd", 1.5, "--dry-run", "--json")

    assert (done.size, done.most["budget_usd"], project.sessions()) == (6, 9, [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--against", "solo,dev-sqad"], "Did you mean 'dev-squad'?"),
        (["--against", "solo,Solo"], "two or more"),
        (["--against", "solo,budget-usd=90"], "budgets must be equal"),
        (["--against", "solo,qualty=review"], "Did you mean 'quality'?"),
        (["--repeat", 0], "1 or more"),
    ],
)
def test_a_mistake_is_named_before_anything_is_spent(project, tasks, arguments, message):
    done = project.recif("compare", tasks, *arguments)

    assert (done.code, message in done.err, project.sessions()) == (2, True, []), done


def test_tasks_that_the_agents_could_read_are_refused(project, tasks):
    project.commit({"tasks.toml": tasks.read_text()})
    done = project.recif("compare", "tasks.toml")

    assert (done.code, "could read the hidden checks" in done.err) == (2, True)
