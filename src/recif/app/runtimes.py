"""Finds out which runtimes this machine can use, and chooses among them."""

from __future__ import annotations

from collections.abc import Sequence

from recif.core.config.roles import ProfileName
from recif.core.config.schema import PROFILES, Config
from recif.core.errors import PreflightError, suggestion
from recif.core.session import Permissions, Runtime
from recif.core.translation import stored
from recif.runtimes import registry
from recif.runtimes.adapter import Account, Probe
from recif.runtimes.mcp_servers import require_program

HOW_TO_GET_ONE = stored(
    "Install one of these and log in:\n  Claude Code   npm install -g @anthropic-ai/claude-code"
    "\n  Codex         npm install -g @openai/codex\n  Gemini CLI    npm install -g "
    "@google/gemini-cli\nor set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY. `recif "
    "demo` needs none."
)


def candidates(config: Config) -> list[str]:
    """Every runtime that could be used, in the order of preference."""
    return list(dict.fromkeys([*config.runtimes, *(kind for kind in registry.BUILT_IN if kind != "command")]))


def why_unusable(config: Config, name: str, runtime: Runtime | None = None) -> str | None:
    runtime = (
        runtime or config.model_copy(update={"runtime": name, "profiles": {}}).runtimes_for("build")[name]
    )
    if runtime.kind not in registry.BUILT_IN and runtime.kind not in registry.kinds():
        if name not in config.runtimes:
            return f"There is no such runtime. {suggestion(name, {*candidates(config), *registry.kinds()})}"
        return f"Its `kind` cannot be '{runtime.kind}'. {suggestion(runtime.kind, registry.kinds())}"
    try:
        return registry.adapter_for(runtime.kind).missing(runtime)
    except Exception as error:  # It may come from another package.
        return f"Its adapter failed to load: {error}"


def probe(config: Config, name: str) -> Probe:
    runtime = config.runtime_named(name)
    return registry.adapter_for(runtime.kind).probe(runtime, Permissions(sandbox=config.sandbox))


def as_used(config: Config, name: str) -> tuple[Runtime, ProfileName]:
    """A runtime's settings in the first profile that would use it. A run starts with `design`."""
    for profile in ("design", "build", "review", "explore"):
        if runtime := config.runtimes_for(profile).get(name):
            return runtime, profile
    return config.runtime_named(name), "design"


def account(config: Config, name: str) -> Account:
    runtime = as_used(config, name)[0]
    return registry.adapter_for(runtime.kind).account(runtime)


def _is_ready(config: Config, name: str) -> bool:
    return not (account(config, name).problem or probe(config, name).problems)


def _best(config: Config) -> str:
    """The first runtime that is ready. Probing starts programs, so it is skipped if there is no choice."""
    usable = [name for name in candidates(config) if not why_unusable(config, name)]
    if not usable:
        raise PreflightError(stored("No agent runtime was found on this machine."), HOW_TO_GET_ONE)
    ready = (name for name in usable if len(usable) > 1 and _is_ready(config, name))
    return next(ready, usable[0])


def with_runtime(config: Config) -> tuple[Config, list[str]]:
    """The configuration with a usable runtime for every profile, and a notice if one was chosen."""
    notices = []
    if not config.runtime:
        found = _best(config)
        config = config.model_copy(update={"runtime": found})
        notices.append(
            stored(
                "No runtime was named, so this run uses {runtime}. Choose another with --runtime.",
                runtime=found,
            )
        )
    for profile in PROFILES:
        for name, runtime in config.runtimes_for(profile).items():
            if problem := why_unusable(config, name, runtime):
                raise PreflightError(stored("The runtime '{name}' cannot be used.", name=name), problem)
    for role in config.roles.values():
        for name, server in config.servers_named(role.mcp).items():
            require_program(name, server)
    return config, notices


def runtime_notices(config: Config, panel: Sequence[str] = ()) -> list[str]:
    """Who pays for each runtime that a run may use, and what else to know of it before it starts."""
    chains = [*map(config.runtimes_for, PROFILES), *(config.runtimes_for("review", name) for name in panel)]
    # A CLI has one account whatever the model. On `api`, the model decides whose key is used.
    used = {
        (name, runtime.model if runtime.kind == "api" else ""): runtime
        for chain in chains
        for name, runtime in chain.items()
    }
    notices = []
    for (name, _), runtime in used.items():
        adapter = registry.adapter_for(runtime.kind)
        paying = adapter.account(runtime)
        if paying.problem and runtime.login != "auto":
            raise PreflightError(stored("The runtime '{name}' cannot be used.", name=name), paying.problem)
        if said := paying.warning or paying.problem or (paying.payer and f"Sessions use {paying.payer}."):
            notices.append(f"{name}: {said}")
        notices += adapter.notices(runtime)
    return list(dict.fromkeys(notices))


def vendors(config: Config) -> list[str]:
    """The runtimes for a panel of reviewers: those that the user named or else all that are here."""
    named = [profile.runtime for profile in config.profiles.values()]
    pool = [config.runtime, *named, *config.runtimes] if config.runtime else candidates(config)
    usable = [name for name in dict.fromkeys(filter(None, pool)) if not why_unusable(config, name)]
    return [name for name in usable if config.runtime or _is_ready(config, name)]
