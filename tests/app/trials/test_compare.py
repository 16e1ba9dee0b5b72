"""`recif compare` on a real repository, with scripted agents."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit
from support.programs import need
from support.project import alive

from recif.app.settings import resolve
from recif.app.trials.compare import SAMPLE_TASKS, set_up
from recif.app.trials.tasks import load_tasks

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
ONCE = (*MODELS, "--repeat", 1, "--json")


def task_file(project, *tasks):
    (file := project.desk / "tasks.toml").write_text(tomlkit.dumps({"tasks": tasks}))
    return file


@pytest.fixture
def tasks(project):
    return task_file(project, TASK)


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
    command = ("compare", tasks, *ONCE)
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
def test_git_shows_an_agent_no_hidden_check_and_no_other_solution(project):
    project.commit({"answer.txt": "solved later"})
    project.script("""
        os.system(f"test -f answer.txt || git log --all --reflog --patch >> {DESK}/history")
        write("answer.txt", f"solved by {model}")
    """)
    tasks = task_file(project, TASK, TASK | {"name": "older", "base": "HEAD~"})
    project.recif("compare", tasks, *ONCE)
    history = (project.desk / "history").read_text()

    assert history.count("+A project.") >= 2
    assert ("unseen" in history, "solved" in history) == (False, False)
    assert list(Path.home().glob("recif/worktrees/*")) == []


@pytest.mark.slow
def test_a_question_ends_its_attempt_and_a_checkpoint_is_not_put(project, tasks):
    project.script('write("answer.txt", "42"); model == "poor" and say("## Messages\\n- blocker: Why?")')
    against = "solo+model=poor,solo+oversight=supervised"
    done = project.recif("compare", tasks, "--against", against, *ONCE[2:])

    assert [(each["status"], each["passed"]) for each in done.attempts] == [
        ("waiting", False),
        ("delivered", True),
    ]


@pytest.mark.slow
def test_a_cost_that_is_known_only_in_part_is_unknown(project, tasks):
    project.script('step == "work" and (spend(0.5), write("answer.txt"))')
    done = project.recif("compare", tasks, "--against", "solo,solo+quality=standard", *ONCE[4:])

    assert [each["cost_usd"] for each in done.configurations] == [None, 0.5]


@pytest.mark.slow
def test_an_attempt_says_which_hidden_check_failed_and_how(project):
    project.script(BY_MODEL)
    hidden = {"hidden": [*TASK["hidden"], "no-such-scorer"], "files": {"./unseen.txt": "42"}}
    done = project.recif("compare", task_file(project, TASK | hidden), *ONCE)

    assert "unseen.txt differ" in done.attempts[0]["problem"]
    assert "no-such-scorer: not found" in done.err.replace("command not", "not")


@pytest.mark.slow
def test_attempts_have_the_submodules_large_files_and_imports_of_a_run(project, tmp_path, monkeypatch):
    need("git-lfs", "install Git LFS")
    project.git("clone", "--quiet", ".", str(tmp_path / "library"))
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(tmp_path / "library"), "library")
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.bin")
    project.commit({"data.bin": "Large", "lib/answer.py": "VALUE = 41"})
    monkeypatch.setenv("PYTHONPATH", str(project.root / "lib"))
    project.script('write("lib/answer.py", "VALUE = 42")')
    needs = {
        "submodule": "test -f library/README.md",
        "large file": "grep -x Large data.bin",
        "import": "python -c 'import answer; assert answer.VALUE == 42'",
    }
    tasks = task_file(project, *({"name": name, "goal": "Go", "hidden": needs[name]} for name in needs))
    done = project.recif("compare", tasks, *ONCE)

    assert done.configurations[0]["passed_by_task"] == dict.fromkeys(needs, 1)


@pytest.mark.slow
def test_starting_afresh_spares_a_live_comparison_and_ends_the_agents_of_a_dead_one(project, tasks):
    project.script(f'{BY_MODEL}; marked("held") or (mark("held"), wait_for("never"))')
    process = project.start("compare", tasks, *ONCE)
    project.wait_for("held")
    refused = project.recif("compare", tasks, *ONCE, "--fresh")
    assert "already running" in refused.err

    process.kill()
    process.wait()
    assert len(project.recif("compare", tasks, *ONCE, "--fresh").attempts) == 2
    assert not alive(project.sessions()[0].pid)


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


def test_results_are_not_reused_once_a_setting_a_team_or_a_module_has_changed(project, tasks):
    def identity():
        return set_up(str(tasks), ["solo,crew"], 1, {"project_dir": project.root}).trial.id

    project.write({".recif/teams/crew/team.toml": ""})
    seen = [identity(), identity()]
    project.configure(model="another")
    seen.append(identity())
    for path in ("teams/crew/AGENTS.md", "teams/crew/skills/tidy/SKILL.md", "modules/rules.md"):
        project.write({f".recif/{path}": "Be tidy."})
        seen.append(identity())

    assert (seen[0], len(set(seen))) == (seen[1], 5)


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


@pytest.mark.parametrize("since_removed", [False, True])
def test_tasks_that_the_agents_could_read_are_refused(project, tasks, since_removed):
    project.commit({"tasks.toml": tasks.read_text()})
    if since_removed:
        project.git("rm", "--cached", "tasks.toml")
        project.commit({".gitignore": "tasks.toml"})
    done = project.recif("compare", "tasks.toml", "--dry-run")

    assert (done.code, "could read the hidden checks" in done.err) == (2, True)


def test_a_runtime_is_found_whatever_the_case_of_its_name(project, tasks):
    project.configure(runtimes={"Mine": {"kind": "command", "command": ["true"]}})

    assert project.recif("compare", tasks, "--against", "solo,Mine", "--dry-run").code == 0
