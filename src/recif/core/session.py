"""What goes into one session and what comes out.

Plain dataclasses, because every supervisor imports them and pydantic would triple its start-up.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """Fresh input, cache writes included."""
    cached_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    """None where it is unknown."""
    estimated: bool = False
    """Whether the cost was priced from tokens rather than reported."""
    turns: int = 0

    @property
    def tokens(self) -> int:
        """What counts against a limit: cached reads do not."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.cached_tokens + other.cached_tokens,
            self.output_tokens + other.output_tokens,
            round(sum(costs), 9) if costs else None,
            self.estimated or other.estimated,
            self.turns + other.turns,
        )


@dataclass(frozen=True)
class Allowance:
    """The total that a session may reach before it must ask for more."""

    usd: float
    tokens: float

    def covers(self, usage: Usage) -> bool:
        return (usage.cost_usd or 0) < self.usd - 1e-9 and usage.tokens < self.tokens


@dataclass(frozen=True)
class Runtime:
    """A `[runtimes.NAME]` table. In a session, its model, effort and context are those of the profile."""

    kind: str = ""
    command: list[str] = field(default_factory=list)
    """The program and its arguments. For a CLI, only where it is not on PATH under its usual name."""
    pass_env: list[str] = field(default_factory=list)
    model: str = ""
    effort: str = ""
    context: Literal["lean", "native", ""] = ""
    fallback: str = ""
    """The runtime that takes over when this one hits a usage limit or runs out of credit."""
    login: Literal["auto", "subscription", "key"] = "auto"
    """Who pays, where a CLI has both. With `auto` the CLI decides, and a key usually wins."""
    base_url: str = ""
    api_key_env: str = ""
    actions: Literal["auto", "tools", "json"] = "auto"
    """How the `api` runtime's model acts: by tool calls, or by one schema-constrained reply per action."""
    retries: int = 4
    """How often in a row the `api` runtime repeats a request that met a rate limit or a passing fault."""
    build_files: Literal["shell", "refuse"] = "shell"
    """Whether Gemini CLI's workers may change build files by shell command, as its file tools will not."""
    price: dict[Literal["input", "cached", "output"], float] = field(default_factory=dict)
    """Dollars per million tokens, for a model that has no public price."""
    options: dict[str, Any] = field(default_factory=dict)
    """Free settings for a runtime from another package."""


@dataclass(frozen=True)
class McpServer:
    """A `[mcp_servers.NAME]` table: a program that serves tools on its standard input and output."""

    command: list[str]
    env: dict[str, str] = field(default_factory=dict)
    pass_env: list[str] = field(default_factory=list)
    """Your variables that it gets beyond the allow-list, such as its token."""


@dataclass(frozen=True)
class Permissions:
    writes: bool = True
    commands: list[str] = field(default_factory=list)
    """Command prefixes allowed beyond the defaults."""
    network: bool = False
    loopback: bool = True
    web: bool = False
    """Search and fetch tools, where the runtime has them."""
    sandbox: Literal["auto", "required", "off"] = "auto"
    scratch: bool = False
    """Lets a read-only session run any command in its throw-away worktree, where a sandbox confines it."""
    mcp: list[str] = field(default_factory=list)
    """The MCP servers whose tools it may call."""
    locked_files: list[str] = field(default_factory=list)
    """Patterns of file names that it may not write."""

    @property
    def for_commands(self) -> Permissions:
        """The permissions of its shell."""
        return replace(self, writes=True) if self.scratch else self


@dataclass(frozen=True)
class Caps:
    """The `[session]` table: limits on any one session, whatever the run can still afford."""

    max_turns: int = 200
    budget_usd: float | None = None
    max_tokens: int | None = None
    max_time: float = 3600
    idle_time: float = 120
    reply_time: float | None = None
    """Stands for `idle_time` on a runtime where a model can be at work in silence."""
    context_tokens: int = 120_000
    """Past this size of context, the agent hands over to a fresh session."""


@dataclass(frozen=True)
class SessionSpec:
    run: str
    agent: str
    step: str
    attempt: int
    goal: str
    prompt: str
    instructions: str = ""
    """The system prompt: the same bytes for every agent of a role, so that it caches."""
    feedback: str | None = None
    schema: dict[str, Any] | None = None
    profile: str = "build"
    runtime: Runtime = field(default_factory=Runtime)
    permissions: Permissions = field(default_factory=Permissions)
    caps: Caps = field(default_factory=Caps)
    worktree: str = ""
    env: dict[str, str] = field(default_factory=dict)
    """What the worktree's tools need on top of the allow-list, such as its virtual environment."""
    mark: str = ""
    secret_files: list[str] = field(default_factory=list)
    checkout: str = ""
    """The user's own working copy, which holds their untracked instruction files."""
    folder: str = ""
    """Where the run was started, from the top of the repository."""
    owns: list[str] = field(default_factory=list)
    mcp_servers: dict[str, McpServer] = field(default_factory=dict)
    unavailable_models: list[str] = field(default_factory=list)
    """The default models that this account has been refused."""

    @classmethod
    def load(cls, data: dict[str, Any]) -> SessionSpec:
        parts = {"runtime": Runtime, "permissions": Permissions, "caps": Caps}
        loaded: dict[str, Any] = {name: kind(**data[name]) for name, kind in parts.items()}
        servers = {name: McpServer(**server) for name, server in data.get("mcp_servers", {}).items()}
        loaded["mcp_servers"] = servers
        return cls(**data | loaded)


Ending = Literal[
    "done",
    # Broken: these use up an attempt.
    "crashed",
    "timeout",
    "idle",
    "capped",  # one of the session's own caps on turns, dollars or tokens
    # Cut short: a new session goes on from the saved work.
    "budget",
    "stopped",
    "lost",  # its supervisor was killed
    "handover",  # its context was full; the reply is the note
    # The provider's doing.
    "refused",  # bad credentials, an unknown model, no credit: trying again cannot help
    "overloaded",
    "usage_limit",
]
Failure = Literal["login", "model", "credit", "usage_limit", "overloaded", "refusal"]
"""Why a provider turned a request down."""


ALLOW_WRITES = "[roles.NAME] writes = true"


@dataclass(frozen=True)
class Denial:
    action: str
    reason: str
    setting: str = ""
    """The configuration that would allow it, if any would."""


@dataclass(frozen=True)
class SessionResult:
    ending: Ending
    reply: str = ""
    """The final text. Where there is a schema, its last JSON object is the answer."""
    detail: str = ""
    """For any ending but `done`: what happened and, where there is one, the fix."""
    usage: Usage = field(default_factory=Usage)
    model: str = ""
    seconds: float = 0
    reset_at: float | None = None
    """When a usage limit lifts, in seconds since the epoch, if the provider said."""
    denials: list[Denial] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failure: Failure | None = None
    unavailable_model: str = ""
    """A default model that the account lacks, if there is a smaller one to try."""
    left_out: dict[str, str] = field(default_factory=dict)
    """New files and folders that are not in the session's commit, each with the reason."""
    left_out_commit: str = ""
    """That commit, plus those of them that may be source."""

    @classmethod
    def load(cls, data: dict[str, Any]) -> SessionResult:
        denials = [Denial(**denial) for denial in data["denials"]]
        parts: dict[str, Any] = {"usage": Usage(**data["usage"]), "denials": denials}
        return cls(**data | parts)
