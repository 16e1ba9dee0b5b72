"""The `[modules]` table: which of the built-in modules run, and how."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from recif.core.model import AnyCase, Document, Texts, as_list

Recursion = Annotated[Literal["self-assessment", "agent-budget", "max-depth"], AnyCase]
Conflicts = Annotated[Literal["escalation", "graveyard"], AnyCase]


class ModuleChoices(Document):
    orchestration: Annotated[Literal["direct-spawn", "solo"], AnyCase] = Field(
        "direct-spawn", description="`solo` never plans: the root does the work itself."
    )
    synchronisation: Annotated[Literal["dependency-graph", "fork-join"], AnyCase] = Field(
        "dependency-graph",
        description="`fork-join` starts each wave of tasks only when the one before is in.",
    )
    working_memory: Annotated[Literal["note", "journal", "none"], AnyCase] = Field(
        "note", description="What an agent knows of its earlier sessions: its last note, or a journal of all."
    )
    recursion: Annotated[list[Recursion], BeforeValidator(as_list)] = Field(
        ["self-assessment", "agent-budget", "max-depth"], description="What holds back a team from growing."
    )
    conflicts: Annotated[list[Conflicts], BeforeValidator(as_list)] = Field(
        ["escalation", "graveyard"],
        description="Whether agents may raise questions, and parents retire agents.",
    )
    registry: Annotated[Literal["sharded", "single", "none"], AnyCase] = Field(
        "sharded", description="The audit branch: a folder for each agent, one file for all, or no branch."
    )
    context_budget: NonNegativeInt = Field(
        24_000, description="Characters of files, skills and hand-offs given to each session."
    )
    off: Texts = Field([], description="Modules in `.recif/modules/` to leave out.")
