"""Everything that a user can set, with its default."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from recif.core.config.breakers import BREAKERS, Breaker, BreakerName, Fallback
from recif.core.config.cluster import ClusterSettings
from recif.core.config.forge import ForgeSettings
from recif.core.config.memory import MemorySettings
from recif.core.config.modules import ModuleChoices
from recif.core.config.roles import DUTIES, WORKER, Duty, ProfileName, Role
from recif.core.errors import PreflightError
from recif.core.formats.text import dollars, duration, tokens
from recif.core.model import AnyCase, Document, Texts, tidy_keys
from recif.core.plan import Complexity, Topology
from recif.core.session import Caps, McpServer, Permissions, Runtime
from recif.core.translation import stored, stored_count

PROFILES: tuple[ProfileName, ...] = ("build", "design", "review", "explore")
Quality = Annotated[Literal["standard", "review", "debate"], AnyCase]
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

    def __str__(self) -> str:
        return stored(
            "{budget}, {tokens}, {time}, {agents}, depth {depth:d}, {jobs}",
            budget=dollars(self.budget_usd),
            tokens=tokens(self.max_tokens),
            time=duration(self.max_time),
            agents=stored_count("{n} agent", "{n} agents", self.max_agents),
            depth=self.max_depth,
            jobs=stored_count("{n} job", "{n} jobs", self.jobs),
        )


class Profile(Document):
    """Which model does a kind of work."""

    runtime: str = Field("", description="By default, the run's.")
    model: str = Field("", description="By default, the run's or the runtime's own.")
    effort: str = Field("", description="Reasoning effort, such as low or high.")


class Rules(Limits):
    """How work is organised and judged. A team may set these; the rest of `Config` is the user's alone."""

    topology: Topology = Field("auto", description="The shape of the root's team.")
    complexity: Complexity = Field("auto", description="`complex` work is debated before it is planned.")
    sector: str = Field(
        "", description="The field of work, such as software or finance. By default the planner says."
    )
    language: str = Field(
        "", description="The language of agents and reports. By default, the goal's and the terminal's."
    )
    quality: Quality = Field(
        "review", description="`standard` is checks only; `review` adds a reviewer; `debate`, a panel."
    )
    threshold: float = Field(7, ge=0, le=10, description="The lowest review score that passes.")
    rubric: Texts = Field([], description="Criteria that the reviewer scores one by one. Each must pass.")
    attempts: PositiveInt | None = Field(
        None, description="Tries at each task, the first included. By default, the breaker's."
    )
    breaker: BreakerName = Field("standard", description="How hard to retry, and what to do when that fails.")
    fallback: Fallback | None = Field(
        None, description="What follows the last attempt. By default, the breaker's."
    )
    halt: bool | None = Field(
        None, description="Whether one failed task stops the others. By default, the breaker's."
    )
    report: Annotated[Literal["full", "short", "executive"], AnyCase] = Field(
        "full", description="The form of `final.md`."
    )
    checks: Texts = Field(
        [], description="Commands that must pass on the result. Detected by default; `[]` for none."
    )
    require_proof: bool = Field(
        False, description="Send back work that no test or check shows to do anything."
    )
    protect: Texts = Field([], description="Globs of paths that no agent may change.")
    setup: str | None = Field(None, description='Prepares a worktree. Inferred by default; `""` for none.')
    allow_commands: Texts = Field([], description="Command prefixes that agents may run beyond the defaults.")
    session: Annotated[Caps, BeforeValidator(tidy_keys)] = Field(
        Caps(), description="Limits on any one session."
    )
    roles: dict[str, Role] = Field({}, description="Instructions and permissions, by role.")
    staff: dict[Duty, str] = Field(
        {}, description="The role that is `planner`, `worker` or `reviewer` by default."
    )
    modules: ModuleChoices = Field(ModuleChoices(), description="Which modules run.")
    memory: MemorySettings = Field(MemorySettings(), description="What is remembered and recalled.")

    @field_validator("session")
    @classmethod
    def _positive_caps(cls, caps: Caps) -> Caps:
        for name, value in vars(caps).items():
            if value is not None and value <= 0:
                raise ValueError(f"{name} should be greater than 0")
        return caps


class Config(Rules):
    model_config = Rules.model_config | {"serialize_by_alias": True}

    version: int = Field(1, description="The format of this file.")
    team: str = Field("", description="The team to use when `--team` names none.")
    preset: Annotated[Literal["", "solo-light", "team-standard"], AnyCase] = Field(
        "", description="A ready set of limits."
    )
    runtime: str = Field("", description="The runtime to use. By default, the first that this machine has.")
    model: str = Field("", description="The model for every profile that names none.")
    context: Annotated[Literal["lean", "native"], AnyCase] = Field(
        "lean", description="`native` keeps an agent CLI's full set-up."
    )
    oversight: Oversight = Field("checkpoints", description="When a person is asked.")
    quick_checks: Texts = Field(
        [], description="Commands that each attempt and merge must pass, before `checks` is run for delivery."
    )
    check_paths: dict[str, Texts] = Field(
        {},
        description="Globs by a check's command. It then runs only on work that changes one of those paths.",
    )
    junit: Texts = Field(
        [], description="Globs of the JUnit XML files that checks write, for any other runner."
    )
    check_timeout: PositiveFloat = Field(600, description="Seconds that one check may take.")
    check_retries: NonNegativeInt = Field(
        1, description="Further runs of a failed check, to tell a flaky one."
    )
    serial_checks: bool = Field(
        False, description="Run one check at a time, if they share a port or a database."
    )
    check_env: Texts = Field(
        [], description="Variables that checks need and would not get, such as a model key."
    )
    setup_timeout: PositiveFloat = Field(1800, description="Seconds that `setup` may take.")
    copy_in: Texts = Field(
        [], alias="copy", description="Ignored files to copy into each worktree, such as `.env`."
    )
    max_new_files: PositiveInt = Field(
        1000, description="A new folder with more files than this is left out of an agent's work."
    )
    max_file_mb: PositiveFloat = Field(
        25, description="A new file larger than this is left out of an agent's work, unless Git LFS takes it."
    )
    sandbox_checks: bool = Field(
        False, description="Run your own checks and the set-up in the OS sandbox too. Refused if none works."
    )
    sandbox: Annotated[Literal["auto", "required", "off"], AnyCase] = Field(
        "auto", description="Whether agents' commands run in an OS sandbox."
    )
    notify: str = Field("", description="A command to run when a run ends or needs a person.")
    otel: Annotated[Literal["auto", "off", "prompts"], AnyCase] = Field(
        "auto", description="Traces go to the OTEL_EXPORTER_OTLP_ENDPOINT, if set. `prompts` adds their text."
    )
    cluster: ClusterSettings = Field(
        ClusterSettings(), description="Where sessions and checks run, if not here."
    )
    forge: ForgeSettings = Field(ForgeSettings(), description="Where issues and pull requests are.")
    profiles: dict[ProfileName, Profile] = Field(
        {}, description="The runtime, model and effort of each profile."
    )
    runtimes: dict[str, Runtime] = Field(
        {}, description="Runtimes of your own, and settings for the built-in ones."
    )
    mcp_servers: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,29}$")], McpServer] = Field(
        {}, description="MCP servers that a role may name in its `mcp`."
    )

    @field_validator("runtimes", mode="before")
    @classmethod
    def _tidy_runtimes(cls, tables: object) -> object:
        return (
            {name: tidy_keys(each) for name, each in tables.items()} if isinstance(tables, dict) else tables
        )

    @property
    def limits(self) -> Limits:
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})

    @property
    def circuit(self) -> Breaker:
        """The breaker's profile, with what was set beside it."""
        given = {
            name: value
            for name in ("attempts", "fallback", "halt")
            if (value := getattr(self, name)) is not None
        }
        return replace(BREAKERS[self.breaker], **given)

    @property
    def max_attempts(self) -> int:
        return self.circuit.attempts

    def role(self, name: str) -> Role:
        """Returns a role with its defaults filled in. An undefined one is the worker under another name."""
        name = name if name in DUTIES or name in self.roles else WORKER
        return self.roles.get(self.holder(name) or name, Role()).resolved(DUTIES.get(name))

    def holder(self, duty: str) -> str:
        """The role that `staff` gives a duty to, if any."""
        return next((role for each, role in self.staff.items() if each == duty), "")

    def permissions(self, role: Role) -> Permissions:
        commands = [*self.allow_commands, *role.commands]
        reach = bool(role.network), bool(role.loopback), bool(role.web)
        sandbox = "required" if self.sandbox_checks and self.sandbox == "auto" else self.sandbox
        return Permissions(bool(role.writes), commands, *reach, sandbox, mcp=role.mcp)

    def servers_named(self, names: list[str]) -> dict[str, McpServer]:
        for name in set(names) - self.mcp_servers.keys():
            raise PreflightError(
                f"A role asks for the MCP server '{name}', which is not configured.",
                f"If you trust the role with it, add [mcp_servers.{name}] with its `command`.",
            )
        return {name: self.mcp_servers[name] for name in names}

    def runtime_named(self, name: str) -> Runtime:
        runtime = self.runtimes.get(name, Runtime())
        return replace(runtime, kind=runtime.kind or name, context=runtime.context or self.context)

    def runtimes_for(self, profile_name: ProfileName | None, instead: str = "") -> dict[str, Runtime]:
        """The runtime of a profile, then its fallbacks in order, by name."""
        profile = self.profiles.get(profile_name or "build", Profile())
        if instead and instead != (profile.runtime or self.runtime):
            profile = Profile(runtime=instead)
        name = profile.runtime or self.runtime
        first = self.runtime_named(name)
        # A model's name means nothing to another vendor's runtime.
        model = profile.model or (self.model if name == self.runtime else "") or first.model
        chain = {name: replace(first, model=model, effort=profile.effort or first.effort)}
        while (name := chain[name].fallback) and name not in chain:
            chain[name] = self.runtime_named(name)
        return chain
