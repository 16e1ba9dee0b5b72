"""How the agent's process and its adapter talk: reports one way, clearance for a request the other."""

from __future__ import annotations

import json
import os
import sys
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from recif.core.session import Denial, Ending, Failure, Usage
from recif.core.system.files import read_json, write_atomic

KEY = "RECIF_API_KEY"


@dataclass(frozen=True)
class Report:
    usage: Usage | None = None
    """Of one reply."""
    action: str = ""
    in_tool: bool = False
    denial: Denial | None = None
    warning: str = ""
    ending: Ending | None = None
    reply: str = ""
    detail: str = ""
    reset_at: float | None = None
    failure: Failure | None = None

    def send(self) -> None:
        print(json.dumps(asdict(self)), flush=True)

    @classmethod
    def parse(cls, line: str) -> Report:
        data = json.loads(line)
        usage, denial = data.pop("usage"), data.pop("denial")
        return cls(usage=usage and Usage(**usage), denial=denial and Denial(**denial), **data)


class Clearance:
    """The number of replies that the supervisor has weighed against every limit and let pass."""

    def __init__(self, scratch: Path) -> None:
        self._file = scratch / "cleared.json"
        self._supervisor = os.getppid()

    def grant(self, replies: int) -> None:
        write_atomic(self._file, str(replies))

    def wait_for(self, replies: int) -> None:
        while (read_json(self._file) or 0) < replies:
            if os.getppid() != self._supervisor:
                sys.exit("The supervisor is gone, so nothing more may be spent.")
            time.sleep(0.005)
