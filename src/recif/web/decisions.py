"""What a person's decision may carry, and what it is answered with."""

from __future__ import annotations

from dataclasses import dataclass

from recif.core.errors import InputError
from recif.core.model import Document


@dataclass(frozen=True)
class Outcome:
    """What did happen, in words for the person."""

    message: str
    caution: bool = False
    """Whether it is not quite what they asked for."""


class Seen(Document):
    seen: str | None = None
    """Came with what the person was shown. A caller that sends none decides on things as they are."""

    def refuse_unless(self, current: str, change: str) -> None:
        if self.seen not in (None, current):
            raise InputError(f"{change} since you saw it, so nothing was done.", "Look at it again.")


class Choice(Seen):
    approved: bool
    text: str = ""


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
