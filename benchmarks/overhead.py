"""Récif's own cost with instant agents, beside a plain git script that does the same work.

Given the path of another version's `recif`, it times one task under both instead.
"""

import os
import sys
from statistics import median

from rig import RECIF, report, rig, tasks

PLANS = {"1 task": tasks(1), "8 independent tasks": tasks(8), "a chain of 4": tasks(4, chain=True)}
WIDE = {"a team of 32": tasks(32)}
ROUNDS = int(os.environ.get("ROUNDS", 7))


def main():
    plans = PLANS | WIDE
    samples = {(name, tool): [] for name in plans for tool in ("recif", "plain_git")}
    for _ in range(ROUNDS):  # Interleaved, so that a change in load falls on both alike.
        for name, tool in samples:
            with rig() as fresh:
                samples[name, tool].append(getattr(fresh, tool)(plans[name]).seconds)
    ours, plain = ({name: median(samples[name, tool]) for name in plans} for tool in ("recif", "plain_git"))
    print(f"Medians of {ROUNDS}, each in a new repository. Load: {os.getloadavg()[0]:.1f}")
    for name in plans:
        print(f"{name:22} Récif {ours[name]:.3f} s   plain git {plain[name]:.3f} s")
    report("8 tasks, against plain git", ours["8 independent tasks"] / plain["8 independent tasks"], "x", 8)
    for name in ("8 independent tasks", "a chain of 4", *WIDE):
        further = (ours[name] - ours["1 task"]) / (plain[name] - plain["1 task"])
        report(f"Each further task in {name}, against plain git", further, "x", 3)
    with rig() as fresh:
        report("recif --help", median(fresh.time([RECIF, "--help"]).seconds for _ in range(ROUNDS)), "s", 0.3)
        report("The coordinator's peak memory", fresh.recif(tasks(8), memory=True).megabytes, "MB", 100)


def beside(other):
    samples = {RECIF: [], other: []}
    for _ in range(ROUNDS):
        for program, seconds in samples.items():
            with rig() as fresh:
                seconds.append(fresh.time([program, *fresh.command(tasks(1))[1:]]).seconds)
    ours, theirs = map(median, samples.values())
    report(f"1 task, against the other version ({ours:.2f} s, {theirs:.2f} s)", ours / theirs, "x", 0.7)


if __name__ == "__main__":
    beside(sys.argv[1]) if sys.argv[1:] else main()
