"""Measures recall on code: which entries a task is told, against those that it wants.

    .venv/bin/python benchmarks/memory_recall.py --click CHECKOUT --express CHECKOUT

The entries, goals and labels are in benchmarks/recall/, and are model-labelled. Each checkout must be at the
commit that its file names, and is left as it is. Standing rules are checked apart, and count for nothing.
`--prompts DIR` writes what a planner sees for each goal. `--picks FILE` adds its answers: a JSON object
that has a list of entry names under each prompt's name. recall/picks.json has a model's answers for the
goals that are aside, given from those prompts without the labels. It exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from recif.app.memory.facade import Memory
from recif.memory.records import Proposal
from recif.memory.relevance import Need
from recif.memory.store import Audience

SETS = {
    file.stem: tomllib.loads(file.read_text()) for file in Path(__file__).with_name("recall").glob("*.toml")
}
WANTED, UNWANTED = 0.85, 1 / 3


def filled(checkout, data, folder, embeddings):
    """Makes a copy of the checkout with the entries in its memory, and gives each one's name by id."""
    subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", checkout, folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", data["commit"]], check=True)
    memory = Memory(folder, {"settings": {"memory": {"embeddings": embeddings}}})
    memory.add_all([Proposal(text=text, evidence=cited) for text, *cited in data["entries"].values()])
    for rule in data["rules"]:
        memory.add("rule", rule)
    names = {text: name for name, (text, *_) in data["entries"].items()}
    return memory.library, {each.id: names[each.text] for each in memory.entries() if not each.always}


def measure(name, memory, names, given, tallies):
    ids, picks = (
        {name: id for id, name in names.items()},
        json.loads(given.picks.read_text()) if given.picks else {},
    )
    for number, goal in enumerate(SETS[name]["goals"], 1):
        label, part = f"{name}-{number}", "kept aside" if goal.get("aside") else "tuned on"
        if given.prompts:
            planned = memory.recall(Need(goal["goal"]), Audience(), soul=True, index=True).section()
            for id, entry in names.items():
                planned = planned.replace(id, entry)
            (given.prompts / f"{label}.md").write_text(f"{goal['goal']}\n\n{planned}\n")
        for how, picked in {"search": [], **({"with picks": picks[label]} if label in picks else {})}.items():
            need = Need(
                goal["goal"], goal.get("owns", []), goal.get("error", ""), [ids[each] for each in picked]
            )
            recalled = memory.recall(need, Audience())
            assert len(recalled.rules) == len(SETS[name]["rules"])
            told, wanted = {names[each.id] for each in recalled.entries}, set(goal["wanted"])
            counts = {"wanted": wanted, "told": told, "found": told & wanted}
            tallies[part, how].update({key: len(each) for key, each in counts.items()}, goals=1)
            tallies[part, how].update(idle=not wanted, silent=not (wanted or told))
            if given.misses and not goal.get("aside") and told != wanted:
                print(
                    f"{label} {goal['goal'][:50]}: lacks {sorted(wanted - told)}, has {sorted(told - wanted)}"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in SETS:
        parser.add_argument(f"--{name}", type=Path, required=True, metavar="CHECKOUT")
    parser.add_argument("--embeddings", metavar="MODEL", default=False)
    parser.add_argument("--prompts", type=Path, metavar="DIR")
    parser.add_argument("--picks", type=Path, metavar="FILE")
    parser.add_argument("--misses", action="store_true", help="List them, for the goals that are not aside.")
    parser.add_argument("--tuning", action="store_true", help="Do not report the goals that are aside.")
    given, tallies, met = parser.parse_args(), defaultdict(Counter), True
    if given.prompts:
        given.prompts.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        os.environ |= {"RECIF_HOME": f"{scratch}/home", "XDG_CONFIG_HOME": scratch}
        os.environ.setdefault("FASTEMBED_CACHE_PATH", str(Path(sys.prefix, "caches", "models")))
        for name, data in sorted(SETS.items()):
            memory, names = filled(vars(given)[name], data, Path(scratch, name), given.embeddings)
            measure(name, memory, names, given, tallies)
            if memory.notices:
                sys.exit(memory.notices[0])
    for (part, how), n in sorted(tallies.items(), reverse=True):
        if not (given.tuning and part == "kept aside"):
            found, unwanted = n["found"] / n["wanted"], 1 - n["found"] / max(1, n["told"])
            met &= found >= WANTED and unwanted <= UNWANTED
            print(
                f"{n['goals']} goals {part}, {how}: {n['found']} of {n['wanted']} wanted ({found:.0%}); "
                f"{n['told'] - n['found']} of {n['told']} unwanted ({unwanted:.0%}); "
                f"nothing sent for {n['silent']} of the {n['idle']} that want nothing"
            )
    return not met


if __name__ == "__main__":
    sys.exit(main())
