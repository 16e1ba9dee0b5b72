"""A suite that cannot run stops the pre-flight, and one that can is run as seldom as it may be."""

import pytest
from support.calc import FIXED, make_calc, suite_runs, work
from support.project import task

pytestmark = pytest.mark.in_memory


@pytest.fixture
def calc(project, monkeypatch):
    return make_calc(project, monkeypatch)


@pytest.mark.parametrize(
    ("conftest", "words"),
    [
        (
            "import pytest\n@pytest.fixture(autouse=True)\ndef db():\n    raise OSError('no database')\n",
            "no database",
        ),
        ("import a_missing_member\n", "a_missing_member"),
        ("def pytest_collect_file(no_such_argument): ...\n", "no_such_argument"),
        ("import time\ntime.sleep(60)\n", "Raise `check_timeout`"),
    ],
    ids=["every test errors", "nothing imports", "the runner crashes", "too slow"],
)
def test_a_detected_suite_that_cannot_run_stops_the_preflight(calc, conftest, words):
    calc.configure(setup="", check_retries=0, check_timeout=1 if "sleep" in conftest else 600)
    calc.commit({"conftest.py": conftest})

    done = work(calc, {"calc.py": FIXED})

    assert (done.code, calc.steps) == (2, [])
    assert words in done.err
    assert "--check 'python -m pytest -q'" in done.err


def test_a_project_with_no_tests_yet_goes_on_and_its_first_must_pass(project, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.configure(attempts=1, setup="", quality="standard", check_retries=0)
    project.commit({"pytest.ini": "[pytest]\n"})

    done = work(project, {"a.py": ""})
    assert (done.status, done.verified_by, done.warnings) == ("delivered", "nothing", [])
    assert work(project, {"test_a.py": "def test_a():\n    assert False\n"}).status == "failed"


def test_twelve_tasks_that_finish_together_share_a_run_of_the_suite(calc):
    done = calc.run(*calc.plan(*(task(f"t{n}") for n in range(12))))

    assert (done.status, len(calc.subjects(done.branch))) == ("delivered", 12)
    assert suite_runs(calc) <= 4


def test_a_batch_that_fails_is_bisected_and_the_others_are_delivered(project):
    log, names = project.desk / "runs", "abcdefgh"
    project.configure(attempts=1, check_retries=0)
    project.script(f"mark(name); wait_for(*{names!r})")

    done = project.run(
        *project.plan(*map(task, names), checks=[f"echo >> {log}; ! test -f f.txt"]), "--jobs", 8
    )

    assert [path for path, status in done.statuses.items() if status == "failed"] == ["root/f"]
    assert project.files(done.branch) == {"README.md", *(f"{name}.txt" for name in "abcdegh")}
    assert len(log.read_text()) <= 8  # One by one, it would be 9.


def test_a_task_that_breaks_a_test_of_a_red_suite_is_not_merged(calc):
    calc.commit({"tests/test_old.py": "def test_old():\n    assert False\n"})
    calc.script("name == 'bad' and write('calc.py', 'def add(a, b): return 1')")

    done = calc.run(*calc.plan(task("good"), task("bad")))

    assert done.statuses == {"root": "partial", "root/good": "delivered", "root/bad": "failed"}


def test_the_quick_check_stands_in_for_the_full_one_until_delivery(project):
    log = project.desk / "runs"
    project.configure(quick_checks=["! test -f bad"], checks=[f"echo >> {log}"], check_retries=0)
    project.script("""
        if name == "a" and attempt == 1: write("bad")
        elif name == "a": remove("bad"); write("a.txt")
    """)

    done = project.run(*project.plan(task("a"), task("b")))

    assert (done.status, project.steps.count("root/a work"), log.read_text()) == ("delivered", 2, "\n\n")


def test_a_check_tied_to_paths_runs_only_when_they_change(project):
    checks = {f"touch {project.desk / name}": [f"{name}/**"] for name in ("api", "web")}
    project.configure(checks=list(checks), check_paths=checks)

    done = work(project, {"api/a.py": ""})

    assert [check["after"] for check in done.checks] == ["passed", None]
    assert [(project.desk / name).exists() for name in ("api", "web")] == [True, False]


def test_the_packages_of_a_monorepo_that_a_change_cannot_touch_are_not_tested_again(project, tools):
    tools("npm")
    package = '{"name": "%s", "scripts": {"test": "true"}}'
    project.commit({f"{name}/package.json": package % name for name in ("api", "web")})

    done = work(project, {"api/a.js": ""})

    assert {check["folder"]: check["after"] for check in done.checks} == {"api": "passed", "web": None}
