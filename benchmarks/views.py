"""Measures how long it takes to open a run of 1,000 agents, a history of 1,000 runs, a change of 5,000 files
and a backlog of 50 tickets.

Run it with `.venv/bin/python benchmarks/views.py`. The first two are generated journals, with the records
that a reviewed run leaves. The others are real runs of an instant agent.
Each figure is the best of several tries, and a command's includes starting Python.
It exits 1 if a view misses the target.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rig import rig
from support.journals import crowd

RECIF = str(Path(sys.executable).with_name("recif"))
SIZE, TRIES, TARGET = 1000, 5, 1.0
FILES, TICKETS = 5000, 50
DRAWN = "selector => document.querySelector(selector)?.offsetWidth"
PARSE = """
import glob, json
[json.loads(line) for file in glob.glob(".recif/runs/*/journal.jsonl") for line in open(file)]
"""


def timed(action):
    """Seconds by the clock, then seconds of CPU in the processes that ended meanwhile."""
    began, before = time.perf_counter(), sum(os.times()[2:4])
    action()
    return time.perf_counter() - began, sum(os.times()[2:4]) - before


def show(label, seconds, cpu, *, target=float("inf")):
    used = f"{cpu:.2f} s CPU" if cpu else ""
    print(f"  {seconds:5.2f} s  {used:10}  {label}{'  MISSED' if seconds > target else ''}")


def command(root, *argv, tries=TRIES):
    def run():
        subprocess.run(argv, cwd=root, check=True, stdout=subprocess.DEVNULL)

    return min(timed(run) for _ in range(tries))


def in_browser(root, address, selector="tbody a"):
    """From asking for the page to its list, with a new server each time, as soon as that answers."""
    from playwright.sync_api import sync_playwright

    def once(browser):
        page = browser.new_page()
        with subprocess.Popen([RECIF, "web", "--port", "0"], cwd=root, stdout=subprocess.PIPE) as server:
            try:
                link = server.stdout.readline().split()[-1].decode()
                page.goto(f"{link.partition('?')[0]}static/icon.svg")
                url = f"{link}#{address}"
                seconds = timed(lambda: (page.goto(url), page.wait_for_function(DRAWN, arg=selector)))
                page.close()
                return seconds
            finally:
                server.terminate()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        return min(once(browser) for _ in range(TRIES))


def measure(title, root, views, address, first=()):
    subprocess.run(["git", "init", "--quiet", str(root)], check=True)
    print(title)
    show("baseline: only parsing the journals as JSON", *command(root, sys.executable, "-c", PARSE))
    if first:
        show("once, with no metrics.json (it has no target)", *command(root, RECIF, *first, tries=1))
    figures = {f"recif {view}": command(root, RECIF, *view.split()) for view in views}
    if shutil.which("chromium"):
        figures["the dashboard's page, in Chromium"] = in_browser(root, address)
    for label, figure in figures.items():
        show(label, *figure, target=TARGET)
    return max(figures.values())[0]


def real_runs():
    """Times the pages that read git as well as journals, and gives the slowest."""
    with rig(files=FILES) as large, rig() as night:
        (large.folder / "agent").write_text('#!/bin/sh\nfor file in src/*/*; do echo more >> "$file"; done\n')
        large.recif([{"name": "all", "goal": "Edit them all"}])
        print(f"A change of {FILES:,} files")
        stat = ["git", "diff", "--numstat", "main", "--branches=recif/*"]
        show("baseline: git diff --numstat", *command(large.repository, *stat))
        change = in_browser(large.repository, "/runs/latest/change", ".file")
        show("the dashboard's page, in Chromium", *change, target=TARGET)

        (todo := night.folder / "TODO.md").write_text("".join(f"- [ ] Task {n}\n" for n in range(TICKETS)))
        flags = "--config", str(night.folder / "config.toml"), "--quality", "standard", "--max-agents", "1"
        night.time([RECIF, "backlog", str(todo), "--yes", *flags])
        print(f"A backlog of {TICKETS} delivered tickets")
        home = in_browser(night.repository, "/inbox", ".work")
        show("the dashboard's home page, in Chromium", *home, target=TARGET)
    return max(change, home)[0]


def main():
    with TemporaryDirectory() as folder:
        wide, long = Path(folder, "wide"), Path(folder, "long")
        os.environ["RECIF_HOME"] = str(Path(folder, "home"))
        journal = crowd(wide, 0, SIZE).journal
        records = journal.read_text().splitlines()
        for number in range(SIZE):
            crowd(long, number, 4, team=f"team-{number % 4}", sector=f"kind-{number % 3}")
        print(f"Target: {TARGET:g} s. {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}.")
        show("baseline: recif --version", *command(folder, RECIF, "--version"))
        views = ["monitor", "monitor --json"]
        slowest = measure(
            f"One run of {SIZE:,} agents, {len(records):,} records", wide, views, "/runs/latest"
        )
        views = ["monitor history", "monitor history --json", "monitor metrics"]
        history = measure(f"{SIZE:,} runs of 4 agents", long, views, "/history", ("monitor", "history"))
        others = real_runs() if shutil.which("chromium") else 0
    return max(slowest, history, others) > TARGET


if __name__ == "__main__":
    sys.exit(main())
