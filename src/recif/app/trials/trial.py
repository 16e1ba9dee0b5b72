"""Runs the same tasks under several configurations: from one commit, with equal budgets, and resumably.

    arms = [Arm("solo", {"max_agents": 1}), Arm("squad", {"team": "dev-squad"})]
    attempts = await Trial(project, tasks, arms, {"budget_usd": 2}).run()

The same arguments name the same trial, so running it again goes on from where it stopped, or gives its
results at once. `discard` lets it start afresh.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import cast

from recif.app.options import LimitOptions, Options
from recif.app.project import Project, state_with_secrets
from recif.app.run import runs
from recif.app.run.driver import RunObserver
from recif.app.settings import resolve
from recif.app.trials.scoring import Scorer
from recif.app.trials.scratch import ScratchProject, held
from recif.app.trials.tasks import TrialTask
from recif.core.errors import InputError, RecifError
from recif.core.events import Event, RunStarted
from recif.core.formats.text import digest, headline
from recif.core.system.files import read_json, remove_tree, write_atomic
from recif.core.system.places import state_home
from recif.kernel.folder import RunFolder
from recif.modules import extensions
from recif.modules.memory.skills import CANDIDATE_USED
from recif.modules.registry import Registry
from recif.reports.comparison import Attempt
from recif.reports.result import Result
from recif.reports.state import RunState


@dataclass(frozen=True)
class Arm:
    """One configuration, as the options of a run."""

    name: str
    options: Options


class Trial:
    def __init__(
        self,
        project: Project,
        tasks: Sequence[TrialTask],
        arms: Sequence[Arm],
        budget: LimitOptions,
        repeat: int = 1,
        label: str = "",
    ) -> None:
        """`budget` is that of each attempt. `label` tells apart trials that differ in nothing else."""
        self.tasks = [task.model_copy(update={"base": _commit(project, task)}) for task in tasks]
        self.arms, self.budget, self.repeat, self._project = arms, budget, repeat, project
        root = project.root
        meant = [resolve(root, Path(arm.options.get("project_dir") or root), arm.options) for arm in arms]
        self.id = digest(
            root, self.tasks, arms, meant, extensions.find(root), sorted(budget.items()), repeat, label
        )
        self._folder = state_home() / "trials" / self.id
        self._scratch = ScratchProject(project, self._folder / "project")

    @property
    def size(self) -> int:
        return len(self.tasks) * len(self.arms) * self.repeat

    @property
    def made(self) -> int:
        """How many attempts have their result already."""
        return len(list(self._folder.glob("*.json")))

    def refuse_if_visible(self, file: Path) -> None:
        """Raises if agents could read the hidden checks. `file` is where the tasks were read from."""
        root, git = self._project.root, self._project.repository.git
        if not (file := file.resolve()).is_relative_to(root):
            return
        path, bases = file.relative_to(root), {task.base for task in self.tasks if task.hidden}
        if bases and git("rev-list", "-1", "--full-history", *bases, "--", f":(literal){path}"):
            fix = "Give each task a `base` from before it was added, or write new tasks outside git."
            raise InputError(f"{path} is in git's history, so the agents could read the hidden checks.", fix)

    async def run(self, on_attempt: Callable[[Attempt], None] = lambda _: None) -> list[Attempt]:
        """Runs every attempt. The arms take turns, so that a provider's bad hour falls on all alike."""
        with self._held(), self._scratch.imported():
            if not any(self._folder.glob("*.run")):
                self._scratch.prepare(self.tasks[0].base)
                for arm in self.arms:  # A mistake in the last arm must not cost the attempts of the first.
                    runs.preview(self.tasks[0].goal, self._options(arm, self.tasks[0]))
            attempts = []
            for repeat, task, arm in product(range(1, self.repeat + 1), self.tasks, self.arms):
                attempts.append(await self._attempt(arm, task, repeat))
                on_attempt(attempts[-1])
            self._scratch.remove()
            return attempts

    def discard(self) -> None:
        with self._held():
            self._scratch.remove()
            remove_tree(self._folder)

    def _held(self) -> AbstractContextManager[None]:
        return held(self._folder, "This trial is already running.")

    def _options(self, arm: Arm, task: TrialTask) -> Options:
        given = cast(Options, {**arm.options, **self.budget, "checks": task.checks, "base": task.base})
        return self._scratch.options(given)

    async def _attempt(self, arm: Arm, task: TrialTask, repeat: int) -> Attempt:
        record = self._folder / f"{digest(arm.name, task.name, repeat)}.json"
        if saved := read_json(record):
            return Attempt.model_validate(saved)
        result = await self._result(arm, task, record.with_suffix(".run"))
        state = state_with_secrets(folder := RunFolder(self._scratch.root, result.run))
        # Nobody will raise its budget or answer its question, so these end it too.
        stuck = result.status == "exhausted" or (result.status == "waiting" and not result.reset_at)
        if not (stuck or (state.ended and state.ended.final)):
            problem = f"The trial stopped at '{task.name}' under '{arm.name}'. {result.reason or ''}"
            raise RecifError(problem, "Run it again to go on from there.")
        failed_check = await self._score(folder, state, task) if task.hidden else ""
        passed = not failed_check if task.hidden else result.status == "delivered"
        attempt = Attempt(
            arm=arm.name,
            task=task.name,
            repeat=repeat,
            passed=passed,
            problem="" if passed else headline(result.reason or failed_check, 200),
            cost_usd=result.cost_usd if result.cost_complete else None,
            used_candidate=any(note.kind == CANDIDATE_USED for note in state.notes),
            **result.model_dump(include={"status", "tokens", "seconds"}),
        )
        write_atomic(record, attempt.model_dump_json(), durable=True)
        return attempt

    async def _score(self, folder: RunFolder, state: RunState, task: TrialTask) -> str:
        async with Scorer(folder, state.charter) as scorer:
            self._scratch.reveal_history()
            return await scorer.first_failure(task, state.head)

    async def _result(self, arm: Arm, task: TrialTask, pointer: Path) -> Result:
        def remember(event: Event) -> None:
            if isinstance(event, RunStarted):
                write_atomic(pointer, event.charter.run, durable=True)

        observer, registry = RunObserver(remember), Registry(arm.options.get("modules", ()))
        if pointer.exists() and RunFolder(self._scratch.root, begun := pointer.read_text()).journal.exists():
            return await runs.resume(begun, {}, observer, registry, self._scratch.root)
        self._scratch.prepare(task.base)
        return await runs.start(task.goal, self._options(arm, task), observer, registry)


def _commit(project: Project, task: TrialTask) -> str:
    if not (commit := project.repository.resolve(task.base or "HEAD")):
        problem = f"The task '{task.name}' starts from '{task.base or 'HEAD'}', which is no commit here."
        raise InputError(problem, "Commit your work, or correct its `base`.")
    return commit
