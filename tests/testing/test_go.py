import json

import pytest

pytestmark = pytest.mark.slow

MODULE = {
    "go.mod": "module example.org/m\n\ngo 1.19\n",
    "m_test.go": """
        package m
        import "testing"
        func TestFails(t *testing.T) { t.Error("wrong sum") }
        func TestPasses(t *testing.T) { t.Log("chatter") }
        func TestTable(t *testing.T) {
            t.Run("one", func(t *testing.T) {})
            t.Run("two", func(t *testing.T) { t.Skip() })
        }
        """,
    "broken/a_test.go": 'package broken\nimport "testing"\nfunc TestNew(t *testing.T) { Novelty() }\n',
    "panics/a_test.go": 'package panics\nimport "testing"\nfunc TestPasses(t *testing.T) { panic(1) }\n',
    "bare/a.go": "package bare\n",
}


@pytest.fixture(autouse=True)
def go(tools, monkeypatch, tmp_path_factory):
    tools("go")
    monkeypatch.setenv("GOCACHE", str(tmp_path_factory.getbasetemp() / "go"))


def test_every_test_is_recorded_and_the_output_is_as_usual(record):
    done = record("go version && go test -failfast ./...", MODULE)
    assert (done.state, done.runners) == ("complete", ["go"])
    assert done.outcomes == {
        "m_test.go::TestFails": "failed",
        "m_test.go::TestPasses": "passed",
        "m_test.go::TestTable": "passed",
        "m_test.go::TestTable/one": "passed",
        "m_test.go::TestTable/two": "skipped",
        "panics/a_test.go::TestPasses": "failed",
    }
    assert list(done.load_errors) == ["broken/a_test.go"]
    assert "undefined: Novelty" in done.load_errors["broken/a_test.go"]
    assert done.code
    for shown in ("--- FAIL: TestFails", "wrong sum", "undefined: Novelty", "panic: 1", "[no test files]"):
        assert shown in done.output
    assert "chatter" not in done.output


def test_only_the_packages_of_the_named_files_run(record):
    done = record("go test -json ./...", MODULE, only=["panics/a_test.go"])
    assert (done.outcomes, done.load_errors) == ({"panics/a_test.go::TestPasses": "failed"}, {})
    assert json.loads(done.output.splitlines()[-1])["Action"] == "fail"


def test_an_empty_main_is_a_run_of_no_tests(record):
    main = {"main_test.go": 'package m\nimport "testing"\nfunc TestMain(m *testing.M) {}\n'}
    done = record("go test .", MODULE | main)
    assert (done.code, done.state, done.outcomes) == (0, "complete", {})
