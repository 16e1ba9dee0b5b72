"""Sets one command up so that its test runners report each test, and reads what they reported."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from recif.core.results import SuiteReport
from recif.testing import jvm
from recif.testing.injected.report import hooked
from recif.testing.junit import JUnitFiles
from recif.testing.tally import Tally, Unreadable

_INJECTED = Path(__file__).with_name("injected")
_SHIMMED = ("python", "python3", "pytest", "coverage", "uv", "poetry", "node", "bun", "go", "cargo")


class Recorder:
    """For one run of one command.

    `scratch` is an empty folder outside the worktree, to which the command can write. `junit` has globs,
    from the top of the worktree, that name the XML reports of other runners. With `only`, runners that can
    be told so run those test files alone.
    """

    def __init__(
        self, scratch: Path, worktree: Path, junit: Sequence[str] = (), only: Sequence[str] = ()
    ) -> None:
        self._scratch, self._worktree, self._only = scratch.absolute(), worktree.absolute(), only
        self._xml = JUnitFiles(worktree.resolve(), junit)

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """The whole environment for the command. Call it once, when the worktree is ready."""
        scratch = self._scratch
        self._xml.note_stale()
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(_INJECTED, scratch / "python" / "_recif", ignore=ignored)
        (scratch / "python" / "_recif" / "sitecustomize.py").rename(scratch / "python" / "sitecustomize.py")
        (scratch / "python" / "_recif" / "node").rename(scratch / "node")
        (scratch / "reports").mkdir()
        only = [os.path.realpath(self._worktree / file) for file in self._only]
        (scratch / "only.json").write_text(json.dumps(only))
        env = {"PATH": os.defpath, **env}
        self._write_shims(env["PATH"])
        return env | hooked(env, str(scratch))

    def _write_shims(self, search_path: str) -> None:
        """Only for programs that exist, so that a script which looks for one finds what it found before."""
        values = {
            "scratch": str(self._scratch),
            "python": os.path.realpath(sys.executable),
            "preload": hooked({}, str(self._scratch))["NODE_OPTIONS"],
        }
        settings = "".join(f"recif_{name}={shlex.quote(value)}\n" for name, value in values.items())
        script = f"#!/bin/sh\n{settings}{(_INJECTED / 'shim.sh').read_text()}"
        (folder := self._scratch / "bin").mkdir()
        for program in _SHIMMED:
            if shutil.which(program, path=search_path):
                (folder / program).write_bytes(os.fsencode(script))
                (folder / program).chmod(0o755)

    def report(self, output: str = "") -> SuiteReport:
        """What the runners said. Only the command's `output` tells what Maven or Gradle did not compile."""
        tally = Tally(self._worktree)
        try:
            for file in sorted((self._scratch / "reports").iterdir()):
                self._read(file, tally)
            self._xml.read(tally)
            jvm.read_compiler_errors(output, tally)
        except (Unreadable, OSError) as error:
            return SuiteReport("unknown", sorted(tally.runners), detail=str(error))
        return tally.report()

    def _read(self, file: Path, tally: Tally) -> None:
        """Adds one runner's report, as `injected.report.Report` writes it."""
        runner, ended = file.name.partition("@")[0], False
        tally.open(file, runner)
        with file.open("rb") as lines:
            try:
                for line in lines:
                    if not line.endswith(b"\n"):
                        break  # The runner was killed as it wrote.
                    kind, path, text = json.loads(line.decode(errors="replace"))
                    if kind == "end":
                        ended = True
                    elif kind == "junit":
                        self._xml.read_file(Path(path), runner, Path(text), tally)
                    elif kind == "load_error":
                        tally.add_load_error(path, text)
                    else:
                        tally.add(path, text, kind)
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
                raise Unreadable(f"The report of {runner} is damaged.") from None
        if not ended:
            tally.unfinished.add(runner)
