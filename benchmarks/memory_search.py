"""Measures memory search: evidence recall on a set of questions, and speed as memory grows.

    .venv/bin/python benchmarks/memory_search.py [--data FILE] [--embeddings MODEL] [--sizes 10000 100000]

FILE is a JSON list of conversations, each with `memories` (texts) and `questions` (a `question`, and its
`evidence` as positions in `memories`). LoCoMo in this form is not shipped, since its licence is
non-commercial. Without it, only speed is measured, on lines of Python's own documentation.
It exits 1 if a target is missed.
"""

import argparse
import json
import os
import statistics
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from recif.app.memory.facade import Memory
from recif.memory.records import Proposal
from recif.memory.words import wording

RECALL = {False: 0.63, True: 0.68}
P95_MS, TARGET_SIZE = 25, 10_000


def filled(folder, texts, embeddings=False):
    folder.mkdir()
    memory = Memory(folder, {"settings": {"memory": {"embeddings": embeddings}}})
    memory.add_all([Proposal(text=text) for text in texts])
    return memory


def recall(conversations, folder, embeddings, shuffled):
    """The share of each question's evidence that is in the top ten, averaged over questions."""
    shares = []
    for number, conversation in enumerate(conversations):
        texts = conversation["memories"]
        order = Random(1).sample(texts, len(texts)) if shuffled else texts
        memory = filled(folder / f"{bool(embeddings)}-{shuffled}-{number}", order, embeddings)
        for asked in conversation["questions"]:
            found = {wording(entry.text) for entry in memory.search(asked["question"], 10)}
            shares.append(statistics.mean(wording(texts[at]) in found for at in asked["evidence"]))
        if memory.notices:
            sys.exit(memory.notices[0])
    return statistics.mean(shares), len(shares)


def speed(texts, queries, size, folder):
    began = time.perf_counter()
    memory = filled(
        folder / str(size), [f"{text} #{at}" for at, text in enumerate(islice(cycle(texts), size))]
    )
    filling, wall, cpu = time.perf_counter() - began, [], []
    for query in queries:
        began, used = time.perf_counter(), time.process_time()
        memory.search(query, 10)
        wall.append(1000 * (time.perf_counter() - began))
        cpu.append(1000 * (time.process_time() - used))
    p95, p95_cpu = (statistics.quantiles(times, n=20)[-1] for times in (wall, cpu))
    print(f"{size:7,} entries: p50 {statistics.median(wall):.1f} ms, p95 {p95:.1f} ms", end=" ")
    print(f"({p95_cpu:.1f} ms of CPU); imported in {filling:.0f} s")
    return size != TARGET_SIZE or p95 < P95_MS


def stand_in():
    from pydoc_data.topics import topics

    lines = [" ".join(part.split()) for text in topics.values() for part in text.split("\n\n")]
    texts = [line for line in lines if 60 < len(line) < 400]
    return texts, [" ".join(text.split()[:9]) for text in Random(1).sample(texts, 400)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--embeddings", metavar="MODEL")
    parser.add_argument("--sizes", type=int, nargs="*", default=[TARGET_SIZE])
    given = parser.parse_args()
    conversations, met = json.loads(given.data.read_text()) if given.data else [], []
    with TemporaryDirectory() as scratch:
        os.environ |= {"RECIF_HOME": f"{scratch}/home", "XDG_CONFIG_HOME": scratch}
        os.environ.setdefault("FASTEMBED_CACHE_PATH", str(Path(sys.prefix, "caches", "models")))
        for model in [False, *filter(None, [given.embeddings])] if conversations else []:
            share, questions = recall(conversations, Path(scratch), model, shuffled=False)
            apart, _ = recall(conversations, Path(scratch), model, shuffled=True)
            print(
                f"recall@10, {model or 'core'}: {share:.1%} of {questions} questions; {apart:.1%} if shuffled"
            )
            met.append(share >= RECALL[bool(model)])
        texts = [text for each in conversations for text in each["memories"]]
        queries = [asked["question"] for each in conversations for asked in each["questions"]]
        texts, queries = (texts, queries) if conversations else stand_in()
        met += [speed(texts, queries, size, Path(scratch)) for size in given.sizes]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
