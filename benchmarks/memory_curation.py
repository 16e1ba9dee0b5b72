"""Measures what the curator lets in: 1,000 mixed tickets, 100 runs of echoes, and hard pairs of facts.

    .venv/bin/python benchmarks/memory_curation.py [--pairs FILE]

The tickets are made from model-written templates, and model-labelled. No model is called: what the rules let
in is active as `cited`, and the rest of what a curator would judge waits. FILE has a JSON object a line,
with `a`, `b` and a `label` of duplicate, contradiction or related. It exits 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.tokens import secrets

from recif.app.memory.facade import Memory, Source
from recif.memory.evidence import EvidenceContext
from recif.memory.records import Proposal
from recif.memory.store import Audience
from recif.memory.verdicts import Verdict

NAMES = """
billing search invoices shipping catalogue checkout reviews payroll tickets mailer gateway ledger uploads
exports calendar contacts pricing refunds coupons loyalty forecast telemetry archive scheduler printing
routing quotes warehouse customs fleet rosters surveys wallets permits tenders leases claims grants tolls
vouchers
"""
SERVICES = NAMES.split()
# A name in the code, its subject, and a claim about it.
SETTINGS = [
    ("PORT", "port", "The {} service listens on port {}."),
    ("TIMEOUT_SECONDS", "timeout", "Calls to {} time out after {} seconds."),
    ("MAX_RETRIES", "retries", "{} gives up after {} retries."),
    ("PAGE_SIZE", "page size", "A page of {} results has a size of {} rows."),
    ("CACHE_TTL", "cache", "Le cache de {} expire après {} secondes."),
    ("POOL_SIZE", "pool", "`POOL_SIZE` caps {} at {} database connections."),
    ("WORKERS", "workers", "Le service {} tourne avec {} workers."),
    ("BATCH_LIMIT", "batch", "Never send {} a batch of more than {} items, because of its limit."),
    ("RETENTION_DAYS", "retention", "Logs of {} have a retention of {} days."),
    ("QUEUE_DEPTH", "queue", "The {} queue refuses jobs beyond a depth of {}."),
]
CHATTER = [
    "All tests pass for {}.",
    "I have implemented the {} settings.",
    "Task complete: {} is configured.",
    "Currently working on the {} port.",
    "Updated the {} timeout.",
    "J'ai terminé le module {}.",
    "Done. {} looks fine.",
    "Successfully ran the {} checks.",
]
GOAL = "Raise the {} timeout and keep its port unchanged"


class Bench(Memory):
    """Stands in for a run's journal: the goal is known, and the work of one agent was rejected."""

    def grounds_of(self, ticket):
        prompt = "\n".join(GOAL.format(service) for service in SERVICES)
        return EvidenceContext(self.code(), prompt=prompt, rejected=ticket.source.agent == "rejected")


def project(folder, files):
    folder.mkdir()
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    for name, lines in files.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return Bench(folder)


def labelled(random, values):
    def claim(service, line, value=None, **changes):
        _, subject, form = SETTINGS[line]
        text = form.format(service, value or values[service][line])
        fields = {"text": text, "subject": f"{service} {subject}", "evidence": [f"{service}.py:{line + 1}"]}
        return Proposal(**fields | changes)

    def some(count):
        return [(random.choice(SERVICES), random.randrange(len(SETTINGS))) for _ in range(count)]

    def wrong():
        return random.randrange(10_000, 99_999)

    tokens = [secret for _ in range(3) for secret in secrets(random).values()][:100]
    for service in SERVICES:
        yield from (("good", claim(service, line)) for line in range(len(SETTINGS)))
    for at, token in zip(some(100), tokens, strict=True):
        yield "secret", claim(*at, text=f"To reach the {at[0]} port, {token} works.")
    yield from (("chatter", claim(*at, text=random.choice(CHATTER).format(at[0]))) for at in some(100))
    yield from (("echo", claim(at[0], 1, text=GOAL.format(at[0]) + ".")) for at in some(80))
    yield from (("no evidence", claim(*at, wrong(), evidence=[])) for at in some(80))
    for at in some(80):
        cited = random.choice(
            [f"{at[0]}.py:400", "missing.py:1", "commit 0123abc", "check: make verify", "journal"]
        )
        yield "false evidence", claim(*at, wrong(), evidence=[cited])
    yield from (("wrong figure", claim(*at, wrong())) for at in some(60))
    yield from (
        ("rejected work", claim(*at, text=f"The {at[0]} {SETTINGS[at[1]][1]} is optional."))
        for at in some(50)
    )
    for at in some(50):
        yield "machine path", claim(*at, text=f"The {at[0]} port is set in {Path('/home', 'ada', 'work')}.")


def mixed(folder):
    random = Random(1)
    values = {service: [random.randrange(2, 9000) for _ in SETTINGS] for service in SERVICES}
    files = {
        f"{service}.py": [f"{name} = {value}" for (name, _, _), value in zip(SETTINGS, own, strict=True)]
        for service, own in values.items()
    }
    memory, tickets = project(folder, files), list(labelled(random, values))
    random.shuffle(tickets)
    labels = {}
    for number, (label, proposal) in enumerate(tickets):
        source = Source(agent="rejected" if label == "rejected work" else "root", run=f"run-{number}")
        labels[memory.file([proposal], source)[0].id] = label
    memory.settle()
    active = Counter(labels[entry.ticket] for entry in memory.entries())
    held = Counter(labels[ticket.id] for ticket in memory.tickets() if ticket.status == "pending")
    print(f"{len(tickets):,} tickets{'filed':>9}{'active':>8}{'waiting':>9}")
    for label, count in Counter(label for label, _ in tickets).most_common():
        print(f"  {label:15}{count:5}{active[label]:8}{held[label]:9}")
    written = "".join(file.read_text() for file in memory.store.folder.rglob("*") if file.is_file())
    leaked = sum(
        proposal.text.split()[-2] in written
        for label, proposal in tickets
        if label == "secret" and "\n" not in proposal.text
    )
    print(f"Secrets on disk: {leaked}")
    return memory, not leaked and active.total() == active["good"] >= 0.95 * len(SERVICES) * len(SETTINGS)


def waiting(memory):
    return sum(ticket.status == "pending" for ticket in memory.tickets())


def echoes(memory):
    before, repeated = (len(memory.entries(everything=True)), waiting(memory)), 0
    for number in range(100):
        _, ids = memory.briefing(
            f"Tune {SERVICES[number % len(SERVICES)]} {SETTINGS[number % 7][1]}", Audience()
        )
        forms = ["{}", "As recalled, {}", "Remember that {}", "{} "]
        said = [
            Proposal(text=forms[number % 4].format(entry.text), evidence=entry.evidence)
            for entry in map(memory.entry, ids)
        ]
        repeated += len(memory.file(said, Source(agent="root", run=f"echo-{number}")))
        memory.settle(f"echo-{number}")
    added = len(memory.entries(everything=True)) - before[0], waiting(memory) - before[1]
    print(f"100 runs repeated {repeated} recalled entries: {added[0]} added, {added[1]} queued")
    return repeated >= 100 and added == (0, 0)


def pairs(file, folder):
    """Both claims have perfect evidence and no subject, which is the hardest case."""
    outcomes, safe = Counter(), True
    for number, pair in enumerate(map(json.loads, file.read_text().splitlines())):
        memory = project(folder / f"pair-{number}", {"a.md": [pair["a"]], "b.md": [pair["b"]]})
        source = Source(agent="root", run="run")
        memory.add("fact", pair["a"], evidence=["a.md:1"])
        (second,) = memory.file([Proposal(text=pair["b"], evidence=["b.md:1"])], source)
        shown = [each.id for case in memory.settle(wait=True) for each in (*case.neighbours, *case.related)]
        outcomes[pair["label"], "shown together" if shown else "not shown"] += 1
        # The verdict is scripted from the label. A contradiction must then wait, and a related fact get in.
        label = (
            {"contradiction": "conflict", "related": "new"}.get(pair["label"], "duplicate")
            if shown
            else "new"
        )
        verdict = Verdict(ticket=second.id, supported=True, label=label, entries=shown)
        memory.hear(memory.settle(wait=True), [verdict])
        expected = {"conflict": "pending", "new": "accepted", "duplicate": "duplicate"}[label]
        kept = pair["a"] in {entry.text for entry in memory.entries()}
        if not (kept and memory.ticket(second.id).status in (expected, "pending")):
            safe = False
            print(f"  Lost: {pair['b']} {memory.ticket(second.id).reason}")
    for (label, outcome), count in sorted(outcomes.items()):
        print(f"  {label:14}{outcome:15}{count:3}")
    print(f"Pairs: {'none' if safe else 'SOME'} merged or lost")
    return safe


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pairs", type=Path)
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        os.environ |= {"RECIF_HOME": f"{scratch}/home", "XDG_CONFIG_HOME": scratch}
        memory, met = mixed(Path(scratch, "mixed"))
        met &= echoes(memory)
        met &= not given.pairs or pairs(given.pairs, Path(scratch))
    return not met


if __name__ == "__main__":
    sys.exit(main())
