"""Runs `bun test` with its JUnit reporter, which leaves its usual output as it is."""

from __future__ import annotations

import os
import subprocess
import sys

from .report import SCRATCH, Report


def main() -> None:
    arguments = sys.argv[2:]
    if any(word.startswith(("--reporter", "--help")) for word in arguments):
        os.execvp("bun", ["bun", "test", *arguments])
    report, xml = Report("bun"), f"{SCRATCH}/bun-{os.urandom(8).hex()}.xml"
    code = subprocess.call(["bun", "test", "--reporter=junit", f"--reporter-outfile={xml}", *arguments])
    report.finished = os.path.exists(xml)
    if report.finished:
        report.add("junit", xml, os.getcwd())
    report.close()
    sys.exit(code)
