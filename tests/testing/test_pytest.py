import pytest

SUITE = {
    "pytest.ini": "[pytest]\naddopts = -x --doctest-modules\n",
    "m.py": 'def add(a, b):\n    """\n    >>> add(1, 1)\n    2\n    """\n    return a + b\n',
    "tests/test_absent.py": "import no_such_package\n",
    "tests/test_m.py": """
        import os, pytest
        @pytest.fixture
        def database(): raise OSError
        @pytest.fixture
        def untidy():
            yield
            raise OSError
        def test_fails(): assert False
        def test_passes(): pass
        def test_needs(database): pass
        def test_leaves(untidy): pass
        def test_skips(): pytest.skip()
        @pytest.mark.xfail
        def test_known(): assert False
        def test_parts(subtests):
            for number in (1, 0, 1):
                with subtests.test(): assert number
        class TestPaths:
            @pytest.mark.parametrize("path", [__file__])
            def test_in(self, path): pass
        """,
}
OUTCOMES = {
    "m.py::m.add": "passed",
    "tests/test_m.py::test_fails": "failed",
    "tests/test_m.py::test_passes": "passed",
    "tests/test_m.py::test_needs": "error",
    "tests/test_m.py::test_leaves": "failed",
    "tests/test_m.py::test_skips": "skipped",
    "tests/test_m.py::test_known": "skipped",
    "tests/test_m.py::test_parts": "failed",
    "tests/test_m.py::TestPaths::test_in[tests/test_m.py]": "passed",
}
ONE = {"test_a.py": "def test_a(): pass\n"}


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    """They take most of pytest's time to start."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.mark.parametrize("command", ["pytest", "python -m pytest -p xdist -n 2"])
def test_every_test_is_recorded_past_a_failure_and_a_file_that_cannot_import(record, command):
    done = record(command, SUITE)
    assert (done.state, done.runners, done.code) == ("complete", ["pytest"], 1)
    assert done.outcomes == OUTCOMES
    assert set(done.files.values()) == {"m.py", "tests/test_m.py"}
    assert done.load_errors == {
        "tests/test_absent.py": "ModuleNotFoundError: No module named 'no_such_package'"
    }
    assert "FAILED tests/test_m.py::test_fails" in done.output


def test_several_runs_under_make_are_merged_with_ids_from_the_top(record):
    files = {
        "Makefile": "test:\n\tcd a && PYTHONPATH=src pytest\n\tcd b && uv run --no-project pytest\n",
        "a/src/m.py": "",
        "a/test_a.py": "import m\ndef test_it(): pass\n",
        "b/test_a.py": "def test_it(): assert False\n",
    }
    assert record("make test", files).outcomes == {
        "a/test_a.py::test_it": "passed",
        "b/test_a.py::test_it": "failed",
    }


def test_a_later_pass_does_not_hide_a_failure_of_the_same_test(record):
    files = {"test_a.py": "import os\ndef test_a(): assert os.getenv('MODE')\n"}
    assert record("pytest; MODE=1 pytest", files).outcomes == {"test_a.py::test_a": "failed"}


@pytest.mark.parametrize(
    "files",
    [
        {"test_b.py": "import os\nos._exit(0)\n"},
        {"conftest.py": "import sys\nsys.exit(0)\n"},
        {"test_0.py": "import pytest\ndef test_0(): pytest.exit('enough', 0)\n"},
    ],
)
def test_a_run_that_is_ended_early_is_incomplete_though_it_exits_0(record, files):
    done = record("pytest", ONE | files)
    assert (done.code, done.state, done.detail) == (0, "incomplete", "pytest started and did not finish.")


def test_a_plugin_that_cannot_load_is_incomplete(record):
    assert record("pytest -p no_such_plugin", ONE).state == "incomplete"


def test_a_conftest_that_cannot_import_is_a_load_error(record):
    done = record("pytest", ONE | {"conftest.py": "from os import novelty\n"})
    assert (done.state, done.outcomes) == ("complete", {})
    assert "cannot import name 'novelty'" in done.load_errors["conftest.py"]


def test_runners_that_a_test_starts_are_not_recorded_and_see_no_hooks(record):
    outer = """
        import os, unittest
        def test_outer(pytester):
            assert "scratch é" not in str(os.environ)
            pytester.makepyfile(test_inner="def test_1(): assert False\\ndef test_2(): pass")
            pytester.runpytest_subprocess("-x").assert_outcomes(failed=1)
            pytester.runpytest_inprocess("-x").assert_outcomes(failed=1)
            unittest.TestSuite([unittest.FunctionTestCase(print)])(unittest.TestResult())
        """
    done = record("pytest -p pytester", {"test_outer.py": outer})
    assert (done.runners, done.outcomes) == (["pytest"], {"test_outer.py::test_outer": "passed"})


@pytest.mark.parametrize("command", ["pytest tests/test_m.py && pytest", "pytest -p xdist -n 1"])
def test_only_the_named_files_run(record, command):
    done = record(command, SUITE | ONE, only=["test_a.py", "tests/test_absent.py"])
    assert done.outcomes == {"test_a.py::test_a": "passed"}
    assert list(done.load_errors) == ["tests/test_absent.py"]


def test_a_command_without_a_runner_has_no_results_and_keeps_its_own_sitecustomize(record):
    command = "PYTHONPATH=site python -c 'import sitecustomize; print(sitecustomize.NAME)'"
    done = record(command, {"site/sitecustomize.py": "NAME = 'their own'\n"})
    assert (done.state, done.output) == ("none", "their own\n")


def test_a_version_manager_that_hands_back_to_path_does_not_loop(record, worktree, monkeypatch):
    (manager := worktree / "python").write_text(
        '#!/bin/sh\nPATH=$(echo "$PATH" | sed "s|${0%/*}:||")\nexec python "$@"'
    )
    manager.chmod(0o755)
    monkeypatch.setenv("PATH", str(worktree), prepend=":")
    assert record("python -m pytest", ONE).outcomes == {"test_a.py::test_a": "passed"}
