"""Measures what the results of 50,000 tests add to a check, in time and in memory.

Run it with `.venv/bin/python benchmarks/results.py`. The hooks are measured on a real unittest suite,
against the same suite without them. Reading, storing and loading are measured on its report, and on
JUnit XML. It exits 1 if a target is missed.
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.core.results import SuiteReport
from recif.testing import Recorder

FILES, EACH, TRIES = 500, 100, 3
SECONDS, MEGABYTES = 2, 100
NAMES = [f"test_a_customer_with_an_empty_cart_pays_nothing_{number}" for number in range(EACH)]
SUITE = [sys.executable, "-m", "unittest", "-q"]


def cpu_seconds(argv, folder, env):
    before = sum(os.times()[2:4])
    subprocess.run(argv, cwd=folder, env=env, check=True, capture_output=True)
    return sum(os.times()[2:4]) - before


def write_suite(worktree):
    methods = "".join(f"    def {name}(self): pass\n" for name in NAMES)
    for number in range(FILES):
        text = f"import unittest\nclass Cart(unittest.TestCase):\n{methods}"
        (worktree / f"test_cart_{number}.py").write_text(text)


def write_xml(worktree):
    with (worktree / "report.xml").open("w") as file:
        file.write("<testsuite>")
        for number in range(FILES):
            file.writelines(f'<testcase classname="test_cart_{number}.Cart" name="{n}"/>' for n in NAMES)
        file.write("</testsuite>")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def read(recorder):
    """Seconds of CPU and megabytes to read the results, store them and load them again."""
    began, before = time.process_time(), peak_megabytes()
    report = recorder.report()
    loaded = SuiteReport.loads(report.dumps())
    figures = time.process_time() - began, peak_megabytes() - before
    assert (loaded.state, len(loaded.outcomes)) == ("complete", FILES * EACH)
    assert all(loaded.files.values())
    return figures


def in_new_process(recorder):
    """So that each peak of memory is its own."""
    forking = multiprocessing.get_context("fork")
    figures = forking.Queue()
    process = forking.Process(target=lambda: figures.put(read(recorder)))
    process.start()
    process.join()
    return figures.get(timeout=1)


def main():
    with TemporaryDirectory() as folder:
        (worktree := Path(folder, "worktree")).mkdir()
        write_suite(worktree)
        plain, hooked = [], []
        for number in range(TRIES):
            recorder = Recorder(Path(folder, f"scratch-{number}"), worktree)
            plain.append(cpu_seconds(SUITE, worktree, os.environ))
            hooked.append(cpu_seconds(SUITE, worktree, recorder.environment(os.environ)))
        hooks = min(hooked) - min(plain)
        seconds, megabytes = in_new_process(recorder)
        recorder = Recorder(Path(folder, "scratch"), worktree, junit=["report.xml"])
        recorder.environment(os.environ)
        write_xml(worktree)
        figures = {"unittest": (hooks + seconds, megabytes), "JUnit XML": in_new_process(recorder)}
    print(f"{FILES * EACH:,} tests. Targets: {SECONDS} s and {MEGABYTES} MB. Times are of CPU.")
    print(f"  The suite takes {min(plain):.2f} s, and {min(hooked):.2f} s with the hooks.")
    for source, (seconds, megabytes) in figures.items():
        print(f"  {seconds:5.2f} s  {megabytes:4.0f} MB  added in all, from {source}")
    return any(seconds > SECONDS or megabytes > MEGABYTES for seconds, megabytes in figures.values())


if __name__ == "__main__":
    sys.exit(main())
