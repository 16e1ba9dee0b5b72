"""Measures what memory makes of labelled events about a real project, filed by a real run.

    .venv/bin/python benchmarks/memory_events.py --events FILE --checkout FOLDER [--revision TAG]

FILE has a JSON object a line: an `id`, a `label` of good, false or junk, and the `event` as an agent would
propose it. A script proposes them all in one run on a copy of the checkout, and the curator gives no verdict.
`--prompt FILE` saves what the curator was asked, with positions in place of ids, and no label.
`--verdicts FILE` is the curator's reply to that. It exits 1 if a target is missed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from random import Random

from rig import RECIF, rig

from recif import Memory

KEPT = 0.9
AGENT = """#!{python}
import json, os, re, sys
from pathlib import Path

desk, prompt = Path(__file__).parent, sys.stdin.read()
if json.loads(Path(os.environ["RECIF_TASK"]).read_text())["step"] == "work":
    Path("notes.txt").write_text("The help text typo is fixed.\\n")
    print((desk / "reply.md").read_text())
else:
    ids = re.findall('"ticket": "([0-9a-f]{{12}})"', prompt)
    for position, ticket in enumerate(ids):
        prompt = prompt.replace(ticket, f"t{{position}}")
    entries = list(dict.fromkeys(re.findall('"id": "([0-9a-f]{{12}})"', prompt)))
    for position, entry in enumerate(entries):
        prompt = prompt.replace(entry, f"e{{position}}")
    (desk / "prompt.md").write_text(prompt)
    known = {{"t": ids, "e": entries}}
    verdicts = (desk / "verdicts.json").read_text()
    print(re.sub('"([te])([0-9]+)"', lambda name: json.dumps(known[name[1]][int(name[2])]), verdicts))
"""


def run(bench, given, events):
    shutil.rmtree(bench.repository)
    subprocess.run(["git", "clone", "--quiet", given.checkout, bench.repository], check=True)
    bench.time(["git", "checkout", "--quiet", "-B", "benchmark", given.revision])
    block = json.dumps([each["event"] for each in events])
    (bench.folder / "reply.md").write_text(f"Done.\n\n## Memory Events\n\n```json\n{block}\n```\n")
    (bench.folder / "verdicts.json").write_text(given.verdicts.read_text() if given.verdicts else "No idea.")
    (bench.folder / "agent").write_text(AGENT.format(python=sys.executable))
    bench.env["KF_RULE_CACHE_DIR"] = str(Path(sys.prefix, "caches", "kingfisher"))
    config = bench.folder / "config.toml"
    config.write_text(f'setup = ""\nquality = "standard"\nmax_agents = 1\n{config.read_text()}')
    flags = ["--config", str(config), "--check", "test -f notes.txt", "--yes"]
    bench.time([RECIF, "run", "Fix a typo in the help text", *flags])
    if given.prompt:
        shutil.copy(bench.folder / "prompt.md", given.prompt)


def outcomes(memory):
    """Gives what became of each ticket, in order. One that waits counts only if the person is shown it."""
    entries, queue = {each.ticket: each for each in memory.entries()}, {each.id for each in memory.queue()}
    for ticket in memory.tickets():
        entry = entries.get(ticket.id)
        yield entry.trust if entry else "waiting" if ticket.id in queue else "not kept", ticket.reason


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=Path, required=True, metavar="FILE")
    parser.add_argument("--checkout", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--revision", default="HEAD", metavar="TAG")
    parser.add_argument("--prompt", type=Path, metavar="FILE")
    parser.add_argument("--verdicts", type=Path, metavar="FILE")
    parser.add_argument("--each", action="store_true", help="List what became of each event, and why.")
    given, counts = parser.parse_args(), defaultdict(Counter)
    events = [json.loads(line) for line in given.events.read_text().splitlines() if line.strip()]
    Random(1).shuffle(events)  # Their order must not give their labels away.
    with rig() as bench:
        run(bench, given, events)
        os.environ |= {"RECIF_HOME": bench.env["RECIF_HOME"], "XDG_CONFIG_HOME": str(bench.folder)}
        for each, (outcome, reason) in zip(events, outcomes(Memory(bench.repository)), strict=True):
            counts[each["label"]][outcome] += 1
            if given.each:
                print(f"{each['id']} {outcome:9} {reason}")
    columns = "verified", "cited", "reported", "waiting", "not kept"
    print(f"{'':6}" + "".join(f"{column:>10}" for column in columns))
    for label, count in sorted(counts.items()):
        print(f"{label:6}" + "".join(f"{count[column]:10}" for column in columns))
    kept = 1 - counts["good"]["not kept"] / counts["good"].total()
    print(f"Good ones active or waiting: {kept:.0%}. False ones verified: {counts['false']['verified']}.")
    return kept < KEPT or counts["false"]["verified"] > 0


if __name__ == "__main__":
    sys.exit(main())
