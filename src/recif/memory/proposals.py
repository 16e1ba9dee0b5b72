"""Reads what is proposed for memory, in the forms that agents, people and Agentlas write it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from recif.core.formats.text import strip_controls
from recif.core.model import tidy_key
from recif.memory.records import (
    CHANGES,
    DEPRECATION,
    KIND_OF_TYPE,
    MALFORMED,
    TYPE_OF_KIND,
    Proposal,
)

_MOST = 1000
_LONGEST_BLOCK = 1_000_000

_FIELDS = {
    "text": ("text", "content", "summary", "body"),
    "kind": ("kind", "memory_kind", "type"),
    "subject": ("subject", "name"),
    "scope": ("scope", "suggested_scope"),
    "evidence": ("evidence", "evidence_refs", "preuve", "preuves"),
    "reason": ("why", "because", "reason", "rationale"),
    "turned_down": ("turned_down", "alternatives", "rejected"),
}
KINDS = {kind: kind for kind in (*TYPE_OF_KIND, *CHANGES, DEPRECATION)} | KIND_OF_TYPE
KINDS |= {"risk": "lesson", "gotcha": "lesson", "leçon": "lesson", "erreur": "error", "todo": "open-loop"}
KINDS |= {"how-to": "procedure", "procédure": "procedure", "décision": "decision", "fait": "fact"}
# No proposal is a standing rule by its own word.
KINDS |= dict.fromkeys(("rule", "règle", "convention"), "preference")
KINDS |= dict.fromkeys(("hypothesis", "evidence", "conflict"), "fact")
SCOPES = {scope: scope for scope in ("session", "agent", "project", "team")}
SCOPES |= {"team-memory": "team", "agent-team": "team", "agent-repo": "agent", "sitemap": "project"}
SCOPES |= {"user-identity": "session", "discard": "session", "projet": "project", "équipe": "team"}

_HEADING = re.compile(r"(?im)^#{1,6}[ \t]*memory events\b.*$")
_BULLET = re.compile(r"(?m)^(?:[-*+•]|\d{1,3}[.)])[ \t]+")
_LABEL = re.compile(r"[\[*(]{0,2}([\w -]{3,12}?)[*\s]{0,3}(?:\(([\w -]+)\))?(?:[\])]:?|[*\s]{0,3}:)\**\s+")
_ASIDE = re.compile(r"(?i)(?:[(\[;|,—-] ?)?\b(evidence|preuves?|subject|scope) ?: ?")
_CITATION = re.compile(r"(?<![\w/.:-])[\w/.-]{1,200}\.[A-Za-z]\w*(?::\d+(?:-\d+)?|#L\d+(?:-L?\d+)?)")
_NOTHING = re.compile(
    r"(?i)[\W_]*(?:(?:none|nothing|no (?:new |memory )\w+|n/a|aucune?|rien)\b(?P<rest>.*))?"
)


def _clean(value: Any) -> str:
    return strip_controls(
        value if isinstance(value, str) else "" if value is None else json.dumps(value)
    ).strip()


def _key(value: Any) -> str:
    return tidy_key(value).replace("_", "-")


def _listed(value: Any) -> list[Any]:
    return [each for each in (value if isinstance(value, list) else [value]) if each]


def _citation(item: Any) -> str:
    if isinstance(item, dict) and (path := item.get("path") or item.get("file")):
        lines = item.get("lines") or item.get("line")
        return _clean(f"{path}:{'-'.join(map(str, _listed(lines)))}" if lines else path)
    if isinstance(item, dict):
        return _clean(", ".join(f"{key}: {value}" for key, value in item.items()))
    return _clean(item)


def proposal_of(item: Mapping[str, Any]) -> Proposal:
    """Takes only what an agent may choose. Raises `ValueError` if there is no text."""
    given = {tidy_key(key): value for key, value in item.items()}
    field = {name: next(filter(None, map(given.get, keys)), None) for name, keys in _FIELDS.items()}
    if not isinstance(field["text"], str) or not (text := _clean(field["text"])):
        raise ValueError("it has no text")
    if field["reason"]:
        text = f"{text.rstrip('.')}. Why: {_clean(field['reason'])}"
    if options := _listed(field["turned_down"]):
        text = f"{text.rstrip('.')}. Turned down: {'; '.join(map(_clean, options)).rstrip('.')}."
    kind = KINDS.get(_key(field["kind"]), "fact")
    data = {"description": _clean(given.get("description"))} if kind in CHANGES else {}
    if _key(given.get("sensitivity")) in ("secret", "confidential", "private"):
        data["sensitivity"] = _key(given["sensitivity"])
    return Proposal.model_validate(
        {
            "kind": kind,
            "text": text,
            "subject": " ".join(_clean(field["subject"]).split())[:80],
            "scope": SCOPES.get(_key(field["scope"]), "project"),
            "evidence": [
                cited[:300] for item in _listed(field["evidence"])[:8] if (cited := _citation(item))
            ],
            "replaces": [each for item in _listed(given.get("replaces"))[:8] if (each := _clean(item)[:80])],
            "data": data,
        }
    )


def _bullet(bullet: str) -> dict[str, Any]:
    """Such as `**Fact** (team): The API listens on port 8080. (evidence: app/config.py:12)`."""
    text, *asides = _ASIDE.split(" ".join(bullet.split()))
    item: dict[str, Any] = {
        name.lower().replace("preuves", "preuve"): value.strip(" ()[];|,.")
        for name, value in zip(asides[::2], asides[1::2], strict=True)
    }
    if (label := _LABEL.match(text)) and _key(label[1]) in KINDS:
        item = {"kind": label[1], "scope": label[2]} | item
        text = text[label.end() :]
    cited = item.pop("evidence", "") or item.pop("preuve", "")
    evidence = re.split(r"[,;] ", cited) if cited else _CITATION.findall(text)
    text = re.sub(rf" ?[(\[]`?{_CITATION.pattern}`?[)\]](?=\.?\s*$)", "", text)
    return item | {"text": text.strip(), "evidence": evidence}


def _json(block: str) -> Iterator[Any]:
    """One value or several in a row, each an item, a list of items or an envelope."""
    decoder, position = json.JSONDecoder(strict=False), 0
    while opening := re.compile(r"[\s,]*(?=[\[{])").match(block, position):
        value, position = decoder.raw_decode(block, opening.end())
        if isinstance(value, dict):
            value = next(
                (value[key] for key in ("candidates", "events", "memory_events") if key in value), value
            )
        yield from _listed(value)


def _items(block: str) -> list[Any]:
    start = re.search(r"(?m)^[ \t]*+(?:```+|~~~+)?(?:json\w?)?[ \t]*(?=\{|\[\s*[\]{\"])", block)
    bullet = _BULLET.search(block)
    if start and not (bullet and bullet.start() < start.start()):
        return list(_json(block[start.end() :]))
    block = re.sub(r"(?m)^(?:```|~~~).*\n?", "", re.split(r"(?m)^#{1,6} ", block)[0])
    if bullets := _BULLET.split(block)[1:]:
        return [each.split("\n\n")[0] for each in bullets if not _says_nothing(each)]
    if not _says_nothing(block):
        raise ValueError("it is neither a bullet list nor JSON")
    return []


def _says_nothing(text: str) -> bool:
    found = _NOTHING.fullmatch(text.strip())
    return found is not None and len((found["rest"] or "").split()) < 5


def _malformed(problem: object, text: str) -> Proposal:
    return Proposal(kind=MALFORMED, text=_clean(text) or "(empty)", data={"problem": str(problem)})


def _read(item: Any) -> Proposal:
    try:
        if not isinstance(item, str | dict):
            raise ValueError("an item is neither text nor an object")
        return proposal_of(_bullet(item) if isinstance(item, str) else item)
    except ValueError as error:
        return _malformed(error, _clean(item))


def memory_events(reply: str) -> list[Proposal]:
    """What the reply's last block proposes. What cannot be read comes back as kind `malformed`."""
    *before, block = _HEADING.split(reply.replace("\r\n", "\n"))
    if not before:
        return []
    try:
        items = _items(block[:_LONGEST_BLOCK])
        excess = [_malformed(f"it has more than {_MOST} items", "")] if len(items) > _MOST else []
        return [*map(_read, items[:_MOST]), *excess]
    except (ValueError, RecursionError) as error:
        return [_malformed(error, block)]
