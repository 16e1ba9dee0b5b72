"""What memory stores: tickets, the decisions on them, and the entries that those let in."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from recif.core.model import AnyCase, Record, Texts

FORMAT = 1
PERSON = "person"
REVIEW = "review"
"""In place of a session, for what a person said in a review."""
ADJOURNING = "adjourning"
"""In place of a session, for what Récif itself files when a run ends."""

EntryType = Literal["episodic", "semantic", "procedural"]
Scope = Annotated[Literal["session", "agent", "project", "team"], AnyCase]
Trust = Annotated[Literal["person", "approved", "verified", "cited", "reported", "unverified"], AnyCase]
"""A curator read the evidence of what is `verified`. No one did for `cited`. `reported` is a journal's."""
TicketStatus = Literal["open", "pending", "accepted", "duplicate", "rejected"]
UNDECIDED = ("open", "pending")
EntryStatus = Literal["active", "stale", "waiting", "disputed", "superseded", "forgotten"]
Action = Literal[
    "accept", "update", "note", "hold", "duplicate", "reject", "forget", "review", "promote", "rollback"
]

VOUCHED = (PERSON, "approved")
"""The trust of what a person stands behind."""
TYPES: tuple[EntryType, ...] = ("episodic", "semantic", "procedural")
TYPE_OF_KIND: dict[str, EntryType] = {
    "fact": "semantic",
    "decision": "semantic",
    "preference": "semantic",
    "rule": "semantic",
    "intent": "semantic",
    "lesson": "episodic",
    "error": "episodic",
    "outcome": "episodic",
    "open-loop": "episodic",
    "procedure": "procedural",
}
KIND_OF_TYPE = {"semantic": "fact", "episodic": "lesson", "procedural": "procedure"}
CHANGES = ("skill", "role")
"""Kinds of ticket that become a candidate to try, not an entry."""
DEPRECATION, TRACK_RECORD, MALFORMED = "deprecation", "track-record", "malformed"
REMARK, RULE = "remark", "rule"
"""What a person said to a run, and the standing rule that it may turn out to be."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def days_since(time: str) -> float:
    try:
        return (datetime.now(UTC) - datetime.fromisoformat(time).astimezone(UTC)).total_seconds() / 86400
    except ValueError:
        return 0


class Source(Record):
    """Who proposes something. Récif fills this in, never the agent."""

    agent: str
    run: str = ""
    session: str = ""
    role: str = ""
    team: str = ""

    def __str__(self) -> str:
        return f"{self.agent} in run {self.run}" if self.run else self.agent


class Proposal(Record):
    """All that an agent may say of what it wants remembered."""

    kind: str = "fact"
    text: str
    subject: str = ""
    """A key such as "api port". A new text under a known subject is a proposed update."""
    scope: Scope = "project"
    evidence: Texts = []
    replaces: Texts = []
    data: dict[str, Any] = {}
    """What only some kinds have, such as a skill's description."""


class Ticket(Proposal):
    v: int = FORMAT
    id: str
    time: str = ""
    source: Source
    trust: Trust = "unverified"
    status: TicketStatus = "open"
    reason: str = ""
    similar: list[str] = []
    """The entries that the last decision weighed it against."""
    by_hand: bool = Field(False, exclude=True)


class Lines(Record):
    """A record of cited lines that is enough to find them again, wherever they move."""

    path: str
    first: int
    last: int
    digest: str
    quote: str = ""
    """The most distinctive of them, to search other files by."""
    here: int = 1
    copies: int = 1
    """How often they stood in this file, and in the whole project. A copy must not stand in for them."""
    new: bool = False
    """Whether the run that cited them also wrote them."""
    symbol: str = ""
    """The function, class or setting that they are part of."""
    shape: str = ""
    size: int = 0
    then: str = ""
    """With `shape` and `size`, what is left of them whatever their layout: see `tokens`."""

    def __str__(self) -> str:
        return f"{self.path}:{self.first}" + (f"-{self.last}" if self.last > self.first else "")


class Decision(Record):
    v: int = FORMAT
    time: str
    ticket: str
    action: Action
    rule: str
    reason: str
    by: str = "rules"
    """`rules`, `model`, `policy` or `person`."""
    trust: Trust = "unverified"
    entry: str = ""
    """What it created, or acted on."""
    others: list[str] = []
    """The entries that it replaces, repeats or waits on."""
    run: str = ""
    """The run that made it."""
    data: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, data: Any) -> Any:
        """The first release called `verified` what only shared words with its evidence."""
        if isinstance(data, dict) and (data.get("rule"), data.get("trust")) == ("evidence", "verified"):
            return data | {"trust": "cited"}
        return data


class Entry(Record):
    id: str
    kind: str = "fact"
    text: str
    subject: str = ""
    scope: Scope = "project"
    role: str = ""
    team: str = ""
    trust: Trust = "person"
    source: str = PERSON
    time: str = ""
    ticket: str = ""
    evidence: Texts = []
    lines: list[Lines] = []
    commit: str = ""
    base: str = ""
    """With `commit`, the work that the evidence was checked on."""
    supersedes: Texts = []
    beside: Texts = []
    """Entries on the same subject that it was judged to agree with."""
    judged: bool = False
    """Whether a curator read its evidence."""
    always: bool = False
    """Whether it is a standing rule, told to every agent. Only a person makes one."""
    type: EntryType = "semantic"
    status: EntryStatus = "active"
    """Neither is stored: the folder gives the type, and the code as it is now gives the status."""
