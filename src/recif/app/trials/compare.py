"""Sets up a comparison: the tasks, the configurations by their short names, and one budget for all."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, cast

from recif.app.options import LimitOptions, Options
from recif.app.project import Project, project_root, working_folder
from recif.app.settings import layered, resolve
from recif.app.trials.history import tasks_from_history
from recif.app.trials.tasks import load_tasks
from recif.app.trials.trial import Arm, Trial
from recif.core.config.schema import Config
from recif.core.errors import InputError, suggestion
from recif.core.formats import documents
from recif.core.model import tidy_key
from recif.core.system.places import CONFIG, state_home
from recif.runtimes import registry
from recif.teams import catalogue
from recif.workspace.repository import Repository

SAMPLE = "sample"
SAMPLE_TASKS = Path(__file__).parents[2] / "samples" / "tasks.toml"
BUDGET = ("budget_usd", "max_tokens", "max_time")

Settings = dict[str, Any]
_WORDS: dict[str, Settings] = {
    "default": {},
    "solo": {"team": "", "topology": "auto", "complexity": "simple", "modules": {"orchestration": "solo"}},
    "memory": {"memory": {"recall": True}},
    "no-memory": {"memory": {"recall": False}},
    **{name: {"context": name} for name in ("lean", "native")},
    **{name: {"topology": name} for name in ("pipeline", "parallel", "orchestrator", "debate")},
}


@dataclass(frozen=True)
class ComparisonPlan:
    trial: Trial
    most: dict[str, float]
    """The limits of all its attempts together."""


@dataclass(frozen=True)
class FromHistory:
    """Asks for tasks made from the repository's own commits."""

    count: int
    fresh: bool = False
    say: Callable[[str], None] = lambda _: None


def _settings_of(word: str, known: Mapping[str, Settings], start: Path) -> Settings:
    key, equals, value = word.partition("=")
    if equals:
        nested: Any = value.strip()
        for part in reversed(key.split(".")):
            nested = {part.strip(): nested}
        documents.validate(Config, nested, f"--against {word}")
        return dict(nested)
    if word.lower() in known:
        return known[word.lower()]
    if (path := start / Path(word).expanduser()).is_dir() and word:
        return {"team": str(path)}
    if path.is_file():
        return documents.load_with_data(Config, path)[1]
    raise InputError(f"--against: '{word}' is no team, runtime, topology or file.", suggestion(word, known))


def _settings(name: str, known: Mapping[str, Settings], start: Path) -> Settings:
    """Such as `dev-squad+codex+no-memory`. A later word beats an earlier one."""
    layers = (_settings_of(word.strip(), known, start) for word in name.split("+"))
    tidy = ({tidy_key(key): value for key, value in layer.items()} for layer in layers)
    settings: Settings = reduce(layered, tidy, {})
    for limit in settings.keys() & BUDGET:
        fix = f"Give --{limit.replace('_', '-')}, which holds for all of them."
        raise InputError(f"--against: '{name}' sets {limit}, and budgets must be equal.", fix)
    return settings


def _names(against: Sequence[str]) -> list[str]:
    names = [name.strip() for each in against for name in each.split(",") if name.strip()]
    if len({name.lower() for name in names}) < max(2, len(names)):
        fix = "Name two or more, each once, such as: --against solo,dev-squad"
        raise InputError("A comparison needs different configurations.", fix)
    return names


def _sample_project() -> Project:
    """The sample tasks start from next to nothing, in a repository of their own."""
    repository = Repository.create(state_home() / "samples")
    if not repository.resolve("HEAD"):
        readme = {"README.md": "Small Python programs that use only the standard library.\n"}
        repository.set_ref("HEAD", repository.with_texts(repository.empty_commit(), readme, "Add a README"))
    return Project(repository.root, repository)


def set_up(tasks: str | FromHistory, against: Sequence[str], repeat: int, options: Options) -> ComparisonPlan:
    """Plans a comparison and starts no agent. `options` hold for every configuration."""
    if repeat < 1:
        raise InputError(f"--repeat cannot be {repeat}.", "It should be 1 or more.")
    if isinstance(tasks, FromHistory) and tasks.count < 1:
        raise InputError(f"--history cannot be {tasks.count}.", "It should be 1 or more.")
    start, names = working_folder(options.get("project_dir")), _names(against)
    root = project_root(start)
    config, _ = resolve(root, start, options)
    known = {name.lower(): {"runtime": name} for name in (*registry.kinds(), *config.runtimes)}
    known |= {each.name.lower(): {"team": str(each.folder)} for each in reversed(catalogue.entries(root))}
    budget = {limit: getattr(config, limit) for limit in BUDGET}
    own_config = root / CONFIG
    shared: Options = {**options, "project_dir": start}
    shared["config"] = options.get("config") or (own_config if own_config.exists() else None)
    arms = []
    for name in names:
        settings = _settings(name, known | _WORDS, start) | budget
        own, team = resolve(root, start, shared | {"settings": settings})
        # Spelt out, since the sample's repository has none of this project's teams or programs.
        commands = {name: {"command": each.command} for name, each in own.runtimes.items() if each.command}
        settings = layered(settings, {"team": str(team.folder) if team else "", "runtimes": commands})
        arms.append(Arm(name, shared | {"settings": settings}))
    limits = cast(LimitOptions, budget)
    if isinstance(tasks, FromHistory):
        project = Project.find(start)
        made = asyncio.run(tasks_from_history(project, tasks.count, arms[0].options, tasks.say, tasks.fresh))
        trial = Trial(project, made, arms, limits, repeat)
    else:
        file = (start / Path(tasks).expanduser()).resolve()
        sample = tasks.lower() == SAMPLE and not file.is_file()
        loaded = load_tasks(SAMPLE_TASKS if sample else file)
        trial = Trial(_sample_project() if sample else Project.find(start), loaded, arms, limits, repeat)
        trial.refuse_if_visible(file)
    return ComparisonPlan(trial, {limit: amount * trial.size for limit, amount in budget.items()})
