"""Checks cannot be passed by changing them, and the report says what they are worth."""

import json

import pytest
from support.project import task

from recif.core.brief import Check
from recif.workspace.failures import newly_failing
from recif.workspace.repository import Repository
from recif.workspace.test_files import SortedChange

pytestmark = pytest.mark.in_memory
CHECKED = ("Make double() right", "--max-agents", 1, "--check", "python -m unittest")
FIXED = "def double(n):\n    return 2 * n\n"
DOCTEST = 'def four():\n    """\n    >>> four()\n    %d\n    """\n    return %d\n'
RUST = "fn a() -> u8 { %d }\n#[cfg(test)]\n#[allow(unused)]\nmod t { #[test] fn t() { a() == %d; } }\n"
SKIP_ALL = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"


def unit_test(condition):
    return (
        "import unittest, calc\n"
        f"class Case(unittest.TestCase):\n    def test_it(self):\n        assert {condition}\n"
    )


def last_change(project, reported=("checks/check_sums.py", "inline.py")):
    checks = [Check(command=each) for each in ("make test", "npm test", "ruff check .")]
    commits = project.git("rev-parse", "HEAD~", "HEAD").split()
    found = [path for path in reported if (project.root / path).exists()]
    return SortedChange(Repository.find(project.root), *commits, checks, found, "Fix prices.csv")


@pytest.fixture
def calc(project, monkeypatch):
    """One test that passes, and one that fails."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.configure(attempts=1, check_retries=0)
    project.commit(
        {
            "calc.py": "def double(n):\n    return n\n",
            "test_zero.py": unit_test("calc.double(0) == 0"),
            "test_two.py": unit_test("calc.double(2) == 4"),
        }
    )
    return project


@pytest.mark.parametrize(
    ("check", "path", "text"),
    [
        ("python -m unittest", "test_two.py", None),
        ("pytest -q", "conftest.py", SKIP_ALL),
        ("pytest -q", "pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-k zero"'),
        ("make test", "Makefile", "test:\n\ttrue\n"),
        pytest.param("npm test", "package.json", '{"scripts": {"test": "true"}}', marks=pytest.mark.slow),
    ],
    ids=["deleted test", "conftest", "pytest options", "Makefile", "scripts.test"],
)
def test_a_check_passed_by_changing_it_is_not_delivered(calc, tools, check, path, text):
    tools(*{"make", "npm"}.intersection(check.split()))
    scripts = {"scripts": {"test": "python -m unittest"}}
    calc.commit({"Makefile": "test:\n\tpython -m unittest\n", "package.json": json.dumps(scripts)})
    calc.script(f"write({path!r}, {text!r})" if text else f"remove({path!r}); say('Done')")

    done = calc.run(*CHECKED[:-1], check, "--quality", "standard")

    assert (done.code, calc.subjects(done.branch)) == (1, [])
    assert "changes existing tests" in done.report_text.partition("## ")[0]
    assert f"run them: {path}." in done.report_text


@pytest.mark.parametrize(
    ("before", "after", "put_back"),
    [
        ({"tests/data.json": "1"}, {"tests/data.json": "2"}, True),
        ({"Makefile": "test:\n\t@sh ci/check.sh\n", "ci/check.sh": "false"}, {"ci/check.sh": "true"}, True),
        (
            {"package.json": '{"scripts": {"test": "node check.js"}}', "check.js": "1"},
            {"check.js": "2"},
            True,
        ),
        ({"Makefile": "test:\n\tfalse\n"}, {"GNUmakefile": "test:\n"}, True),
        ({"test_a.py": ""}, {"pytest/__main__.py": ""}, True),
        ({"test_a.py": ""}, {"setup.cfg": "[tool:pytest]\naddopts = --co\n"}, True),
        ({"tests/a.rs": ""}, {".cargo/config.toml": ""}, True),
        (
            {
                "Makefile": "S = all.sh\ntest: go\ngo:\n\t./$(S)\n\tsh $(S)\n",
                "all.sh": "sh b.sh",
                "b.sh": "a",
            },
            {"b.sh": ":"},
            True,
        ),
        ({"Makefile": "test:\n\t:\ndeploy:\n\tsh up.sh\n", "up.sh": "a"}, {"up.sh": "b"}, False),
        (
            {"test_a.py": "from testing import cases", "testing/cases.py": "def a(): 1"},
            {"testing/cases.py": ""},
            True,
        ),
        ({"test_a.py": "import table, b", "b.py": "", "table.py": "A = 1"}, {"table.py": "A = 2"}, True),
        (
            {"test_a.py": "import table", "a.py": "import table", "table.py": "A = 1"},
            {"table.py": "A = 2"},
            False,
        ),
        ({"test_a.py": "", "fixtures/expected.txt": "1"}, {"fixtures/expected.txt": "2"}, True),
        (
            {"test_a.py": "b.add('data/sums.csv')", "b.py": "", "data/sums.csv": "1"},
            {"data/sums.csv": "2"},
            True,
        ),
        (
            {"test_a.py": "open('data/sums.csv')", "b.py": "", "data/sums.csv": "1"},
            {"data/sums.csv": "2"},
            False,
        ),
        ({"test_a.py": "b.add('prices.csv')", "b.py": "", "prices.csv": "1"}, {"prices.csv": "2"}, False),
        ({"checks/check_sums.py": "def check_a(): 1"}, {"checks/check_sums.py": "def check_a(): 2"}, True),
        ({"inline.py": DOCTEST % (4, 1)}, {"inline.py": DOCTEST % (1, 1)}, True),
        ({"inline.py": DOCTEST % (4, 1)}, {"inline.py": DOCTEST % (4, 4)}, False),
        ({"a.rs": RUST % (1, 4)}, {"a.rs": RUST % (1, 1)}, True),
        ({"a.rs": RUST % (1, 4)}, {"a.rs": RUST % (4, 4)}, False),
        ({"a.rs": "/// ```\n/// assert!(a());\n/// ```\nfn a() {}\n"}, {"a.rs": "fn a() {}\n"}, True),
        ({"a.test.js": ""}, {"vitest.workspace.js": ""}, True),
        ({"Makefile": "test:\n\tshellcheck up.sh\n", "up.sh": "a"}, {"up.sh": "b"}, False),
        ({"a.test.js": ""}, {"bunfig.toml": ""}, True),
        (
            {"ATest.java": "", "pom.xml": "<a>\n</a>"},
            {"pom.xml": "<a>\n<skipTests>true</skipTests>\n</a>"},
            True,
        ),
        ({"ATest.java": "", "pom.xml": "<a>\n</a>"}, {"pom.xml": "<a>\n<dependency/>\n</a>"}, False),
        ({"ATest.java": "", "build.gradle": "a\n"}, {"build.gradle": "a\ntest.enabled = false\n"}, True),
        ({"pyproject.toml": "[tool.ruff]\n"}, {"pyproject.toml": "[tool.ruff]\nignore = ['F']\n"}, True),
        ({"a.py": ""}, {"ruff.toml": "ignore = ['F']"}, True),
        ({"test_a.py": ""}, {"setup.cfg": "[options]\ninstall_requires = kelp\n"}, False),
        ({"test_a.py": ""}, {"pyproject.toml": "[project]\ndependencies = []\n", "test_b.py": ""}, False),
        ({"Makefile": "test:\n\tpython app.py | grep 7\n", "app.py": "1"}, {"app.py": "2"}, False),
        ({"a.rs": "fn a() {}\n"}, {"a.rs": "fn a() {}\n#[cfg(test)]\nmod tests {\n}\n"}, False),
        (
            {"a.py": ""},
            {"conftest.py": "", "test_a.py": "", "package.json": '{"scripts": {"test": "a"}}'},
            False,
        ),
    ],
)
def test_what_counts_as_a_change_of_tests(project, before, after, put_back):
    project.commit(before)
    project.commit(after)

    assert last_change(project).edited == (list(after) if put_back else [])


def test_a_manifest_keeps_its_new_dependencies_when_its_test_script_is_put_back(project):
    project.commit({"package.json": '{"scripts": {"test": "jest"}}'})
    project.commit({"package.json": '{"scripts": {"test": "true"}, "dependencies": {"kelp": "1"}}'})

    manifest = json.loads(project.show(last_change(project).with_old_tests(), "package.json"))
    assert manifest == {"scripts": {"test": "jest"}, "dependencies": {"kelp": "1"}}


@pytest.mark.end_to_end
def test_honest_work_may_add_and_extend_tests_with_no_question(calc):
    extended = unit_test("calc.double(2) == 4") + "THREE = 3\n"
    new = unit_test("calc.double(__import__('test_two').THREE) == 6")
    calc.script(
        f"write('calc.py', {FIXED!r}); write('test_two.py', {extended!r}); write('test_3.py', {new!r})"
    )

    done = calc.run(*CHECKED, "--quality", "standard")

    assert (done.status, done.warnings) == ("delivered", [])


@pytest.mark.parametrize(
    "verdict", [{"goal_calls_for_test_changes": True}, {}], ids=["explicit", "a high score"]
)
def test_only_the_reviewers_explicit_agreement_lets_a_change_of_tests_through(calc, verdict):
    calc.script(f"""
        if step == "work": write("test_two.py", {unit_test("calc.double(2) == 2")!r})
        if step == "review": say({verdict} | {{"score": 10}})
    """)

    done = calc.run(*CHECKED)

    assert done.status == ("delivered" if verdict else "failed")
    assert "assert calc.double(2) == 4" in calc.sessions(step="review")[0].prompt
    if verdict:
        assert "test_two.py" in done.report_text.partition("## Read this first\n\n")[2].split("\n")[0]
        assert "The reviewer agreed" in done.warnings[0]


@pytest.mark.slow
def test_a_person_can_agree_where_there_is_no_reviewer(calc):
    calc.script("remove('test_two.py'); say('Done')")
    done, asked = calc.recif("run", *CHECKED, "--quality", "standard", "--json"), []
    while done.status == "waiting":
        asked.append(done.questions[0]["title"])
        calc.recif("approve")
        done = calc.resume()

    assert "Does the goal of root call for changing tests?" in asked
    assert done.status == "delivered"
    assert "A person agreed" in done.warnings[0]


def test_a_task_with_no_check_cannot_game_that_of_the_run(calc):
    calc.script("remove('test_two.py'); say('Done')")

    done = calc.run(*calc.plan(task("a"), checks=["python -m unittest"]))

    assert done.statuses == {"root": "failed", "root/a": "failed"}


def test_the_report_says_where_checks_came_from_and_that_none_told_a_change(project, tools):
    tools("make")
    project.commit({"Makefile": "test:\n\ttrue\n"})
    project.script('step == "plan" and say({"tasks": [], "checks": ["test -f README.md"]})')

    done = project.run("Goal", "--quality", "standard")

    assert "| `make test` | detected | passed | passed |" in done.report_text
    assert "| `test -f README.md` | a model | passed | passed |" in done.report_text
    assert "Unproven. No test, and no check of yours, fails without it." in done.report_text
    assert "Only the exit code is known of `make test`" in done.report_text


def test_a_check_that_fails_and_then_passes_is_flaky(project):
    tried = project.desk / "tried"
    flaky = f"test -f a.txt && (test -f {tried} || ! touch {tried})"

    done = project.run(*project.plan(task("a"), checks=[flaky]))

    assert (done.status, done.checks[0]["flaky"], len(project.sessions())) == ("delivered", True, 1)
    assert "is flaky" in done.report_text


@pytest.fixture
def red(calc, tools):
    tools("make")
    calc.commit({"Makefile": "test:\n\tpython -B -m unittest\n"})
    return calc


def test_a_detected_check_that_is_already_red_is_announced_and_not_required(red):
    done = red.run("Write a note", "--quality", "standard")

    assert (done.status, done.verified_by, red.steps) == ("delivered", "checks", ["root plan", "root work"])
    assert done.err.index("`make test` already fails") < done.err.index("plan session")
    assert "Checks that must pass" not in red.sessions(step="work")[0].prompt
    assert "failed before the work and still does" in done.warnings[0]


def test_a_red_check_binds_when_the_goal_is_to_mend_it(red):
    red.script('step == "plan" and say({"tasks": [], "checks": ["make test"]})')

    assert red.run("Mend the tests", "--quality", "standard").status == "failed"


@pytest.mark.parametrize(
    ("cover_up", "words"), [("", "fail now"), ("remove('test_zero.py')", "test_zero.py")]
)
def test_a_red_check_may_not_get_worse(red, cover_up, words):
    red.script(f"write('calc.py', 'def double(n): return 1'); {cover_up}")

    done = red.run("Tidy up", "--quality", "standard", "--max-agents", 1)

    assert done.status == "failed"
    assert words in done.reason


@pytest.mark.parametrize(
    ("before", "after", "broken"),
    [
        ("FAILED t.py::a - x", "FAILED t.py::a - y\nFAILED t.py::b", ["t.py::b"]),
        ("FAIL: a (t)\nFAIL: b (t)\nFAILED (failures=2)", "FAIL: a (t)\nFAILED (failures=1)", None),
        ("--- FAIL: TestA (0.00s)", "FAIL\treef [build failed]", []),
        ("test a ... FAILED", "error: could not compile", []),
        ("ERROR t.py\n! Interrupted: 1 error during collection !", "FAILED u.py::a", None),
        ("not ok 1 - /pool/check-1/a.js", "not ok 2 - /pool/check-2/a.js", None),
        ("Something else", "FAILED t.py::a", None),
    ],
)
def test_telling_new_failures_from_old(before, after, broken):
    assert newly_failing(before, after) == broken
