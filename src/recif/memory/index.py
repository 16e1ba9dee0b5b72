"""Entries in SQLite, for search. It is a cache, and any doubt about it is settled by rebuilding."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from recif.core.formats.text import digest
from recif.memory.ranking import rerank
from recif.memory.records import Entry
from recif.memory.words import STOP_WORDS, keywords, paths_in, root, wording, words

_SCHEMA = """
pragma journal_mode = wal;
pragma synchronous = off;
create table if not exists pages (
    number integer primary key, path text unique, stamp text, damage text,
    id text, retired integer, kind text, wording text, topic text, entry text
);
create index if not exists by_id on pages (id);
create index if not exists by_wording on pages (wording);
create index if not exists by_topic on pages (topic);
create index if not exists by_kind on pages (kind);
create index if not exists by_damage on pages (damage) where damage is not null;
create table if not exists links (number integer, target text);
create index if not exists by_target on links (target);
create index if not exists by_number on links (number);
create table if not exists uses (id text primary key, time real);
create table if not exists vectors (model text, wording text, vector blob, primary key (model, wording));
create virtual table if not exists search using fts5 (words, roots, tokenize = 'porter unicode61');
create virtual table if not exists spread using fts5vocab (search, row);
"""
_BEST = """
select id, roots, -score
from (select rowid as best, bm25(search) as score from search where search match ? order by score limit ?)
join pages on number = best join search on search.rowid = best
"""
_EPISODES = """
select id, json_extract(entry, '$.time'), uses.time from pages left join uses using (id)
where path glob '*episodic/*' and id in (select value from json_each(?))
"""
VERSION = 5
ALWAYS = "always"
"""What standing rules are linked to."""
_MOST_TERMS = 48


def topic_of(subject: str) -> str:
    """Reduces a subject to a key, which is the same for "API port" and for "port of the api"."""
    return " ".join(sorted({root(word) for word in keywords(subject.replace("_", " "))}))


def paths_of(entry: Entry) -> set[str]:
    """Gives the files that an entry cites, and what looks like a path in its text."""
    return {*(lines.path for lines in entry.lines), *paths_in(entry.text)}


def _fixed_root(word: str) -> str:
    """The digit keeps the table's English stemmer from cutting it again."""
    return f"{root(word)}0"


@cache
def _stop_roots() -> frozenset[str]:
    return frozenset(map(_fixed_root, STOP_WORDS))


class Index:
    def __init__(self, file: Path | str) -> None:
        self.db = sqlite3.connect(file, timeout=120, check_same_thread=False, isolation_level=None)
        self.db.executescript(_SCHEMA)

    def rows(self, query: str, *values: object) -> list[Any]:
        return self.db.execute(query, values).fetchall()

    def entries(self, where: str = "1", *values: object) -> list[Entry]:
        found = self.rows(f"select entry from pages where entry is not null and {where}", *values)
        return [Entry.model_validate_json(entry) for (entry,) in found]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Opens a transaction. One inside another is part of it."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("begin immediate")
        with self.db:
            yield

    def replace(self, gone: Iterable[str], pages: Iterable[tuple[str, str, Entry | str]]) -> None:
        """Indexes pages anew. Each is a path, a stamp, and its entry or what is wrong with it."""
        with self.transaction():
            for path in gone:
                self._remove(path)
            for path, stamp, entry in pages:
                self._remove(path)
                if isinstance(entry, str):
                    self.rows("insert into pages (path, stamp, damage) values (?, ?, ?)", path, stamp, entry)
                else:
                    self._insert(path, stamp, entry)

    def _remove(self, path: str) -> None:
        # No `returning` here or below: it would have FTS5 write out its buffer for every entry.
        for (number,) in self.rows("select number from pages where path = ?", path):
            self.rows("delete from pages where number = ?", number)
            self.rows("delete from search where rowid = ?", number)
            self.rows("delete from links where number = ?", number)

    def _insert(self, path: str, stamp: str, entry: Entry) -> None:
        keys = digest(wording(entry.text)), topic_of(entry.subject)
        values = entry.id, entry.status != "active", entry.kind, *keys, entry.model_dump_json()
        insert = "insert into pages values (null, ?, ?, null, ?, ?, ?, ?, ?, ?)"
        number = self.db.execute(insert, (path, stamp, *values)).lastrowid
        places = (f"{lines.path} {lines.symbol}" for lines in entry.lines)
        found = words(" ".join([entry.text, entry.subject, *places]))
        columns = " ".join(found), " ".join(map(_fixed_root, found))
        self.rows("insert into search (rowid, words, roots) values (?, ?, ?)", number, *columns)
        for target in [
            *entry.supersedes,
            *(f"file:{path}" for path in paths_of(entry)),
            *[ALWAYS] * entry.always,
        ]:
            self.rows("insert into links values (?, ?)", number, target)

    def matches(self, query: str, limit: int) -> dict[str, float]:
        """The best matches by id, scored up to 1."""
        chosen = list(dict.fromkeys(keywords(query[:20_000]) or words(query[:20_000])))
        if len(chosen) > _MOST_TERMS:  # What matters in an issue or a log may come last, and is rare.
            spread = self.spread(map(root, chosen))
            known = (word for word in chosen if root(word) in spread)
            chosen = sorted(known, key=lambda word: spread[root(word)])[:_MOST_TERMS]
        roots = set(map(_fixed_root, chosen))
        # Each term is quoted and holds only letters and digits, so no query is ever FTS5 syntax.
        forms = [*(f'words:"{word}"' for word in chosen), *(f'roots:"{each}"' for each in sorted(roots))]
        rows = self.rows(_BEST, " OR ".join(forms), limit) if forms else ()
        return rerank({each: (bm25, held.split()) for each, held, bm25 in rows}, roots, _stop_roots())

    def episodes(self, ids: Iterable[str]) -> list[tuple[str, str, float | None]]:
        """Looks up which of these are episodes, with when each was written and when it was last used."""
        return self.rows(_EPISODES, json.dumps(list(ids)))

    def spread(self, roots: Iterable[str]) -> dict[str, int]:
        """Counts the entries that have each of these terms."""
        query = "select doc from spread where term = ?"
        return {each: count for each in roots for (count,) in self.rows(query, f"{each}0")}

    def mark_used(self, ids: Sequence[str]) -> None:
        self.db.executemany("replace into uses values (?, ?)", [(each, time.time()) for each in ids])

    def version(self) -> object:
        """Changes whenever this process or another writes."""
        return self.db.total_changes, self.rows("pragma data_version")
