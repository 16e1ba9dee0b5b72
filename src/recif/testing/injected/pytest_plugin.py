"""Reports each test of pytest, and has it run on after a failure or a file that cannot be imported."""

import os
import traceback
from collections.abc import Generator
from typing import Any

import pytest

from .report import Report, hooked, only, unhook

_IN_WORKER = "RECIF_XDIST_WORKER"
_NO_TESTS = 5


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_parse(pluginmanager: Any) -> "Generator[None, Any, None]":
    """Notices a pytest that ends before its report is open, as a broken plugin makes it."""
    is_nested = Report.busy
    outcome = yield
    is_broken = outcome.excinfo and isinstance(outcome.excinfo[1], Exception)
    if is_broken and not is_nested and not pluginmanager.has_plugin(__name__ + ".selection"):
        report = Report("pytest")
        report.finished = False
        report.close()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> "Generator[None, Any, None]":
    """Starts before any code of the project is imported."""
    if Report.busy:
        yield
        return
    early_config.pluginmanager.register(_Selection(), __name__ + ".selection")
    if os.environ.pop(_IN_WORKER, None):  # Its controller reports.
        Report.busy = True
        unhook()
        yield
        return
    report = Report("pytest")
    early_config.add_cleanup(report.close)
    early_config.pluginmanager.register(_Reporter(report, early_config))
    outcome = yield
    if outcome.excinfo:
        error = outcome.excinfo[1]
        if type(error).__name__ == "ConftestImportFailure":
            cause = error.__cause__ or error.__context__
            report.add(
                "load_error", str(error.path), "".join(traceback.format_exception_only(type(cause), cause))
            )
        else:
            report.finished = False


class _Selection:
    """Decides what runs."""

    def __init__(self) -> None:
        self._only = only()

    def _is_unwanted(self, path: object) -> bool:
        return bool(self._only) and os.path.realpath(str(path)) not in self._only

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Has an unwanted file hold no tests, without importing it."""
        is_file = isinstance(collector, pytest.File) and type(collector).__name__ != "Package"
        if is_file and self._is_unwanted(getattr(collector, "path", None) or collector.fspath):
            from _pytest.reports import CollectReport

            return CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_sessionfinish(self, session: Any) -> None:
        if self._only and session.exitstatus == _NO_TESTS:
            session.exitstatus = 0  # The command's next runner may have the files.


class _Reporter:
    def __init__(self, report: Report, config: Any) -> None:
        self._report = report
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._exists: dict[str, bool] = {}
        self._never_ran: set[str] = set()
        self._join, self._stat = os.path.join, os.stat  # Tests may replace them.

    def _path(self, report: Any) -> str:
        """A node id starts at the root folder, unless the file is outside it."""
        path = self._join(self._root, report.nodeid.partition("::")[0])
        if path not in self._exists:
            try:
                self._stat(path)
                self._exists[path] = path != self._root + "/"
            except OSError:
                self._exists[path] = False
        location = getattr(report, "location", None)
        return path if self._exists[path] or not location else self._join(self._root, location[0])

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and report.when == "setup":
            outcome = "error"
            self._never_ran.add(report.nodeid)
        elif report.failed:
            outcome = "error" if report.nodeid in self._never_ran else "failed"
        elif report.skipped or hasattr(report, "wasxfail"):
            outcome = "skipped"
        elif report.passed and report.when == "call" and not hasattr(report, "context"):  # Not a subtest.
            outcome = "passed"
        else:
            return
        file, _, name = report.nodeid.partition("::")
        self._report.add(outcome, self._path(report), name or file)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            lines = str(report.longrepr).splitlines()
            cause = [line[1:].strip() for line in lines if line.startswith("E ")]
            self._report.add("load_error", self._path(report), "\n".join(cause or lines))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        os.environ.update(hooked(os.environ))
        os.environ[_IN_WORKER] = "1"

    def pytest_unconfigure(self) -> None:
        os.environ.pop(_IN_WORKER, None)

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for `pytest.exit`."""
        self._report.finished = False

    def pytest_internalerror(self) -> None:
        self._report.finished = False
