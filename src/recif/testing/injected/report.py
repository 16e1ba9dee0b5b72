"""Writes one runner's report, and keeps the hooks from the programs that its tests start.

A report is a file of lines `[KIND, PATH, TEXT]`: an outcome with a test's file and name, "load_error" with
a file and the reason, "junit" with an XML file and the folder where its paths start, and at last "end".
node/report.cjs writes the same.
"""

import json
import os
from collections.abc import Mapping
from json.encoder import encode_basestring_ascii as quoted  # Tests may replace json.dumps.

SCRATCH = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def _hooks(scratch: str) -> "list[tuple[str, str, str]]":
    """Each variable, what is added to it, and its separator."""
    preload = json.dumps(scratch + "/node/preload.cjs", ensure_ascii=False)
    return [
        ("PATH", scratch + "/bin", ":"),
        ("PYTHONPATH", scratch + "/python", ":"),
        ("NODE_OPTIONS", "--require " + preload, " "),
    ]


def hooked(env: "Mapping[str, str]", scratch: str = SCRATCH) -> "dict[str, str]":
    """The variables of `env` that must change for runners to be recorded."""
    return {
        name: hook + separator + env[name] if env.get(name) else hook
        for name, hook, separator in _hooks(scratch)
        if hook not in env.get(name, "")
    }


def unhook() -> None:
    for name, hook, separator in _hooks(SCRATCH):
        rest = os.environ.get(name, "").replace(hook + separator, "").replace(separator + hook, "")
        if rest == hook:
            del os.environ[name]
        elif rest:
            os.environ[name] = rest


def only() -> "set[str]":
    """The real paths of the test files to run. Empty for all."""
    with open(SCRATCH + "/only.json") as file:
        return set(json.load(file))


class Report:
    busy = False
    """Whether this process is inside a runner. One that starts now was started by a test."""

    def __init__(self, runner: str) -> None:
        path = f"{SCRATCH}/reports/{runner}@{os.urandom(8).hex()}"
        writable = os.access(os.path.dirname(path), os.W_OK)  # Not for a command that changes its user.
        self._file = open(path if writable else os.devnull, "ab", buffering=0)  # noqa: SIM115
        self.finished = True
        Report.busy = True
        unhook()

    def add(self, kind: str, path: str, text: str) -> None:
        try:
            self._file.write(f'["{kind}",{quoted(path)},{quoted(text)}]\n'.encode())
        except (OSError, ValueError):
            self.finished = False

    def close(self) -> None:
        if self.finished:
            self.add("end", "", "")
        self._file.close()
        Report.busy = False
        os.environ.update(hooked(os.environ))
