"""Measures memory search: evidence recall on a set of questions, and speed as memory grows.

    .venv/bin/python benchmarks/memory_search.py [--data FILE] [--embeddings MODEL] [--sizes 10000 100000]

FILE is a JSON list of conversations, each with `memories` (texts) and `questions` (a `question`, and its
`evidence` as positions in `memories`). LoCoMo in this form is not shipped, since its licence is
non-commercial. Recall must be above that of plain BM25 on the same questions. Without it, only speed is
measured, on lines of Python's own documentation. It exits 1 if a target is missed.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory, mkdtemp

from rig import RECIF

from recif.app.memory.facade import Memory
from recif.memory.records import Proposal
from recif.memory.words import keywords, wording, words

P95_MS, COMMAND_SECONDS, TARGET_SIZE = 25, 1, 10_000


def filled(folder, texts, embeddings=False):
    folder.mkdir()
    memory = Memory(folder, {"settings": {"memory": {"embeddings": embeddings}}})
    memory.add_all([Proposal(text=text) for text in texts])
    return memory


def plain_bm25(texts):
    """Makes a search with SQLite's own ranking and English stemmer, less the query's stop words."""
    db = sqlite3.connect(":memory:")
    db.execute("create virtual table texts using fts5 (text, tokenize = 'porter unicode61')")
    db.executemany("insert into texts values (?)", [(text,) for text in texts])

    def search(query):
        terms = " OR ".join(f'"{word}"' for word in keywords(query) or words(query))
        return [text for (text,) in db.execute("select * from texts(?) order by rank limit 10", [terms])]

    return search


def ours(folder, embeddings, texts):
    memory = filled(Path(mkdtemp(dir=folder), "project"), texts, embeddings)

    def search(query):
        found = [entry.text for entry in memory.search(query, 10)]
        return sys.exit(memory.notices[0]) if memory.notices else found

    return search


def recall(conversations, search_in):
    """The share of each question's evidence that is in the top ten, averaged over questions."""
    shares = []
    for conversation in conversations:
        search = search_in(texts := conversation["memories"])
        for asked in conversation["questions"]:
            found = set(map(wording, search(asked["question"])))
            shares.append(statistics.mean(wording(texts[at]) in found for at in asked["evidence"]))
    return statistics.mean(shares)


def command_seconds(folder, query):
    began = time.perf_counter()
    subprocess.run([RECIF, "memory", "search", query], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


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
    command = statistics.median(command_seconds(memory.root, query) for query in queries[:5])
    print(f"({p95_cpu:.1f} ms of CPU); the command takes {command:.2f} s; imported in {filling:.0f} s")
    return size != TARGET_SIZE or (p95 < P95_MS and command < COMMAND_SECONDS)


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
            share, plain = (
                recall(conversations, each) for each in (partial(ours, scratch, model), plain_bm25)
            )
            print(f"recall@10, {model or 'core'}: {share:.1%}; plain BM25: {plain:.1%}")
            met.append(share > plain)
        texts = [text for each in conversations for text in each["memories"]]
        queries = [asked["question"] for each in conversations for asked in each["questions"]]
        texts, queries = (texts, queries) if conversations else stand_in()
        met += [speed(texts, queries, size, Path(scratch)) for size in given.sizes]
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
