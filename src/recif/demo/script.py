"""The demo's stand-in for a model: a `command` runtime whose replies are written out in `replies/`."""

import json
import os
import re
import shutil
import sys
import time
from pathlib import Path

REPLIES = Path(__file__).parent / "replies"


def _verdicts(prompt: str) -> str:
    """Answers for the curator. Tickets have new ids in every run, so each is known by its kind."""
    by_kind = json.loads((REPLIES / "verdicts.json").read_text())
    tickets = re.findall(r'"ticket": "(\w+)",\s+"kind": "(\w+)"', prompt)
    return json.dumps({"verdicts": [{"ticket": ticket, **by_kind[kind]} for ticket, kind in tickets]})


def main() -> None:
    task = json.loads(Path(os.environ["RECIF_TASK"]).read_text())
    name = task["agent"].rpartition("/")[2]
    time.sleep(0.7)  # Long enough for a person to see the tree move.
    scene = f"{name}-{task['step']}-{task['attempt']}"
    if (code := REPLIES / f"{scene}.txt").exists():
        shutil.copyfile(code, f"tidepool/{name}.py")
    if (test := REPLIES / f"{scene}.test.txt").exists():
        with open(f"tests/test_{name}.py", "a") as tests:
            tests.write(test.read_text())
    reply = REPLIES / f"{scene}.md"
    if task["step"] == "curate":
        print(_verdicts(sys.stdin.read()))
    else:
        print((reply if reply.exists() else REPLIES / "review.md").read_text())
    print(json.dumps({"recif_usage": {"cost_usd": 0.0}}))


if __name__ == "__main__":
    main()
