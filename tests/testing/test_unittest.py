import pytest

SUITE = {
    "tests/__init__.py": "",
    "tests/test_absent.py": "import no_such_package\n",
    "tests/test_m.py": """
        import doctest, unittest
        def add():
            '''
            >>> 1 + 1
            2
            '''
        def load_tests(loader, tests, pattern):
            return unittest.TestSuite([tests, doctest.DocTestSuite(__name__)])
        class Adding(unittest.TestCase):
            def test_fails(self): self.fail()
            def test_passes(self): pass
            def test_raises(self): raise OSError
            def test_skips(self): self.skipTest("")
            @unittest.expectedFailure
            def test_known(self): self.fail()
            def test_parts(self):
                for number in (1, 0, 1):
                    with self.subTest(number): self.assertTrue(number)
        class Database(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_reads(self): pass
        class Network(unittest.TestCase):
            def setUp(self): raise OSError
            def test_reads(self): pass
        """,
}
ONE = {"test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"}


def test_every_test_is_recorded(record):
    done = record("python -m unittest --failfast", SUITE)
    assert (done.state, done.runners, done.code) == ("complete", ["unittest"], 1)
    assert {test.removeprefix("tests/test_m.py::"): outcome for test, outcome in done.outcomes.items()} == {
        "Adding::test_fails": "failed",
        "Adding::test_passes": "passed",
        "Adding::test_raises": "failed",
        "Adding::test_skips": "skipped",
        "Adding::test_known": "skipped",
        "Adding::test_parts": "failed",
        "Database::test_reads": "error",
        "Network::test_reads": "error",
        "tests.test_m.add": "passed",
    }
    assert done.load_errors == {
        "tests/test_absent.py": "ModuleNotFoundError: No module named 'no_such_package'"
    }
    assert "FAIL: test_fails" in done.output


def test_a_file_that_is_run_as_a_script_has_the_same_ids(record):
    done = record("python test_a.py", {"test_a.py": ONE["test_a.py"] + "unittest.main()\n"})
    assert (done.state, done.outcomes) == ("complete", {"test_a.py::A::test_a": "passed"})


def test_exiting_on_import_is_incomplete(record):
    done = record("python -m unittest", ONE | {"test_b.py": "import os\nos._exit(0)\n"})
    assert (done.code, done.state) == (0, "incomplete")


def test_only_the_named_files_run(record):
    done = record("python -m unittest", SUITE | ONE, only=["test_a.py", "tests/test_absent.py"])
    assert done.outcomes == {"test_a.py::A::test_a": "passed"}
    assert list(done.load_errors) == ["tests/test_absent.py"]


@pytest.mark.parametrize("options", ["", "--parallel 2"])
def test_django_is_recorded(record, tools, options):
    tools("django-admin")
    tests = """
        from django.test import SimpleTestCase
        class A(SimpleTestCase):
            def test_a(self): pass
        class B(SimpleTestCase):
            def test_b(self): self.skipTest("")
        """
    files = {"settings.py": "SECRET_KEY = 'x'\n", "shop/__init__.py": "", "shop/tests.py": tests}
    done = record(f"django-admin test --pythonpath . --settings settings {options}", files)
    assert (done.state, done.code) == ("complete", 0)
    assert done.outcomes == {"shop/tests.py::A::test_a": "passed", "shop/tests.py::B::test_b": "skipped"}
