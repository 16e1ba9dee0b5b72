"""What a person's decision may carry, and what it is answered with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from recif.core.errors import InputError
from recif.core.model import Document


@dataclass(frozen=True)
class Outcome:
    """What did happen, in words for the person."""

    message: str
    caution: bool = False
    """Whether it is not quite what they asked for."""
    page: str = ""
    """The address of what it made, if the person should be taken there."""


class Seen(Document):
    seen: str | None = None
    """Came with what the person was shown. A caller that sends none decides on things as they are."""

    def refuse_unless(self, current: str, change: str) -> None:
        if self.seen not in (None, current):
            raise InputError(f"{change} since you saw it, so nothing was done.", "Look at it again.")


class Choice(Seen):
    approved: bool
    text: str = ""


class TicketChoice(Choice):
    replaces: list[str] | None = None
    """The entries to retire. By default, those that it contradicts or shares a subject with."""


class Correction(Seen):
    text: str


class EntryQuery(Document):
    among: Literal["live", "unsettled", "retired"] = "live"
    words: str = ""
    limit: PositiveInt = 100


class Answer(Choice):
    question: str
    plan: str | None = None
    """As TOML, in place of the one proposed."""


class NewLimits(Seen):
    budget_usd: float | None = None
    max_tokens: int | None = None
    max_time: float | None = None
    max_agents: int | None = None


class Instruction(Document):
    agent: str
    text: str


class Application(Seen):
    squash: bool = False
    partial: bool = False


class Publication(Seen):
    draft: bool | None = None


class Comment(Document):
    """Words on one line of the diff between two commits."""

    old: str
    new: str
    file: NonNegativeInt
    """Its place in the listing."""
    line: PositiveInt
    removed: bool = False
    """Whether `line` counts in the old file."""
    text: str


class FollowUp(Seen):
    text: str = ""
    comments: list[Comment] = []


class NewWork(NewLimits):
    """What to start. A field that is left out has the project's own setting."""

    goal: str = ""
    checks: str = ""
    """One command a line."""
    team: str | None = None
    oversight: str | None = None
    require_proof: bool | None = None
    pr: bool = False
