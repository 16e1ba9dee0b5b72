"""Runs `cargo test` and reports each test. Stable Rust has no report but its output, which is read here."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from .report import Report, only

_RUNS_NO_TESTS = {"--no-run", "--list", "--help", "-h"}
_QUIET = {"-q", "--quiet", "--format=terse"}
_COLOUR = re.compile(r"\x1b(\[[0-9;]*m|\(B)")
_STATUS = re.compile(r" +(Compiling|Finished|Running|Doc-tests) (.*)")
_TEST = re.compile(
    r"test (\S+|.+? \(line \d+\))(?: - (?:should panic|compile fail|compile))? \.\.\.( ignored)?"
)
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_SUMMARY = re.compile(r"test result: \w+\. \d+ passed; (\d+) failed")
_COMPILER_ERROR = re.compile(r"(?m)^error.*\n +--> (.+?):\d+:\d+\n(?:.+\n)*")


def main() -> None:
    arguments = sys.argv[1:]
    command = next((word for word in arguments if not word.startswith(("+", "-"))), "")
    if command not in ("test", "t") or _RUNS_NO_TESTS.intersection(arguments):
        os.execvp("cargo", ["cargo", *arguments])
    words = [word for word in arguments if word not in _QUIET]
    end = words.index("--") if "--" in words else len(words)
    added = [] if "--no-fail-fast" in words else ["--no-fail-fast"]
    own_format = any(word.startswith("--message-format") for word in words)
    added += [] if own_format else ["--message-format=json-render-diagnostics"]
    report = Report("cargo")
    run = _Run(report, quiet=words != arguments, shows_json=own_format)
    code = run.run(["cargo", *words[:end], *added, *words[end:]])
    report.close()
    sys.exit(code)


def _existing(path: str, near: Path) -> str:
    """Cargo's paths start at a package or at its workspace."""
    return str(next((place / path for place in (near, *near.parents) if (place / path).exists()), path))


def _file_of(test: str, crate: Path) -> str:
    """Follows a test's modules from the crate's root file, as far as they have files."""
    file, folder = crate, crate.parent
    for module in test.split("::")[:-1]:
        folder /= module
        file = next((each for each in (folder.with_suffix(".rs"), folder / "mod.rs") if each.exists()), file)
    return str(file)


class _Binary:
    """What one test program printed."""

    def __init__(self, crate: Path | None) -> None:
        self._crate = crate
        self._outcomes: dict[str, str] = {}
        self._failures: list[str] | None = None
        self._unbuilt: set[str] = set()
        self._section = ""
        self._depth = 0
        """Above 1, a test has started a runner of its own."""
        self._consistent = True

    def read(self, line: str) -> None:
        if re.fullmatch(r"running \d+ tests?", line):
            self._depth += 1
        elif summary := _SUMMARY.match(line):
            self._depth -= 1
            if self._depth == 0:
                self._end(int(summary[1]))
        elif self._depth == 1:
            self._read_own(line)

    def _read_own(self, line: str) -> None:
        # What tests print can part a name from its outcome, so failures are taken from the closing list.
        if line in ("failures:", "successes:"):
            self._failures = []
        elif self._failures is None:
            if test := _TEST.search(line):
                self._outcomes[test[1]] = "skipped" if test[2] else "passed"
        elif section := re.fullmatch(r"---- (.+) stdout ----", line):
            self._section = section[1]
        elif line.startswith("Couldn't compile the test."):
            self._unbuilt.add(self._section)
        elif line.strip() in self._outcomes:
            self._failures.append(line.strip())

    def _end(self, count: int) -> None:
        failures = (self._failures or []) if count else []
        self._consistent &= len(failures) == count
        self._outcomes |= {name: "error" if name in self._unbuilt else "failed" for name in failures}
        self._failures = None

    def write(self, report: Report) -> None:
        if self._depth or not self._consistent:
            report.finished = False
            return
        doctests = []
        for name, outcome in self._outcomes.items():
            if found := _DOCTEST.fullmatch(name):
                doctests.append((int(found[3]), found[1], found[2], outcome))
            else:
                report.add(outcome, _file_of(name, self._crate) if self._crate else "", name)
        seen: Counter[tuple[str, str]] = Counter()
        for _, file, item, outcome in sorted(doctests):
            seen[file, item] += 1
            path = _existing(file, self._crate.parent if self._crate else Path.cwd())
            report.add(outcome, path, f"{item} (doctest {seen[file, item]})".strip())


class _Run:
    def __init__(self, report: Report, quiet: bool, shows_json: bool) -> None:
        self._report, self._quiet, self._shows_json = report, quiet, shows_json
        self._crates: dict[str, Path] = {}
        """The root file of each test program, and of each library, by name."""
        self._binaries: list[_Binary] = []
        self._compiler_output: list[str] = []

    def run(self, argv: list[str]) -> int:
        env = {**os.environ, "CARGO_TERM_QUIET": "false"}
        # One pipe, since only the order ties a program's tests to the line that names it.
        with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            assert process.stdout
            for line in process.stdout:
                self._read(line)
        for binary in self._binaries:
            binary.write(self._report)
        if process.returncode and not self._binaries:
            self._write_compiler_errors()
        self._report.finished &= process.returncode >= 0
        return process.returncode

    def _read(self, data: bytes) -> None:
        line = _COLOUR.sub("", data.decode(errors="replace")).rstrip()
        is_message = not self._binaries and line.startswith('{"reason":')
        status = _STATUS.match(line)
        if is_message:
            self._note_artifact(line)
        elif status and status[1] in ("Running", "Doc-tests"):
            self._start(status[2])
        elif self._binaries:
            self._binaries[-1].read(line)
        else:
            self._compiler_output.append(line)
        hidden = self._quiet and (status or line.endswith(" ... ok"))
        if self._shows_json if is_message else not hidden:
            stream = sys.stderr if status or not (self._binaries or is_message) else sys.stdout
            stream.buffer.write(data)
            stream.flush()

    def _note_artifact(self, line: str) -> None:
        try:
            message = json.loads(line)
        except ValueError:
            return
        if message["reason"] == "compiler-artifact":
            target = message["target"]
            name = os.path.basename(message["executable"] or target["name"].replace("-", "_"))
            self._crates[name] = Path(target["src_path"])

    def _start(self, description: str) -> None:
        if "rustc " in description or "rustdoc " in description or "build-script" in description:
            return  # Printed with `-v`.
        program = re.search(r"deps/([\w-]+)", description)
        crate = self._crates.get(program[1] if program else description.replace("-", "_"))
        if crate or not self._crates:  # Else a test has started a Cargo of its own.
            self._binaries.append(_Binary(crate))

    def _write_compiler_errors(self) -> None:
        output = "\n".join([*self._compiler_output, ""])
        errors = [(_existing(each[1], Path.cwd()), each[0]) for each in _COMPILER_ERROR.finditer(output)]
        reason = errors[0][1] if errors else output[max(output.find("error"), 0) :]
        # One error stops every test.
        errors += [(file, reason) for file in sorted(only()) if file.endswith(".rs")]
        for file, text in errors or [(_existing("Cargo.toml", Path.cwd()), reason)]:
            self._report.add("load_error", file, text)
