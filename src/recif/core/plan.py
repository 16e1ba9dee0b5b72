"""A plan, and the rules that code holds it to."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, filterfalse, product
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from recif.core.config.roles import Belbin
from recif.core.errors import suggestion
from recif.core.formats.globs import is_valid, overlap
from recif.core.formats.manifests import declares_dependencies
from recif.core.formats.text import composed
from recif.core.model import AnyCase, Document, Text, Texts

# A name becomes part of a ref and of a folder name. These letters, accents and all, take two bytes at most.
_LETTER = "A-Za-zÀ-ÖØ-öø-ž0-9"
SAFE_NAME = re.compile(f"[{_LETTER}][{_LETTER}_-]{{0,47}}")
_LONGEST_PATTERN = 200


Topology = Annotated[Literal["auto", "pipeline", "parallel", "orchestrator", "debate"], AnyCase]
Complexity = Annotated[Literal["auto", "simple", "medium", "complex"], AnyCase]
Interdependence = Annotated[Literal["", "pooled", "sequential", "reciprocal", "contested"], AnyCase]
# Thompson's kinds of interdependence, and a fourth for a decision on which views differ.
_FITTING: dict[str, Topology] = {
    "pooled": "parallel",
    "sequential": "pipeline",
    "reciprocal": "orchestrator",
    "contested": "debate",
}


class Task(Document):
    name: Annotated[Text, AfterValidator(composed)] = Field(
        description="Letters, digits, - and _. Unique among its siblings."
    )
    goal: Text = Field(description="All that the agent must know to do this task alone.")
    checks: Texts = Field([], description="Shell commands that pass once the task is done.")
    owns: Texts = Field([], description="Globs of the paths it may change. Anything, if empty.")
    needs: Annotated[Texts, AfterValidator(lambda names: [*map(composed, names)])] = Field(
        [], description="Names of the siblings whose work it starts from."
    )
    role: str = ""
    split: bool = Field(False, description="Whether it may plan a team of its own.")
    topology: Topology = Field("auto", description="The shape of its own team, if it has one.")
    copies: int = Field(1, ge=1, description="How many agents try this same task. The best is kept.")
    memory: Texts = Field([], description="Ids of the memory entries that it should be told.")
    tasks: list[Task] = []

    @property
    def plan(self) -> Plan | None:
        """The plan of its own team, if it comes with one."""
        return Plan(tasks=self.tasks, copies=self.copies) if self.tasks or self.copies > 1 else None


class Specialist(Document):
    """A role that a plan invents."""

    name: Text
    instructions: Text
    belbin: Belbin = "specialist"


class Plan(Document):
    """How an agent organises its work. With no tasks, it works alone."""

    reason: str = Field("", description="Why this shape, in a sentence.")
    sector: str = Field("", description="The field of work, in a word.")
    complexity: Complexity = "auto"
    interdependence: Interdependence = ""
    topology: Topology = "auto"
    copies: int = Field(1, ge=1, description="With no tasks: how many agents try the whole goal.")
    specialists: list[Specialist] = []
    decisions: Texts = Field([], description="Interfaces and choices that every task must follow.")
    checks: Texts = Field([], description="Shell commands that pass once the whole goal is met.")
    memory: Texts = Field([], description="Ids of the memory entries that all its work should be told.")
    tasks: list[Task]

    @property
    def agents(self) -> int:
        """How many agents it needs."""
        return size(self.tasks) or (self.copies if self.copies > 1 else 0)

    def shape(self, imposed: Topology = "auto") -> Topology:
        """The plan's topology. It is still `auto` if nothing says: tasks then run as their needs allow."""
        chosen = imposed if imposed != "auto" else self.topology
        return chosen if chosen != "auto" else _FITTING.get(self.interdependence, "auto")


class PlanFile(Plan):
    version: int = 1
    goal: str = ""
    tasks: list[Task] = []


def walk(tasks: Sequence[Task]) -> Iterator[Task]:
    for task in tasks:
        yield task
        yield from walk(task.tasks)


def size(tasks: Sequence[Task]) -> int:
    return sum(1 + (task.copies if task.copies > 1 else 0) for task in walk(tasks))


def depth(tasks: Sequence[Task]) -> int:
    return max((1 + max(depth(task.tasks), task.copies > 1) for task in tasks), default=0)


def chained(tasks: Sequence[Task]) -> list[Task]:
    """Turns tasks into stages, each after the one before, in their order as far as the needs allow."""
    waiting, stages = list(tasks), list[Task]()
    while waiting:
        done = {stage.name for stage in stages}
        task = next((task for task in waiting if set(task.needs) <= done), waiting[0])
        waiting.remove(task)
        needs = dict.fromkeys([*task.needs, *(stage.name for stage in stages[-1:])])
        stages.append(task.model_copy(update={"needs": list(needs)}))
    return stages


def _name_problems(tasks: Sequence[Task]) -> Iterator[str]:
    seen = set()
    for task in tasks:
        if not SAFE_NAME.fullmatch(task.name):
            yield f"The name {task.name!r:.60} is not safe. Use up to 48 letters, digits, - and _."
        if task.name.lower() in seen:
            yield f"Two tasks are named '{task.name}'. Give each its own name."
        if task.copies > 1 and task.tasks:
            yield f"Task '{task.name}' has both copies and tasks of its own. Give one or the other."
        seen.add(task.name.lower())
    names = {task.name for task in tasks}
    for task in tasks:
        for need in sorted(set(task.needs) - names):
            yield f"Task '{task.name}' needs '{need}', which is no sibling of it. {suggestion(need, names)}"
        for pattern in task.owns:
            if ".." in pattern.split("/") or len(pattern) > _LONGEST_PATTERN or not is_valid(pattern):
                yield f"Task '{task.name}' owns {pattern!r:.60}. Give a short path inside the repository."


def _order_problems(tasks: Sequence[Task]) -> Iterator[str]:
    needs = {task.name: task.needs for task in tasks}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        yield f"These tasks need each other in a cycle: {' -> '.join(error.args[1])}. Remove one need."
        return
    earlier: dict[str, set[str]] = {}
    for name in order:
        earlier[name] = set(needs[name]).union(*(earlier[need] for need in needs[name]))
    for one, other in combinations([task for task in tasks if task.owns], 2):
        if one.name in earlier[other.name] or other.name in earlier[one.name]:
            continue
        pairs = product(
            filterfalse(declares_dependencies, one.owns), filterfalse(declares_dependencies, other.owns)
        )
        if shared := next((pair for pair in pairs if overlap(*pair)), None):
            yield (
                f"Tasks '{one.name}' and '{other.name}' may run together, but what they own overlaps "
                f"('{shared[0]}' and '{shared[1]}'). Separate their paths, or make one need the other."
            )


def _shape_problems(tasks: Sequence[Task], topology: Topology) -> Iterator[str]:
    yield from list(_name_problems(tasks)) or _order_problems(
        chained(tasks) if topology == "pipeline" else tasks
    )
    for task in tasks:
        yield from (f"In '{task.name}': {problem}" for problem in _shape_problems(task.tasks, task.topology))


def problems(plan: Plan, topology: Topology = "auto", *, agents: int, levels: int) -> list[str]:
    """Why a plan cannot run with room for so many more agents and levels. Empty if it can."""
    tasks, copies = plan.tasks, plan.copies if plan.copies > 1 else 0
    if tasks and copies:
        return ["The plan has both copies and tasks. Give one or the other, or give `copies` to a task."]
    if (needed := plan.agents) > agents:
        return [f"The plan has {needed} tasks, and the agent limit (--max-agents) leaves room for {agents}."]
    if (needed := max(depth(tasks), bool(copies))) > levels:
        return [f"The plan is {needed:d} deep, and the depth limit (--max-depth) leaves room for {levels}."]
    return list(_shape_problems(tasks, plan.shape(topology)))
