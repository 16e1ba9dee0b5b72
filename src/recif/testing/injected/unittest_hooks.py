"""Reports each test of unittest, and of the runners that are built on its suites, such as Django's."""

import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from functools import partial, wraps
from typing import Any

from .report import Report, only

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
_SET_UP = {"setUp", "asyncSetUp", "_pre_setup"}


def install(unittest: Any) -> None:
    loader, suite = unittest.TestLoader, unittest.BaseTestSuite
    loader.discover = _recorded(loader.discover, _load)
    loader.loadTestsFromName = _recorded(loader.loadTestsFromName, _load)
    suite.__call__ = _recorded(suite.__call__, _run)


def _recorded(method: "Callable[..., Any]", record: "Callable[..., Any]") -> "Callable[..., Any]":
    @wraps(method)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        if Report.busy:
            return method(*arguments, **options)
        report = Report("unittest")
        try:
            return record(report, partial(method, *arguments, **options), *arguments, *options.values())
        except BaseException:
            report.finished = False
            raise
        finally:
            report.close()

    return wrapper


def _load(report: Report, load: "Callable[[], Any]", _: object, name: str = "", *rest: object) -> Any:
    """Has a report open while test files are imported, so that one which ends the process is noticed."""
    try:
        return load()
    except Exception:
        report.add("load_error", *_load_error(name, traceback.format_exc()))
        raise


def _load_error(module: str, trace: str) -> "tuple[str, str]":
    """The file of a module that could not be imported, and the cause."""
    stem = re.escape(module.rpartition(".")[2])
    found = re.search(rf'File "(.*\b{stem}(/__init__)?\.py)"', trace)
    cause = re.split(r"(?m)^  .*\n", trace)[-1]
    return os.path.abspath(found.group(1)) if found else module, cause


def _tests(suite: Any) -> "Iterator[Any]":
    for test in suite:
        if hasattr(test, "_tests"):
            yield from _tests(test)
        elif test is not None:
            yield test


def _is_unloaded(test: Any) -> bool:
    return type(test).__name__ == "_FailedTest"


def _place(test: Any) -> "tuple[str, str]":
    """A test's file and name; or, for a module that could not be imported, its file and the cause."""
    if _is_unloaded(test):
        return _load_error(test._testMethodName, str(test._exception))
    if hasattr(test, "_dt_test"):
        return os.path.abspath(test._dt_test.filename or "."), test.id()
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    name = test.id() if hasattr(test, "id") else str(test)
    if not file or module.startswith("unittest.") or not name.startswith(module + "."):
        return "", name
    return os.path.abspath(file), name[len(module) + 1 :].replace(".", "::", 1)


def _keep(suite: Any, files: "set[str]") -> None:
    suite._tests[:] = [
        test for test in suite._tests if hasattr(test, "_tests") or os.path.realpath(_place(test)[0]) in files
    ]
    for test in suite:
        if hasattr(test, "_tests"):
            _keep(test, files)


def _run(report: Report, run: "Callable[[], Any]", suite: Any, result: Any, *rest: object) -> Any:
    files = only()
    if files:
        _keep(suite, files)
    listener = _Listener(report, suite)
    methods = {name: getattr(result, name) for name in _OUTCOMES if hasattr(result, name)}
    for name, method in methods.items():
        setattr(result, name, partial(listener.hear, _OUTCOMES[name], method))
    result.failfast = False
    try:
        return run()
    finally:
        for name, method in methods.items():
            setattr(result, name, method)
        report.finished = report.finished and not getattr(result, "shouldStop", False)


class _Listener:
    def __init__(self, report: Report, suite: Any) -> None:
        self._report = report
        # Found beforehand: tests change the current folder, and replace functions.
        self._places: dict[int, tuple[str, str]] = {}
        self._groups: dict[str, list[tuple[str, str]]] = {}
        for test in _tests(suite):
            place = self._places[id(test)] = _place(test)
            kind = type(test)
            for group in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}"):
                self._groups.setdefault(group, []).append(place)

    def hear(self, outcome: str, method: "Callable[..., Any]", test: Any, *details: Any, **named: Any) -> Any:
        try:
            self._add(outcome, test, (*details, *named.values()))
        except Exception:
            self._report.finished = False
        return method(test, *details, **named)

    def _add(self, outcome: str, test: Any, details: "tuple[Any, ...]") -> None:
        error = details[-1] if details and outcome == "failed" else ()
        if error is None:
            return  # A subtest passed.
        if type(test).__name__ == "_ErrorHolder":
            self._add_for_group(outcome, test.id())
            return
        if type(test).__name__ == "_SubTest":
            test = test.test_case
        if error and any(frame.f_code.co_name in _SET_UP for frame, _ in traceback.walk_tb(error[2])):
            outcome = "error"
        place = self._places.get(id(test)) or _place(test)
        self._report.add("load_error" if _is_unloaded(test) else outcome, *place)

    def _add_for_group(self, outcome: str, description: str) -> None:
        """`description` is such as "setUpClass (tests.test_m.Adding)"."""
        step, _, group = description.rstrip(")").partition(" (")
        if step.startswith("setUp") and outcome == "failed":
            outcome = "error"
        for place in self._groups.get(group, [("", description)]):
            self._report.add(outcome, *place)
