"""A scripted `command` runtime. It runs a test's script, then does the ordinary thing if that did nothing.

The script sees the fields of RECIF_TASK, `name`, `prompt`, `files`, `DESK`, an `id` that no other session
has, the methods in `ACTIONS`, and the modules imported here.
"""

import json
import os
import sys
import time
from pathlib import Path

ACTIONS = ("write", "remove", "say", "spend", "mark", "marked", "wait_for")


class ScriptedAgent:
    """Works in the current folder and talks on standard output."""

    def __init__(self, desk, task, prompt):
        self.desk, self.task, self.prompt, self.acted = desk, task, prompt, False

    def store(self, path, text):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)

    def remove(self, path):
        Path(path).unlink(missing_ok=True)

    def emit(self, line):
        print(line, flush=True)

    def sleep(self, seconds):
        time.sleep(seconds)

    def write(self, path, text="done\n"):
        self.store(path, text)
        self.acted = True

    def say(self, reply):
        self.emit(reply if isinstance(reply, str) else json.dumps(reply))
        self.acted = True

    def spend(self, usd, tokens=10):
        self.emit(json.dumps({"recif_usage": {"input_tokens": tokens, "cost_usd": usd}}))
        with (self.desk / "billed").open("a") as billed:
            billed.write(f"{usd or 0}\n")

    def mark(self, flag):
        (self.desk / flag).touch()

    def marked(self, flag):
        return (self.desk / flag).exists()

    def wait_for(self, *flags):
        deadline = time.monotonic() + 90
        while not all(map(self.marked, flags)):
            assert time.monotonic() < deadline, f"never came: {flags}"
            self.sleep(0.02)

    def play(self, **place):
        """`place` holds the `files` at the top of its folder, and whatever else a test may ask about."""
        known = self.task | {"id": os.urandom(4).hex(), "prompt": self.prompt} | place
        with (self.desk / "sessions.jsonl").open("a") as log:
            log.write(json.dumps(known) + "\n")
        name, step = self.task["agent"].rpartition("/")[2], self.task["step"]
        names = known | {"name": name, "task": self.task, "DESK": self.desk} | self.modules()
        exec((self.desk / "script.py").read_text(), names | {each: getattr(self, each) for each in ACTIONS})
        if not self.acted and step == "work":
            self.write(f"{name}.txt", f"{name}\n")
        elif not self.acted:
            self.say({"plan": {"tasks": []}, "review": {"score": 9, "problems": []}}.get(step, "Done."))

    def modules(self):
        return {"json": json, "os": os, "sys": sys, "time": time, "Path": Path}


if __name__ == "__main__":
    task = json.loads(Path(os.environ["RECIF_TASK"]).read_text())
    agent = ScriptedAgent(Path(sys.argv[1]), task, sys.stdin.read())
    agent.play(files=sorted(os.listdir()), cwd=os.getcwd(), pid=os.getpid())
