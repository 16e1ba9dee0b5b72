"""Everything that a user can set, with its default."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from recif.core.model import AnyCase, Document, Texts
from recif.core.session import Caps, Permissions, Runtime

ProfileName = Annotated[Literal["design", "build", "review", "explore"], AnyCase]
PROFILES: tuple[ProfileName, ...] = ("build", "design", "review", "explore")
Quality = Annotated[Literal["standard", "review"], AnyCase]
Oversight = Annotated[Literal["autonomous", "checkpoints", "supervised"], AnyCase]


class Limits(Document):
    """What a run may use. `resume` can change these, and nothing else."""

    budget_usd: PositiveFloat = Field(20, description="Dollars for the whole run.")
    max_tokens: PositiveInt = Field(
        4_000_000, description="Tokens for the whole run. Cached reads do not count."
    )
    max_time: PositiveFloat = Field(7200, description="Seconds of work. The clock stops while a run waits.")
    max_agents: PositiveInt = Field(15, description="Agents in the run, the root included.")
    max_depth: PositiveInt = Field(3, description="Levels of agents. The root is at depth 1.")
    jobs: PositiveInt = Field(4, description="Sessions that may run at once.")


class Profile(Document):
    """Which model does a kind of work."""

    runtime: str = ""
    model: str = ""
    effort: str = ""


class Role(Document):
    """Who an agent is, and what it may do."""

    instructions: str = ""
    profile: ProfileName = "build"
    writes: bool = True
    commands: Texts = []
    network: bool = False
    loopback: bool = True
    web: bool = False


PLANNER, WORKER, REVIEWER = "planner", "worker", "reviewer"
_STANDING_ROLES: dict[str, dict[str, Any]] = {
    PLANNER: {"profile": "design", "writes": False},
    WORKER: {},
    REVIEWER: {"profile": "review", "writes": False},
}


class Config(Limits):
    version: int = Field(1, description="The format of this file.")
    runtime: str = Field("", description="The runtime to use. By default, the first that this machine has.")
    model: str = Field("", description="The model for every profile that names none.")
    context: Annotated[Literal["lean", "native"], AnyCase] = Field(
        "lean", description="`native` keeps an agent CLI's full set-up."
    )
    checks: Texts = Field([], description="Commands that must pass on the result.")
    check_timeout: PositiveFloat = Field(600, description="Seconds that one check may take.")
    check_retries: NonNegativeInt = Field(
        1, description="Further runs of a failed check, to tell a flaky one."
    )
    serial_checks: bool = Field(
        False, description="Run one check at a time, if they share a port or a database."
    )
    check_env: Texts = Field(
        [], description="Model credentials that checks need. They get all other variables."
    )
    protect: Texts = Field([], description="Globs of paths that no agent may change.")
    setup: str | None = Field(None, description='Prepares a worktree. Inferred by default; `""` for none.')
    setup_timeout: PositiveFloat = Field(1800, description="Seconds that `setup` may take.")
    copy_in: Texts = Field(
        [], alias="copy", description="Ignored files to copy into each worktree, such as `.env`."
    )
    quality: Quality = Field("review", description="`standard` is checks only; `review` adds the reviewer.")
    threshold: float = Field(7, ge=0, le=10, description="The lowest review score that passes.")
    attempts: PositiveInt = Field(3, description="Tries at each task, the first included.")
    oversight: Oversight = Field("checkpoints", description="When a person is asked.")
    allow_commands: Texts = Field([], description="Command prefixes that agents may run beyond the defaults.")
    sandbox: Annotated[Literal["auto", "required", "off"], AnyCase] = Field(
        "auto", description="Whether agents' commands run in an OS sandbox."
    )
    session: Caps = Field(Caps(), description="Limits on any one session.")
    profiles: dict[ProfileName, Profile] = Field(
        {}, description="The runtime, model and effort of each profile."
    )
    roles: dict[str, Role] = Field({}, description="Instructions and permissions, by role.")
    runtimes: dict[str, Runtime] = Field(
        {}, description="Runtimes of your own, and settings for the built-in ones."
    )

    model_config = Limits.model_config | {"serialize_by_alias": True}

    @field_validator("session")
    @classmethod
    def _positive_caps(cls, caps: Caps) -> Caps:
        for name, value in vars(caps).items():
            if value is not None and value <= 0:
                raise ValueError(f"{name} should be greater than 0")
        return caps

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    def role(self, name: str) -> Role:
        """A role that nothing defines is the worker under another name."""
        name = name if name in self.roles or name in _STANDING_ROLES else WORKER
        given = self.roles[name].model_dump(exclude_defaults=True) if name in self.roles else {}
        return Role(**_STANDING_ROLES.get(name, {}) | given)

    def permissions(self, role: Role) -> Permissions:
        commands = [*self.allow_commands, *role.commands]
        return Permissions(role.writes, commands, role.network, role.loopback, role.web, self.sandbox)

    def runtime_named(self, name: str) -> Runtime:
        runtime = self.runtimes.get(name, Runtime())
        return replace(runtime, kind=runtime.kind or name, context=runtime.context or self.context)

    def runtimes_for(self, profile_name: ProfileName) -> dict[str, Runtime]:
        """The runtime of a profile, then its fallbacks in order, by name."""
        profile = self.profiles.get(profile_name, Profile())
        name = profile.runtime or self.runtime
        first = self.runtime_named(name)
        # A model's name means nothing to another vendor's runtime.
        model = profile.model or (self.model if name == self.runtime else "") or first.model
        chain = {name: replace(first, model=model, effort=profile.effort or first.effort)}
        while (name := chain[name].fallback) and name not in chain:
            chain[name] = self.runtime_named(name)
        return chain
