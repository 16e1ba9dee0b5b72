"""What a person's decision may carry, and what it is answered with."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Literal, cast

from pydantic import AfterValidator, NonNegativeInt, PositiveInt

from recif.app.options import LimitOptions
from recif.core.config.schema import Limits
from recif.core.errors import InputError
from recif.core.formats.documents import validate
from recif.core.formats.text import counted, dollars, duration
from recif.core.model import Document
from recif.core.secrets.masking import MASK
from recif.core.session import Usage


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


def _own_words(text: str) -> str:
    if MASK in text:
        raise InputError(f"The text still holds {MASK}, which stands for a secret.", "Word it without that.")
    return text


OwnWords = Annotated[str, AfterValidator(_own_words)]


class TicketChoice(Choice):
    wording: OwnWords = ""
    """In place of the ticket's text."""
    always: bool = False
    """Whether to make it a standing rule."""
    replaces: list[str] | None = None
    """The entries to retire. By default, those that it contradicts or shares a subject with."""


class Confirmation(Seen):
    always: bool = False


class Correction(Seen):
    text: OwnWords


class NewRule(Document):
    text: OwnWords


class EntryQuery(Document):
    among: Literal["live", "rules", "unchecked", "unsettled", "retired"] = "live"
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

    def given(self) -> LimitOptions:
        limits = self.model_dump(include=set(Limits.model_fields), exclude_none=True)
        validate(Limits, limits, "The limits")
        return cast(LimitOptions, limits)

    def refuse_used_up(self, old: Limits, ran_out: str, usage: Usage, time: float, agents: int = 0) -> None:
        """Refuses a limit that leaves nothing, if it is a new one or the one that `ran_out`."""
        amounts = {
            "budget_usd": (usage.cost_usd or 0, dollars(usage.cost_usd or 0)),
            "max_tokens": (usage.tokens, counted(usage.tokens, "token")),
            "max_time": (time, duration(time)),
            "max_agents": (agents - 1, counted(agents, "agent")),
        }
        for name, (used, words) in amounts.items():
            limit = getattr(self, name)
            if limit is not None and limit <= used and (name == ran_out or limit != getattr(old, name)):
                raise InputError(f"It has already used {words}.", "Give a limit above that.")


class Instruction(Document):
    agent: str
    text: str


class Application(Seen):
    squash: bool = False
    partial: bool = False


class SettingAside(Seen):
    aside: bool = True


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

    checks: str = ""
    """One command a line."""
    team: str | None = None
    oversight: str | None = None
    require_proof: bool | None = None
    pr: bool = False


class NewRun(NewWork):
    goal: str = ""


class NewBacklog(NewWork):
    file: str = ""
    label: str = ""
