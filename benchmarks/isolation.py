"""What a private repository for each worktree costs. The argument is the `recif` program to compare with."""

import os
import resource
import sys
from statistics import median

from rig import RECIF, report, rig, tasks

ROUNDS = 9


def timed(fresh, argv):
    """Seconds on the clock, and of processor time, which other work on the machine disturbs less."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    seconds = fresh.time(argv).seconds
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def medians(samples):
    return [median(column) for column in zip(*samples, strict=True)]


def one_task(other):
    samples = {RECIF: [], other: []}
    for _ in range(ROUNDS):  # Interleaved, so that a change in load falls on both alike.
        for program, times in samples.items():
            with rig() as fresh:
                times.append(timed(fresh, [program, *fresh.command(tasks(1))[1:]]))
    ours, theirs = map(medians, samples.values())
    print(f"One task, medians of {ROUNDS}: {ours[0]:.2f} s against {theirs[0]:.2f} s")
    report("One task, against the other version", ours[0] / theirs[0], "x", 1.2)
    report("The same in processor time", ours[1] / theirs[1], "x", 1.2)


def large_repository():
    chain = [task | {"checks": ["test -f t0.txt"]} for task in tasks(5, chain=True)]
    with rig(files=50_000) as fresh:
        for _ in range(2):  # Fills the pool, and lets git's index settle.
            fresh.recif(chain[:1])
        rounds = [
            (
                timed(fresh, ["git", "worktree", "add", "-q", "--detach", f"../copy-{number}"]),
                timed(fresh, fresh.command(chain[:1])),
                timed(fresh, fresh.command(chain)),
            )
            for number in range(3)
        ]
        objects = fresh.folder.glob("state/worktrees/*/*/.git/objects/**/*")
        copied = sum(file.stat().st_size for file in objects if file.is_file() and file.name != "alternates")
    checkout, short, long = map(medians, zip(*rounds, strict=True))
    task = [(five - one) / 4 for one, five in zip(short, long, strict=True)]
    print(f"50,000 files: a fresh checkout {checkout[0]:.2f} s, a whole task with its check {task[0]:.2f} s")
    report("A task on pooled worktrees, against one fresh checkout", task[0] / checkout[0], "x", 0.2)
    report("The same in processor time", task[1] / checkout[1], "x", 0.2)
    report("Objects in the worktrees' own repositories", copied / 1e6, "MB", 0)


if __name__ == "__main__":
    print(f"Load: {os.getloadavg()[0]:.1f}")
    if sys.argv[1:]:
        one_task(sys.argv[1])
    large_repository()
