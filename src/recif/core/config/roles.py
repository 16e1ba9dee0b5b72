"""A role: who an agent is and what it may do. Belbin's nine team roles give the defaults."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from recif.core.model import AnyCase, Document, Texts, tidy_key

ProfileName = Annotated[Literal["design", "build", "review", "explore"], AnyCase]
Duty = Annotated[Literal["planner", "worker", "reviewer"], AnyCase]
PLANNER, WORKER, REVIEWER = "planner", "worker", "reviewer"


def _hyphenated(value: Any) -> Any:
    return tidy_key(value).replace("_", "-") if isinstance(value, str) else value


Belbin = Annotated[
    Literal[
        "coordinator",
        "plant",
        "resource-investigator",
        "shaper",
        "monitor-evaluator",
        "teamworker",
        "implementer",
        "completer-finisher",
        "specialist",
    ],
    BeforeValidator(_hyphenated),
]
BELBIN_DEFAULTS: dict[str, dict[str, Any]] = {
    "coordinator": {"profile": "design"},
    "plant": {"profile": "design"},
    "resource-investigator": {"profile": "explore", "web": True},
    "shaper": {"profile": "design"},
    "monitor-evaluator": {"profile": "review", "writes": False},
    "teamworker": {"profile": "build"},
    "implementer": {"profile": "build"},
    "completer-finisher": {"profile": "review"},
    "specialist": {"profile": "build"},
}


class Role(Document):
    """A `[roles.NAME]` table. What it leaves out comes from `belbin`, then its duty, then the worker."""

    belbin: Belbin | None = Field(None, description="Its base among Belbin's nine roles.")
    description: str = Field("", description="When to give it a task, in a sentence.")
    instructions: str = Field("", description="In a team, these are the body of agents/NAME.md.")
    domains: Texts = Field([], description="Words and path globs that route a task to it.")
    skills: Texts = Field([], description="Skills that it always gets.")
    hands_to: Texts = Field([], description="The roles that build on its work.")
    profile: ProfileName | None = Field(None, description="Which model it runs on.")
    effort: str = Field("", description="Its reasoning effort, if not that of its profile.")
    tools: Texts | None = Field(None, description="Its tools inside a bare CLI, by Claude Code's names.")
    writes: bool | None = Field(None, description="Whether it may change files.")
    commands: Texts = Field([], description="Command prefixes that it may run beyond the defaults.")
    network: bool | None = Field(None, description="Whether its commands may reach the network.")
    loopback: bool | None = Field(None, description="Whether its commands may use this machine's own ports.")
    web: bool | None = Field(
        None, description="Whether it gets search and fetch tools, where the runtime has them."
    )
    mcp: Texts = Field([], description="The servers of `[mcp_servers]` whose tools it gets.")

    @model_validator(mode="after")
    def _judges_do_not_write(self) -> Self:
        if self.belbin == "monitor-evaluator" and self.writes:
            raise ValueError("A monitor-evaluator cannot write. Remove `writes`, or choose another `belbin`")
        return self

    def resolved(self, duty: Role | None = None) -> Role:
        usual = {"profile": "build", "writes": True, "network": False, "loopback": True, "web": False}
        usual |= duty.model_dump(exclude_defaults=True) if duty else {}
        usual |= BELBIN_DEFAULTS.get(self.belbin or "", {})
        return self.model_copy(
            update={name: value for name, value in usual.items() if getattr(self, name) is None}
        )


DUTIES = {PLANNER: Role(profile="design"), WORKER: Role(), REVIEWER: Role(profile="review", writes=False)}
