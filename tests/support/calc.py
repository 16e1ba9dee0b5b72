"""A small Python project with a bug, whose suite counts its own runs."""

BUGGY = "def add(a, b):\n    return a - b\n"
FIXED = "def add(a, b):\n    return a + b\n"
ZERO = "import calc\n\n\ndef test_zero():\n    assert calc.add(0, 0) == 0\n"
TWO = "import calc\n\n\ndef test_two():\n    assert calc.add(1, 1) == 2\n"


def make_calc(project, monkeypatch, **files):
    """Its test_count.py runs only with the whole suite."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    project.configure(attempts=1, setup="", quality="standard")
    count = f"def test_count():\n    open({str(project.desk / 'suite-runs')!r}, 'a').write('x')\n"
    tests = {"tests/test_zero.py": ZERO, "tests/test_count.py": count}
    project.commit({"pytest.ini": "[pytest]\npythonpath = .\n", "calc.py": BUGGY, **tests, **files})
    return project


def suite_runs(project):
    """How many there were since it was last asked."""
    file = project.desk / "suite-runs"
    count = len(file.read_text())
    file.write_text("")
    return count


def work(project, files, *flags, reply="Fix the sum", review='{"score": 9}'):
    """Runs one agent that leaves these files, or removes those that are None."""
    project.script(f"""
        for path, text in {files!r}.items() if step == "work" else ():
            remove(path) if text is None else write(path, text)
        say({reply!r} if step == "work" else {review!r})
    """)
    return project.run("Make sums right", "--max-agents", 1, *flags)
