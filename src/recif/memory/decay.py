"""Ties an entry to the lines that it cites, and tells later whether they still stand."""

from __future__ import annotations

from typing import Literal

from recif.core.secrets.leaks import find_leaks
from recif.memory.code import Code, fingerprint, is_hash
from recif.memory.records import Entry, Lines


def _copies(code: Code, cited: Lines) -> int:
    paths = {cited.path, *code.files_with(cited.quote)}
    return sum(len(code.starts(path, cited.last - cited.first + 1, cited.digest)) for path in paths)


def pin(code: Code, path: str, first: int, last: int, base: Code | None = None) -> Lines:
    lines = (code.lines(path) or [])[first - 1 : last]
    longest, wanted = max((line.strip() for line in lines), key=len), fingerprint(lines)
    cited = Lines(
        path=path,
        first=first,
        last=last,
        digest=wanted,
        quote="" if find_leaks(longest) else longest[:100],
        here=len(code.starts(path, len(lines), wanted)),
        new=base is not None and not base.starts(path, len(lines), wanted),
    )
    return cited.model_copy(update={"copies": _copies(code, cited)})


def _stands(code: Code, cited: Lines) -> bool:
    if fingerprint((code.lines(cited.path) or [])[cited.first - 1 : cited.last]) == cited.digest:
        return True
    here = code.starts(cited.path, cited.last - cited.first + 1, cited.digest)
    return len(here) >= cited.here or _copies(code, cited) >= cited.copies


def _arrived(code: Code, entry: Entry, cited: Lines) -> bool:
    """Whether lines that a run wrote were ever part of this history, by a merge or squashed."""
    tip = code.commit or "HEAD"
    if not (cited.new and is_hash(entry.commit) and is_hash(entry.base)):
        return True
    if code.ask("merge-base", "--is-ancestor", entry.commit, tip) is not None:
        return True
    search = ("log", "-1", "--format=%h", f"-S{cited.quote}", "--ignore-missing", tip, f"^{entry.base}")
    return bool(cited.quote and code.ask(*search, "--", f":(literal){cited.path}"))


def standing(entry: Entry, code: Code) -> Literal["active", "stale", "waiting"]:
    missing = [cited for cited in entry.lines if not _stands(code, cited)]
    if not missing:
        return "active"
    # A team's approved knowledge travels to projects that never had the code it was learned on.
    travelled = entry.scope == "team" and entry.commit and not code.has_commit(entry.commit)
    if travelled and not any(code.lines(cited.path) for cited in entry.lines):
        return "active"
    return "stale" if any(_arrived(code, entry, cited) for cited in missing) else "waiting"
