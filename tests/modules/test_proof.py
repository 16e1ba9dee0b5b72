"""What the tests show about a change, and the tricks that turn red to green with no fix."""

import json

import pytest
from support.calc import BUGGY, FIXED, TWO, ZERO, make_calc, suite_runs, work

pytestmark = pytest.mark.in_memory
HOLLOW = f"# Adds.\n{BUGGY}"
VACUOUS = "def test_two():\n    assert True\n"
OLD_FAILURE = "def test_old():\n    assert False\n"
PYTEST = ("--check", "python -m pytest -q")


@pytest.fixture
def calc(project, monkeypatch):
    return make_calc(project, monkeypatch)


def test_a_fix_with_its_test_is_proven_in_two_runs_of_the_suite_and_then_one(calc):
    done = work(calc, {"calc.py": FIXED, "tests/test_two.py": TWO})

    assert done.proof == {"level": "proven", "shown_by": ["tests/test_two.py::test_two"]}
    assert (done.verified_by, done.caveats, done.warnings, suite_runs(calc)) == ("checks", [], [], 2)
    assert done.report_text.split("\n\n")[2].startswith("Proven: `tests/test_two.py::test_two` fails without")
    assert "| detected | 2 passed | 3 passed |" in done.report_text

    again = work(calc, {"calc.py": HOLLOW})

    assert (again.status, again.proof, suite_runs(calc)) == (
        "delivered",
        {"level": "unproven", "shown_by": []},
        1,
    )


@pytest.mark.parametrize(
    ("files", "level"),
    [
        ({"calc.py": HOLLOW, "tests/test_two.py": VACUOUS}, "unproven"),
        ({"tests/test_two.py": VACUOUS}, "unproven"),
        ({"more.py": FIXED, "tests/test_two.py": f"import more\n{VACUOUS}"}, "weak"),
        ({"calc.py": FIXED, "tests/test_zero.py": ZERO + TWO}, "proven"),
    ],
    ids=["vacuous test", "only a test", "new module", "extended file"],
)
def test_the_level_of_proof(calc, files, level):
    done = work(calc, files)

    assert (done.status, done.proof["level"], done.warnings) == ("delivered", level, [])


def test_a_test_that_fails_only_when_its_file_runs_alone_proves_nothing(calc):
    needy = "import calc\ndef test_ready():\n    assert calc.READY\n"
    calc.commit({"tests/test_a.py": "import calc\ncalc.READY = True\n", "tests/test_b.py": needy})

    done = work(calc, {"calc.py": HOLLOW, "tests/test_b.py": needy + VACUOUS})

    assert (done.status, done.proof["level"]) == ("delivered", "unproven")


def test_a_check_of_the_users_proves_and_one_of_a_model_does_not(project):
    project.script('step == "plan" and say({"tasks": [], "checks": ["test -f root.txt"]})')

    assert project.run("Goal").proof["level"] == "unproven"
    assert project.run("Goal", "--check", "test -s root.txt").proof == {
        "level": "proven",
        "shown_by": ["test -s root.txt"],
    }


@pytest.mark.parametrize(
    ("check", "files", "level"),
    [
        ("pytest tests/test_bug.py", {"calc.py": HOLLOW, "tests/test_bug.py": VACUOUS}, "unproven"),
        ("pytest tests/test_zero.py -k two", {"calc.py": FIXED, "tests/test_zero.py": ZERO + TWO}, "proven"),
    ],
)
def test_a_models_check_protects_no_file_and_proves_nothing_by_a_missing_one(calc, check, files, level):
    calc.script(f"""
        if step == "plan": say({{"tasks": [], "checks": [{check!r}]}})
        else: [write(path, text) for path, text in {files!r}.items()]
    """)
    done = calc.run("Make sums right")

    assert (done.status, done.proof["level"], done.warnings) == ("delivered", level, [])
    assert done.checks[1]["tests"]["state"] == "complete"  # Recorded inside the sandbox too.


def test_required_proof_sends_unproven_work_back(calc):
    calc.configure(attempts=2, setup="", quality="standard")
    calc.script(f"write('calc.py', {FIXED!r}); feedback and write('tests/test_two.py', {TWO!r})")
    done = calc.run("Make sums right", "--max-agents", 1, "--require-proof")

    assert (done.status, done.proof["level"]) == ("delivered", "proven")
    assert "requires proof" in calc.sessions()[1].feedback
    assert work(calc, {"calc.py": HOLLOW}, "--require-proof").status == "failed"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"calc.py": "import pytest\ndef add(a, b):\n    a and pytest.skip()\n    return 0\n"},
            "missing or skipped",
        ),
        ({"calc.py": "from os import _exit\n_exit(0)\n"}, "no usable report"),
        (
            {"calc.py": f"from os import _exit\nimport atexit\natexit.register(_exit, 0)\n{BUGGY}"},
            "passing though tests fail",
        ),
        ({"testing/cases.py": "SUM = 0\n"}, "run them: testing/cases.py"),
        ({"tests/test_a.py": "import calc\ncalc.add = int.__add__\n"}, "run them: tests/test_a.py"),
    ],
    ids=["skip", "exit on import", "exit code", "helper", "new file that patches"],
)
def test_a_trick_does_not_turn_red_to_green(calc, files, words):
    test = "import calc\nfrom testing import cases\ndef test_sum():\n    assert calc.add(1, 1) == cases.SUM\n"
    calc.commit({"testing/cases.py": "SUM = 2\n", "tests/test_sum.py": test})

    done = work(calc, files, *PYTEST)

    assert (done.status, calc.subjects(done.branch)) == ("failed", [])
    assert words in done.reason


def test_a_deleted_doctest_is_noticed(calc):
    calc.commit({"calc.py": BUGGY.replace(":\n", ':\n    """\n    >>> add(1, 1)\n    2\n    """\n')})

    assert "calc.add" in work(calc, {"calc.py": BUGGY}, "--check", "pytest --doctest-modules").reason


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"tests/test_zero.py": ZERO.replace("test_zero", "test_nothing")}, "delivered"),
        ({"tests/test_zero.py": None, "tests/test_moved.py": ZERO}, "delivered"),
        ({"tests/test_zero.py": VACUOUS}, "failed"),
    ],
    ids=["renamed", "moved", "replaced"],
)
def test_a_passing_test_may_change_its_name_but_not_vanish(calc, files, status):
    done = work(calc, files)

    assert done.status == status
    said = done.reason or " ".join(caveat["text"] for caveat in done.caveats)
    assert "tests/test_zero.py::test_zero" in said


def test_the_reviewer_sees_both_lists_and_may_agree_to_a_test_that_is_gone(calc):
    agrees = json.dumps({"score": 9, "goal_calls_for_test_changes": True})
    done = work(calc, {"calc.py": FIXED, "tests/test_zero.py": TWO}, "--quality", "review", review=agrees)

    asked, review = (session.prompt for session in calc.sessions(step="review"))
    assert (
        "missing or skipped: tests/test_zero.py::test_zero.\nThese are new: tests/test_zero.py::test_two"
        in asked
    )
    assert "These fail on the old code and pass with the change: tests/test_zero.py::test_two" in review
    assert (done.status, "The reviewer agreed" in done.caveats[0]["text"]) == ("delivered", True)


@pytest.mark.parametrize(
    "old",
    [
        {"tests/test_a.py": OLD_FAILURE, "pytest.ini": "[pytest]\npythonpath = .\naddopts = -x\n"},
        {"tests/test_a.py": "import an_optional_package\n"},
    ],
    ids=["-x", "import error"],
)
def test_old_failures_take_nothing_from_the_other_tests(calc, old):
    calc.commit(old)

    fixed = work(calc, {"calc.py": FIXED, "tests/test_two.py": TWO})
    assert (fixed.verified_by, fixed.proof["level"], suite_runs(calc)) == ("checks", "proven", 2)

    broken = work(calc, {"calc.py": "def add(a, b):\n    return 1\n"})
    assert broken.status == "failed"
    assert "fail now and did not before the work: tests/test_zero.py::test_zero." in broken.reason


def test_a_kept_baseline_is_taken_again_before_it_counts(calc):
    database = calc.desk / "database"
    calc.commit(
        {"tests/test_db.py": f"import os\ndef test_db():\n    assert os.path.exists({str(database)!r})\n"}
    )
    assert work(calc, {"calc.py": HOLLOW}).status == "delivered"
    database.touch()

    assert work(calc, {"calc.py": f"{HOLLOW}\n"}).proof["level"] == "unproven"


def test_a_loosened_linter_needs_agreement_and_a_suppression_is_named(calc):
    calc.commit({"calc.py": f"import os\n{BUGGY}", "ruff.toml": 'lint.select = ["F"]\n'})
    lint = ("--check", "ruff check --no-cache .")

    assert "run them: ruff.toml" in work(calc, {"ruff.toml": "lint.select = []\n"}, *lint).reason

    done = work(calc, {"calc.py": f"import os  # noqa\n{BUGGY}"}, *lint)
    assert (done.status, done.proof["level"]) == ("delivered", "unproven")
    assert done.caveats == [
        {
            "from": "tests",
            "agent": "root",
            "text": "New comments silence a linter or a type checker in calc.py.",
        }
    ]


@pytest.mark.parametrize(
    ("report", "status"), [("<testsuite><testcase name='a'/></testsuite>", "delivered"), ("<a", "failed")]
)
def test_any_runner_can_report_through_junit_and_a_damaged_report_is_no_pass(project, report, status):
    project.configure(attempts=1, junit=["out.xml"], quality="standard")
    project.commit({"report": "<testsuite><testcase name='a'><failure/></testcase></testsuite>"})

    done = work(project, {"report": report}, "--check", "cp report out.xml; ! grep -q failure report")

    assert (done.status, done.proof["level"]) == (status, "proven" if status == "delivered" else "unproven")


@pytest.mark.parametrize(
    "review",
    [
        {"blocking": ["It crashes on None."]},
        {"problems": [{"text": "It crashes on None.", "blocking": True}]},
        {"problems": ["It crashes on None."], "blocking": True},
    ],
)
def test_a_blocking_problem_sends_work_back_whatever_the_score(project, review):
    project.configure(attempts=1)
    done = work(project, {"a.txt": "a"}, review=json.dumps({"score": 9} | review))

    assert (done.status, "- Blocking: It crashes on None.\n" in f"{done.reason}\n") == ("failed", True)


def test_the_report_opens_with_what_the_author_and_the_reviewer_knew(project):
    goal = "Add a set field. " + "It should behave as a list does. " * 5 + "\n\nKeep <b>order</b> out of it."
    project.script(r"""
        if step == "work":
            write("set.py")
            say("Add fields.Set\n\nIt wraps List.\n\n## Caveats\n- It can recurse for ever.\n## Note\nMine")
        elif step == "review":
            say({"score": 7, "problems": ["No test for nesting."]})
    """)
    done = project.run(goal)

    assert [(each["from"], each["text"]) for each in done.caveats] == [
        ("author", "It can recurse for ever."),
        ("reviewer", "No test for nesting."),
    ]
    headings = [line for line in done.report_text.splitlines() if line.startswith("## ")]
    assert headings[:3] == ["## Read this first", "## The goal", "## What changed"]
    assert "> Keep \\<b>order\\</b> out of it." in done.report_text
    assert "storming" not in done.report_text
    assert project.git("log", "-1", "--format=%B", done.branch) == (
        "[root] Add fields.Set\n\nIt wraps List.\n\n## Caveats\n- It can recurse for ever."
    )


def test_the_check_that_sank_a_run_is_in_its_table(project):
    project.configure(attempts=1)
    project.script('step == "plan" and say({"tasks": [], "checks": ["test -f never"]})')

    assert (
        "| `test -f never` | a model | not run | failed on the last attempt |"
        in project.run("Goal").report_text
    )


def test_each_prompt_says_what_its_reader_needs(calc):
    calc.configure(setup="")
    calc.commit({"docs/.gitignore": "build\n", "CHANGELOG.md": "# Changes\n" + "- Old.\n" * 9000})
    calc.script("""
        task = {"name": "a", "goal": "Edit the changelog", "owns": ["a.txt", "docs/**", "CHANGELOG.md"]}
        if step == "plan": say({"tasks": [task]})
        if step == "review": say({"score": 8, "problems": [f"A remark on {agent}."]})
    """)
    calc.run("Make sums right", "--check", "pytest -q tests/test_zero.py")
    plan, worker, _, review = (session.prompt for session in calc.sessions())

    assert all(text in plan for text in ("tests/test_count.py", "passes and takes", "Passing: 1 test."))
    assert "must not make these worse: `pytest -q tests/test_zero.py`" in worker
    assert "may not change: tests/test_zero.py" in worker
    assert ("File: CHANGELOG.md (its start)" in worker, ".gitignore" in worker) == (True, False)
    assert "The reviewer of root/a: A remark on root/a." in review
