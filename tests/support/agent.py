"""A scripted `command` runtime. It runs a test's script, then does the ordinary thing if that did nothing.

The script sees the fields of RECIF_TASK, `name`, `prompt`, and the functions below.
"""

import json
import os
import sys
import time
from pathlib import Path

DESK = Path(sys.argv[1])
task = json.loads(Path(os.environ["RECIF_TASK"]).read_text())
name, prompt, acted = task["agent"].rpartition("/")[2], sys.stdin.read(), []


def write(path, text="done\n"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    acted.append(path)


def say(reply):
    print(reply if isinstance(reply, str) else json.dumps(reply), flush=True)
    acted.append(reply)


def spend(usd, tokens=10):
    print(json.dumps({"recif_usage": {"input_tokens": tokens, "cost_usd": usd}}), flush=True)
    with (DESK / "billed").open("a") as billed:
        billed.write(f"{usd or 0}\n")


def mark(flag):
    (DESK / flag).touch()


def marked(flag):
    return (DESK / flag).exists()


def wait_for(*flags):
    deadline = time.monotonic() + 90
    while not all(map(marked, flags)):
        assert time.monotonic() < deadline, f"never came: {flags}"
        time.sleep(0.02)


files = sorted(os.listdir())
with (DESK / "sessions.jsonl").open("a") as log:
    log.write(
        json.dumps(task | {"prompt": prompt, "cwd": os.getcwd(), "files": files, "pid": os.getpid()}) + "\n"
    )
exec((DESK / "script.py").read_text(), globals() | task)
if not acted and task["step"] == "work":
    write(f"{name}.txt", f"{name}\n")
elif not acted:
    say({"plan": {"tasks": []}, "review": {"score": 9, "problems": []}}.get(task["step"], "Done."))
