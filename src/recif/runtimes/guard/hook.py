"""The guard as a hook that a CLI runs before each tool call: exit 0 lets the call run, exit 2 denies it.

It starts on every tool call, so its imports stay light.
"""

from __future__ import annotations

import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from recif.core.session import Denial, Permissions, SessionSpec
from recif.runtimes.guard.tools import ANSWER, tool_refusal

_DENY = 2
_BROKEN = "The guard failed, so this call is denied."


class Guard:
    """One session's guard. Its folder holds the rules, a line for each call, and any demand to hand over."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._rules = folder / "rules.json"
        self._calls = folder / "calls.jsonl"
        self._handover = folder / "handover.md"

    @property
    def command(self) -> str:
        # Every CLI lets the call run on any other exit code, such as that of a failed import.
        hook = shlex.join([sys.executable, "-EP", "-m", "recif.runtimes.guard.hook", str(self._folder)])
        fail_closed = f'{hook} || {{ [ $? = {_DENY} ] || echo "{_BROKEN}" >&2; exit {_DENY}; }}'
        return shlex.join(["/bin/sh", "-c", fail_closed])

    def calls(self) -> int:
        """How many tool calls it has judged: the proof that the CLI really runs it."""
        return len(self._records())

    def denials(self) -> list[Denial]:
        return [Denial(**record) for record in self._records() if record]

    def demand_handover(self) -> None:
        from recif.core.prompts import render
        from recif.core.system.files import write_atomic

        if not self._handover.exists():
            write_atomic(self._handover, render("guard/handover"))

    def objection(self, request: str) -> str | None:
        """Judges and records one call. Returns what to tell the model if it is denied."""
        denial = None
        try:
            call = json.loads(request)
            if call["tool_name"] != ANSWER and self._handover.exists():
                return self._handover.read_text(encoding="utf-8")
            denial = self._judge(call)
        except Exception as error:
            denial = Denial("a tool call", f"{_BROKEN} {error!r}")
        finally:
            with self._calls.open("a") as calls:
                calls.write(json.dumps(denial and asdict(denial)) + "\n")
        return f"Denied: {denial.reason}" if denial else None

    def _judge(self, call: dict[str, Any]) -> Denial | None:
        rules = json.loads(self._rules.read_text())
        permissions, worktree = Permissions(**rules["permissions"]), rules["worktree"]
        arguments, folder = call.get("tool_input") or {}, call.get("cwd") or worktree
        return tool_refusal(call["tool_name"], arguments, folder, permissions, worktree)

    def _records(self) -> list[dict[str, str] | None]:
        # The last piece is empty, or a line that is still being written.
        return [json.loads(line) for line in self._calls.read_text().split("\n")[:-1]]


def install(spec: SessionSpec, scratch: Path) -> Guard:
    guard = Guard(scratch / "guard")
    guard._folder.mkdir(parents=True, exist_ok=True)
    guard._rules.write_text(json.dumps({"permissions": asdict(spec.permissions), "worktree": spec.worktree}))
    guard._calls.touch()
    return guard


if __name__ == "__main__":
    request = sys.stdin.buffer.read().decode(errors="replace")
    if objection := Guard(Path(sys.argv[1])).objection(request):
        print(objection, file=sys.stderr)
        sys.exit(_DENY)
