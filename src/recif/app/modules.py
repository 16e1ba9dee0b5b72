"""Chooses the modules of a run. The built-in ones are registered just as a project's own are."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from recif.app.memory import facade
from recif.app.options import StrPath
from recif.app.project import project_root, working_folder
from recif.app.settings import load_config
from recif.core.brief import Charter, Extension
from recif.core.config.schema import Config
from recif.core.errors import InputError, suggestion
from recif.core.formats.text import headline
from recif.core.plan import Plan
from recif.kernel.hooks import Module
from recif.modules import extensions
from recif.modules.breaker import CircuitBreaker
from recif.modules.changed_tests import ChangedTests
from recif.modules.contest import Contest
from recif.modules.context import ContextAssembly, WorkingMemory
from recif.modules.dependencies import Dependencies
from recif.modules.detected_checks import AlreadyRed, NewProject
from recif.modules.evidence import Evidence
from recif.modules.lifecycle import Lifecycle
from recif.modules.messages import Messages
from recif.modules.oversight import Checkpoints, Supervision
from recif.modules.panel import Panel
from recif.modules.reviewer import Reviewer
from recif.modules.roles import Roles, Routing
from recif.modules.storming import Debate, Storming
from recif.modules.topologies import ForkJoin, NoSelfAssessment, SharedAgentBudget, Topologies


@dataclass(frozen=True)
class _BuiltIn:
    name: str
    category: str
    kind: type[Module]
    when: Callable[[Config], object] = lambda _: True


# Hooks are called in this order. A project's modules come between the two lists: after the plan has its
# shape, before a team is run or a model judges, and before a person is asked.
_FIRST = (
    _BuiltIn("lifecycle", "run", Lifecycle),
    _BuiltIn("roles", "team", Roles),
    _BuiltIn(
        "context-assembly", "context_budget", ContextAssembly, lambda config: config.modules.context_budget
    ),
    _BuiltIn(
        "working-memory",
        "working_memory",
        WorkingMemory,
        lambda config: config.modules.working_memory != "none",
    ),
    _BuiltIn("escalation", "conflicts", Messages, lambda config: "escalation" in config.modules.conflicts),
    _BuiltIn("dependencies", "project", Dependencies),
    _BuiltIn("already-red", "project", AlreadyRed),
    _BuiltIn("storming", "team", Storming),
    _BuiltIn("debate", "topology", Debate),
    _BuiltIn("new-project", "project", NewProject),
    _BuiltIn(
        "no-self-assessment",
        "recursion",
        NoSelfAssessment,
        lambda config: "self-assessment" not in config.modules.recursion,
    ),
    _BuiltIn(
        "shared-agent-budget",
        "recursion",
        SharedAgentBudget,
        lambda config: "agent-budget" not in config.modules.recursion,
    ),
    _BuiltIn(
        "fork-join", "synchronisation", ForkJoin, lambda config: config.modules.synchronisation == "fork-join"
    ),
    _BuiltIn("routing", "team", Routing),
)
_LAST = (
    _BuiltIn("topologies", "topology", Topologies),
    _BuiltIn("contest", "topology", Contest),
    _BuiltIn("evidence", "quality", Evidence, lambda config: config.rubric),
    _BuiltIn("changed-tests", "quality", ChangedTests),
    _BuiltIn("reviewer", "quality", Reviewer, lambda config: config.quality == "review"),
    _BuiltIn("panel", "quality", Panel, lambda config: config.quality == "debate"),
    _BuiltIn("checkpoints", "oversight", Checkpoints, lambda config: config.oversight != "autonomous"),
    _BuiltIn("supervision", "oversight", Supervision, lambda config: config.oversight == "supervised"),
    _BuiltIn("circuit-breaker", "failure", CircuitBreaker),
)


def modules_for(charter: Charter, given: Sequence[Module] = ()) -> list[Module]:
    first, last = ([each.kind() for each in group if each.when(charter.config)] for group in (_FIRST, _LAST))
    own = [module for extension in charter.extensions for module in extensions.load(extension)]
    return [*first, *facade.modules_for(charter), *own, *given, *last]


def _clashes(config: Config, plan: Plan | None) -> Iterator[tuple[str, str]]:
    chosen = config.modules
    if "graveyard" in chosen.conflicts and "escalation" not in chosen.conflicts:
        yield (
            "'graveyard' needs 'escalation': a parent retires an agent in answer to it.",
            "Choose both, or neither.",
        )
    if not {"agent-budget", "max-depth"} & set(chosen.recursion):
        yield "'recursion' has neither 'agent-budget' nor 'max-depth'.", "Choose at least one."
    if chosen.orchestration == "solo" and (
        config.topology not in ("auto", "debate") or (plan and plan.tasks)
    ):
        yield (
            "orchestration 'solo' leaves no team for a topology or a plan.",
            "Choose 'direct-spawn', or leave those out.",
        )


def project_extensions(root: Path, config: Config, plan: Plan | None) -> list[Extension]:
    """The project's modules that are on, once the whole combination is known to be sound."""
    for problem, fix in _clashes(config, plan):
        raise InputError(f"[modules]: {problem}", fix)
    every = extensions.find(root)
    found = {Path(extension.file).stem for extension in every}
    for name in set(config.modules.off) - found:
        raise InputError(
            f"[modules]: 'off' names '{name}', which is not in {extensions.FOLDER}.", suggestion(name, found)
        )
    chosen = [each for each in every if Path(each.file).stem not in config.modules.off]
    on = {
        *(Path(each.file).stem for each in chosen),
        *(each.name for each in (*_FIRST, *_LAST) if each.when(config)),
    }
    for extension in chosen:
        for module in extensions.load(extension):
            for name in set(getattr(module, "requires", ())) - on:
                raise InputError(
                    f"{extension.file}: it requires the module '{name}', which is not on.",
                    "See: recif modules",
                )
            for name in set(getattr(module, "conflicts", ())) & on:
                raise InputError(
                    f"{extension.file}: it conflicts with the module '{name}'.", "Turn one of them off."
                )
    return chosen


@dataclass(frozen=True)
class ListedModule:
    name: str
    category: str
    on: bool
    description: str


def list_modules(config_file: StrPath | None = None) -> list[ListedModule]:
    start = working_folder(None)
    config = load_config(root := project_root(start), start, {"config": config_file})
    listed = [
        ListedModule(
            each.name, each.category, bool(each.when(config)), headline(each.kind.__doc__ or "", 120)
        )
        for each in (*_FIRST, *_LAST)
    ]
    for extension in extensions.find(root):
        on = (name := Path(extension.file).stem) not in config.modules.off
        about = extensions.load(extension)[0].__doc__ if on else ""
        listed.append(ListedModule(name, extension.file, on, headline(about or "", 120)))
    return listed
