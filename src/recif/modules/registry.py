"""The table of built-in modules, and the choice of those that a run gets."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from recif.core.brief import Charter, Extension
from recif.core.config.schema import Config
from recif.core.errors import InputError, suggestion
from recif.core.plan import Plan
from recif.kernel.hooks import Module
from recif.modules import extensions
from recif.modules.breaker import CircuitBreaker
from recif.modules.contest import Contest
from recif.modules.context import ContextAssembly, WorkingMemory
from recif.modules.dependencies import Dependencies
from recif.modules.detected_checks import AlreadyRed, NewProject
from recif.modules.evidence import Evidence
from recif.modules.left_out import LeftOutFiles
from recif.modules.lifecycle import Lifecycle
from recif.modules.memory.capture import Capture
from recif.modules.memory.recall import Recall
from recif.modules.memory.skills import LearnedSkills
from recif.modules.memory.upkeep import Loop, Refresh, SkillTrial, Upkeep
from recif.modules.messages import Messages
from recif.modules.oversight import Checkpoints, Supervision
from recif.modules.panel import Panel
from recif.modules.proof.briefing import CheckBriefing
from recif.modules.proof.changed_tests import ChangedTests
from recif.modules.proof.replay import Proof
from recif.modules.reviewer import Reviewer
from recif.modules.roles import Roles, Routing
from recif.modules.storming import Debate, Storming
from recif.modules.topologies import ForkJoin, NoSelfAssessment, SharedAgentBudget, Topologies


@dataclass(frozen=True)
class BuiltIn:
    name: str
    category: str
    kind: type[Module]
    when: Callable[[Config], object] = lambda _: True


# Hooks are called in this order. A project's modules come between the two lists: after the plan has its
# shape, before a team is run or a model judges, and before a person is asked.
_FIRST = (
    BuiltIn("lifecycle", "run", Lifecycle),
    BuiltIn("roles", "team", Roles),
    BuiltIn("context-assembly", "context_budget", ContextAssembly, lambda c: c.modules.context_budget),
    BuiltIn("working-memory", "working_memory", WorkingMemory, lambda c: c.modules.working_memory != "none"),
    BuiltIn("escalation", "conflicts", Messages, lambda c: "escalation" in c.modules.conflicts),
    BuiltIn("dependencies", "project", Dependencies),
    BuiltIn("check-briefing", "project", CheckBriefing),
    BuiltIn("left-out-files", "project", LeftOutFiles),
    BuiltIn("already-red", "project", AlreadyRed),
    BuiltIn("storming", "team", Storming),
    BuiltIn("debate", "topology", Debate),
    BuiltIn("new-project", "project", NewProject),
    BuiltIn(
        "no-self-assessment",
        "recursion",
        NoSelfAssessment,
        lambda c: "self-assessment" not in c.modules.recursion,
    ),
    BuiltIn(
        "shared-agent-budget",
        "recursion",
        SharedAgentBudget,
        lambda c: "agent-budget" not in c.modules.recursion,
    ),
    BuiltIn("fork-join", "synchronisation", ForkJoin, lambda c: c.modules.synchronisation == "fork-join"),
    BuiltIn("routing", "team", Routing),
    BuiltIn("learned-skills", "memory", LearnedSkills),
    BuiltIn("memory-recall", "memory", Recall, lambda c: c.memory.recall),
    BuiltIn("memory-capture", "memory", Capture, lambda c: c.memory.save),
    BuiltIn("memory-refresh", "memory", Refresh, lambda c: c.memory.refresh),
    BuiltIn("skill-trial", "memory", SkillTrial, lambda c: c.memory.trials),
)
_LAST = (
    BuiltIn("topologies", "topology", Topologies),
    BuiltIn("contest", "topology", Contest),
    BuiltIn("evidence", "quality", Evidence),
    BuiltIn("changed-tests", "quality", ChangedTests),
    BuiltIn("proof", "quality", Proof),
    BuiltIn("reviewer", "quality", Reviewer, lambda c: c.quality == "review"),
    BuiltIn("panel", "quality", Panel, lambda c: c.quality == "debate"),
    BuiltIn("checkpoints", "oversight", Checkpoints, lambda c: c.oversight != "autonomous"),
    BuiltIn("supervision", "oversight", Supervision, lambda c: c.oversight == "supervised"),
    BuiltIn("circuit-breaker", "failure", CircuitBreaker),
)
BUILT_IN = (*_FIRST, *_LAST)


@dataclass(frozen=True)
class Registry:
    """Makes a run's modules: the built-in ones, the project's, and those that a Python caller gives."""

    given: Sequence[Module] = ()
    loops: Mapping[str, Loop] = field(default_factory=dict)
    """By the name of their `Upkeep`. A run that a loop starts has none."""

    def __post_init__(self) -> None:
        for module in self.given:
            extensions.refuse_misspelt_hooks(type(module), type(module).__name__)

    @property
    def given_names(self) -> list[str]:
        return [type(module).__name__ for module in self.given]

    def modules(self, charter: Charter) -> list[Module]:
        own = [module for extension in charter.extensions for module in extensions.load(extension)]
        return [*self._make(_FIRST, charter.config), *own, *self.given, *self._make(_LAST, charter.config)]

    def _make(self, table: Sequence[BuiltIn], config: Config) -> Iterator[Module]:
        for kind in (each.kind for each in table if each.when(config)):
            if not issubclass(kind, Upkeep):
                yield kind()
            elif kind.name in self.loops:
                yield kind(self.loops[kind.name])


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
    """Finds the project's modules that are on, and refuses a combination that cannot work."""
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
        *(each.name for each in BUILT_IN if each.when(config)),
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
