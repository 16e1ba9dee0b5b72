"""What the speed benchmarks share: scratch repositories, an instant agent, plain git, and a stopwatch."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

RECIF = str(Path(sys.executable).with_name("recif"))

# It writes NAME.txt, where NAME is its argument or else the last part of its agent's path.
AGENT = """#!/bin/sh
name=$1
if [ -z "$name" ]; then
    read -r task < "$RECIF_TASK"
    name=${task#*\\"agent\\": \\"}; name=${name%%\\"*}; name=${name##*/}
fi
PAUSE
echo "$name" > "$name.txt"
"""

# The same work by hand, one task after another: a worktree, the agent, a commit, the check, a merge.
PLAIN_GIT = """set -e
for name in "$@"; do
    git worktree add -q -b "$name" "../$name"
    (cd "../$name" && ../agent "$name" && git add -A && git commit -qm "$name" && sh -c "test -f $name.txt")
    git merge -q --no-ff -m "$name" "$name"
    sh -c "test -f $name.txt"
    git worktree remove "../$name"
done
"""


@dataclass(frozen=True)
class Measure:
    seconds: float
    megabytes: float = 0
    """The peak of the process itself."""
    all_megabytes: float = 0
    """The peak of it and its descendants together."""


def tasks(count, chain=False, prefix="t"):
    names = [f"{prefix}{number}" for number in range(count)]
    return [
        {
            "name": name,
            "goal": f"Write {name}.txt",
            "checks": [f"test -f {name}.txt"],
            "needs": names[index - 1 : index] * chain,
        }
        for index, name in enumerate(names)
    ]


class Rig:
    def __init__(self, folder, files=1, pause=0):
        self.folder, self.repository = folder, folder / "repository"
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "RECIF_HOME": str(folder / "state"),
        }
        (folder / ".gitconfig").write_text(
            "[user]\nname = Benchmark\nemail = benchmark@example.org\n[gc]\nauto = 0\n"
        )
        (folder / "agent").write_text(AGENT.replace("PAUSE", f"sleep {pause}" if pause else ""))
        (folder / "agent").chmod(0o755)
        (folder / "config.toml").write_text(
            f'runtime = "instant"\n[runtimes.instant]\nkind = "command"\ncommand = ["{folder}/agent"]\n'
        )
        for number in range(files):
            (file := self.repository / f"src/{number // 100}/{number}.txt").parent.mkdir(
                parents=True, exist_ok=True
            )
            file.write_text(f"{number}\n" * 20)
        self.time(["sh", "-c", "git init -q -b main && git add -A && git commit -qm Start"])

    def start(self, argv):
        return subprocess.Popen(
            argv, cwd=self.repository, env=self.env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )

    def time(self, argv, memory=False):
        """Watching memory costs time, so do not trust both figures from one call."""
        began, own, together = time.perf_counter(), 0, 0
        process = self.start(argv)
        while memory and process.poll() is None:
            with suppress(psutil.Error):
                watched = psutil.Process(process.pid)
                own = max(own, resident([watched]))
                together = max(together, resident([watched, *watched.children(recursive=True)]))
            time.sleep(0.02)
        if process.wait():
            raise SystemExit(f"This failed: {' '.join(argv)}")
        return Measure(time.perf_counter() - began, own / 1e6, together / 1e6)

    def command(self, plan, *flags):
        (self.folder / "plan.json").write_text(json.dumps({"goal": "Write the files", "tasks": plan}))
        files = ["--plan", str(self.folder / "plan.json"), "--config", str(self.folder / "config.toml")]
        return [
            RECIF,
            "run",
            *files,
            "--quality",
            "standard",
            "--yes",
            "--max-agents",
            "40",
            *map(str, flags),
        ]

    def recif(self, plan, *flags, memory=False):
        return self.time(self.command(plan, *flags), memory)

    def plain_git(self, plan):
        return self.time(["sh", "-c", PLAIN_GIT, "-", *(task["name"] for task in plan)])


def resident(processes):
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += process.memory_info().rss
    return total


@contextmanager
def rig(**shape):
    folder = Path(tempfile.mkdtemp(prefix="recif-bench-"))
    try:
        yield Rig(folder, **shape)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def report(name, value, unit, target, at_least=False):
    met = value >= target if at_least else value <= target
    goal = f"{'at least' if at_least else 'at most'} {target:g}"
    print(f"{name:62} {value:7.2f} {unit:3} {'met' if met else 'MISSED'} ({goal})", flush=True)
