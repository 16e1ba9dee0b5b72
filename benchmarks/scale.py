"""Large teams and real parallelism. Arguments name the ones to run."""

import os
import sys
import time

from rig import RECIF, report, rig, tasks

OWN_CHECKS = bool(os.environ.get("OWN_CHECKS"))
"""Whether each task in a tree has a check of its own, which each level of the tree runs again."""
WIDE = ("--max-agents", 2000, "--max-depth", 5)


def tree_of(agents, prefix="t"):
    """So many agents, ten to a parent."""
    sizes = [size for number in range(10) if (size := agents // 10 + (number < agents % 10))]
    return [
        {"name": task["name"], "goal": "Lead", "tasks": tree_of(size - 1, f"{task['name']}-")}
        if size > 1
        else task | ({} if OWN_CHECKS else {"checks": ["test -d src"]})
        for task, size in zip(tasks(len(sizes), prefix=prefix), sizes, strict=True)
    ]


def records(fresh, kind):
    return sum(
        file.read_bytes().count(f'"type": "{kind}"'.encode())
        for file in fresh.repository.glob(".recif/runs/*/journal.jsonl")
    )


def tree():
    measures = {}
    for agents in (100, 1000):
        with rig() as fresh:
            measures[agents] = fresh.recif(tree_of(agents - 1), *WIDE, memory=True)
        print(f"{agents} agents: {measures[agents].seconds:.1f} s")
    report("1,000 agents, against 100", measures[1000].seconds / measures[100].seconds, "x", 12)
    report("The coordinator's peak memory with 1,000 agents", measures[1000].megabytes, "MB", 200)
    with rig() as fresh:
        first = fresh.start(fresh.command(tree_of(999), *WIDE))
        while records(fresh, "session_ended") < 600 and first.poll() is None:
            time.sleep(0.5)
        first.kill()
        first.wait()
        started, began = records(fresh, "session_started"), time.perf_counter()
        resumed = fresh.start([RECIF, "resume"])
        while records(fresh, "session_started") == started and resumed.poll() is None:
            time.sleep(0.05)
        report("From `resume` to a new session, 600 sessions in", time.perf_counter() - began, "s", 2)
        resumed.terminate()
        resumed.wait()


def jobs():
    seconds = {}
    for count in (1, 8):
        with rig(pause=5) as fresh:
            seconds[count] = fresh.recif(tasks(8), "--jobs", count).seconds
    report("Eight 5-second tasks, --jobs 1 against --jobs 8", seconds[1] / seconds[8], "x", 5, at_least=True)


if __name__ == "__main__":
    for benchmark in (tree, jobs):
        if benchmark.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            benchmark()
