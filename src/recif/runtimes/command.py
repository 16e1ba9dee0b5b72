"""The `command` runtime: any program as an agent."""

from __future__ import annotations

import json
import math
import shutil
from collections import deque
from contextlib import suppress
from typing import Any

from recif.core.session import Runtime, Usage
from recif.runtimes.adapter import Adapter, Launch

_TASK_FIELDS = ("run", "agent", "step", "attempt", "goal", "feedback", "schema", "profile")
_REPLY_LIMIT = 4_000_000


def _amount(value: Any) -> float:
    number = float(value or 0)
    if not math.isfinite(number) or number < 0:
        raise ValueError(value)
    return number


def _reported_usage(line: str) -> Usage | None:
    if '"recif_usage"' not in line:
        return None
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        report = json.loads(line)["recif_usage"]
        fresh, cached, output = (
            int(_amount(report.get(f"{kind}_tokens"))) for kind in ("input", "cached", "output")
        )
        cost = None if report.get("cost_usd") is None else _amount(report["cost_usd"])
        return Usage(fresh, cached, output, cost, turns=1)
    return None


class CommandAdapter(Adapter):
    @classmethod
    def missing(cls, runtime: Runtime) -> str | None:
        if not runtime.command:
            return 'It has no command. Add one, such as command = ["my-agent", "--quiet"].'
        if not shutil.which(runtime.command[0]):
            return f"The program '{runtime.command[0]}' was not found. Install it, or give its full path."
        return None

    def launch(self) -> Launch:
        spec = self.spec
        self._lines: deque[str] = deque()
        self._size = 0
        task = {name: getattr(spec, name) for name in _TASK_FIELDS}
        task |= {
            "model": spec.runtime.model or None,
            "writes": spec.permissions.writes,
            "web": spec.permissions.web,
        }
        task_file = self.scratch / "task.json"
        task_file.write_text(json.dumps(task))
        prompt = f"{spec.instructions}\n\n{spec.prompt}".lstrip()
        return Launch(spec.runtime.command, prompt, {"RECIF_TASK": str(task_file)})

    def read(self, line: str) -> None:
        if usage := _reported_usage(line):
            self.usage += usage
            return
        self._lines.append(line)
        self._size += len(line) + 64  # What a string costs even when it is empty.
        while self._size > _REPLY_LIMIT and len(self._lines) > 1:
            self._size -= len(self._lines.popleft()) + 64

    def conclude(self, exit_code: int, errors: str) -> None:
        self.reply = "\n".join(self._lines).strip()
        super().conclude(exit_code, errors)
