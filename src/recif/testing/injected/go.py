"""Runs `go test` with `-json`, reports each test, and prints what `go test` would have printed."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

from .report import Report, only

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_RUNS_NO_TESTS = {"c", "n", "h", "help", "list", "fuzz"}
_NOT_BUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")
_TEST_FUNCTION = re.compile(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(")


def main() -> None:
    arguments = sys.argv[1:]
    folder, given = (arguments[1], arguments[2:]) if arguments[0] == "-C" else (".", arguments)
    flags = {_flag(word) for word in (*given, *os.environ.get("GOFLAGS", "").split())}
    if given[:1] != ["test"] or flags & _RUNS_NO_TESTS:
        os.execvp("go", ["go", *arguments])
    report, root = Report("go"), Path(folder).resolve()
    wanted = _narrowed([word for word in given[1:] if _flag(word) != "failfast"], root)
    code = 0 if wanted is None else _Run(report, root, flags).run(wanted)
    report.close()
    sys.exit(code)


def _flag(word: str) -> str:
    return word.lstrip("-").partition("=")[0] if word.startswith("-") and not word.endswith("=false") else ""


def _narrowed(arguments: list[str], root: Path) -> list[str] | None:
    """With patterns such as ./... replaced by the packages of the wanted files. None if that leaves none."""
    files = only()
    patterns = {
        index: (root / word.removesuffix("...")).resolve()
        for index, word in enumerate(arguments)
        if re.fullmatch(r"\.(.*/)\.\.\.", word) and arguments[index - 1].lstrip("-") != "coverpkg"
    }
    if not files or not patterns:
        return arguments
    folders = sorted({Path(file).parent for file in files if file.endswith(".go") and os.path.exists(file)})
    packages = {
        index: [str(each) for each in folders if each.is_relative_to(top) and _module(each) == _module(top)]
        for index, top in patterns.items()
    }
    narrowed = [each for index, word in enumerate(arguments) for each in packages.get(index, [word])]
    return narrowed if any(packages.values()) or "." in arguments else None


def _module(folder: Path) -> Path | None:
    return next((place for place in (folder, *folder.parents) if (place / "go.mod").exists()), None)


def _show(text: str, stream: IO[str] = sys.stdout) -> None:
    stream.buffer.write(text.encode(errors="replace"))  # type: ignore[attr-defined]
    stream.flush()


def _pass_on(errors: IO[str]) -> str:
    lines = []
    for line in errors:
        _show(line, sys.stderr)
        lines.append(line)
    return "".join(lines)


class _Run:
    def __init__(self, report: Report, root: Path, flags: set[str]) -> None:
        self._report, self._root = report, root
        self._raw, self._verbose = "json" in flags, bool(flags & {"v", "test.v", "bench"})
        self._results: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._running: dict[str, dict[str, list[str]]] = defaultdict(dict)
        """By package, the output of each test that has not ended. Under "" is the package's own."""
        self._broken: dict[str, str] = {}
        self._compiler_output = ""

    def run(self, arguments: list[str]) -> int:
        pipe, argv = subprocess.PIPE, ["go", "test", "-json", *arguments]
        with (
            subprocess.Popen(argv, cwd=self._root, stdout=pipe, stderr=pipe, errors="replace") as process,
            ThreadPoolExecutor(1) as thread,
        ):
            assert process.stdout
            assert process.stderr
            errors = thread.submit(_pass_on, process.stderr)
            for line in process.stdout:
                self._read(line)
            self._compiler_output += errors.result()
        self._write([self._root / word for word in arguments if word.endswith(".go")])
        if process.returncode and not (self._results or self._broken):
            self._report.add("load_error", str(self._root), self._compiler_output)
        self._report.finished &= process.returncode >= 0 and not self._running
        return process.returncode

    def _read(self, line: str) -> None:
        try:
            event = dict(json.loads(line))
        except (ValueError, TypeError):
            event = {"Output": line}
        package, output = event.get("Package"), event.get("Output", "")
        if not event.get("Test") and (not_built := _NOT_BUILT.match(output)):
            self._broken[not_built[1]] = ""
        if event.get("Action") == "build-output":
            self._compiler_output += output
        shown = self._follow(package, event) if package else output
        _show(line if self._raw else output if self._verbose else shown)

    def _follow(self, package: str, event: dict[str, Any]) -> str:
        """Takes in one event, and gives what to print for it without `-v`."""
        test, action, running = event.get("Test", ""), event["Action"], self._running[package]
        if action == "run":
            running[test] = []
        elif action == "output" and not event["Output"].startswith(("=== ", "PASS\n")):
            running.get(test, running.setdefault("", [])).append(event["Output"])
        elif action in _OUTCOMES and test:
            self._results[package].append((test, _OUTCOMES[action]))
            lines = sorted(running.pop(test, []), key=lambda line: "--- FAIL" not in line)
            return "".join(lines) if action == "fail" else ""
        elif action in _OUTCOMES:
            return self._end_package(package, failed=action == "fail")
        return ""

    def _end_package(self, package: str, failed: bool) -> str:
        running = self._running.pop(package)
        own = "".join(running.pop("", []))
        cut_short = [test for test in running if not test.startswith("Benchmark")]
        if failed and not cut_short and package not in self._results:
            self._broken.setdefault(package, own)
        self._results[package] += [(test, "failed") for test in cut_short if failed]
        self._report.finished &= failed or not cut_short
        return "".join(line for lines in running.values() for line in lines) + own

    def _write(self, named_files: list[Path]) -> None:
        packages = sorted({*self._results, *self._broken})
        argv = ["go", "list", "-e", "-find", "-f", "{{.ImportPath}} {{.Dir}}", *packages]
        listed = subprocess.run(argv, cwd=self._root, capture_output=True, errors="replace").stdout
        folders = {name: place for name, _, place in (line.partition(" ") for line in listed.splitlines())}
        if named_files:
            folders["command-line-arguments"] = str(named_files[0].parent)
        for package in packages:
            files = sorted(Path(folders[package]).glob("*_test.go")) if folders.get(package) else []
            homes = {
                name: str(file)
                for file in files
                for name in _TEST_FUNCTION.findall(file.read_text(errors="replace"))
            }
            for test, outcome in self._results[package]:
                home = homes.get(test.partition("/")[0], "")
                self._report.add(outcome, home, test if home else f"{package}::{test}")
            if package in self._broken:
                own = re.search(rf"(?ms)^# {re.escape(package)}(_test)?\s.*", self._compiler_output)
                reason = self._broken[package] or (own[0] if own else self._compiler_output)
                for place in files or [Path(folders.get(package) or package)]:
                    self._report.add("load_error", str(place), reason)
