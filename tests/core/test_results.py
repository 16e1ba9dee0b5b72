import pytest

from recif.core.results import SuiteReport

REPORT = SuiteReport(
    "incomplete",
    ["junit", "pytest"],
    {"a.py::one": "passed", "a.py::two\ud800": "failed", "::odd": "skipped", "A::b": "error"},
    {"a.py::one": "a.py", "a.py::two\ud800": "a.py", "::odd": "a.py", "A::b": ""},
    {"b.py": "ImportError"},
    "pytest started and did not finish.",
)
STORED = REPORT.dumps()


def test_a_stored_report_comes_back_whole():
    assert SuiteReport.loads(STORED.encode()) == REPORT


@pytest.mark.parametrize(
    "text",
    ["", "[]", STORED[:-9], STORED.replace("failed", "fine"), STORED.replace('"version":1', '"version":2')],
)
def test_a_damaged_or_newer_one_is_unknown(text):
    report = SuiteReport.loads(text)
    assert (report.state, report.outcomes) == ("unknown", {})
