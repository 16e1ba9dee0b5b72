"""Runs the same tasks under several configurations: from one commit, with equal budgets, and resumably.

    arms = [Arm("solo", {"max_agents": 1}), Arm("squad", {"team": "dev-squad"})]
    attempts = await Trial(project, tasks, arms, {"budget_usd": 2}).run()

The same arguments name the same trial, so running it again goes on from where it stopped, or gives its
results at once. `discard` lets it start afresh.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, cast

from pydantic import Field, model_validator

from recif.app import runs
from recif.app.driver import Attendance
from recif.app.options import LimitOptions, Options
from recif.app.project import Project, refuse_agents, state_of
from recif.app.trials_bench import Bench
from recif.core import documents
from recif.core.brief import Check
from recif.core.errors import BusyError, InputError, RecifError
from recif.core.events import Event, RunStarted
from recif.core.files import read_json, write_atomic
from recif.core.locks import try_lock
from recif.core.model import Document, Record, Text, Texts
from recif.core.places import state_home
from recif.kernel.checks import job_for
from recif.kernel.folder import RunFolder
from recif.kernel.local import LocalExecutor
from recif.memory.records import digest
from recif.reports.result import Result


class TrialTask(Document):
    name: Text
    goal: Text
    checks: Texts = Field([], description="Commands that the agents are given.")
    hidden: Texts = Field([], description="Commands that score the result, and that no agent sees.")
    files: dict[str, str] = Field({}, description="Texts by path, put over the result before it is scored.")
    base: str = Field("", description="The commit to start from. By default, the checkout's.")

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        if not self.checks and not self.hidden:
            raise ValueError("A task needs `checks` or `hidden` commands to be scored by")
        if any(Path(path).is_absolute() or {"..", ".git"} & set(Path(path).parts) for path in self.files):
            raise ValueError("The paths in `files` should be inside the repository")
        return self


class TaskSet(Document):
    version: int = 1
    tasks: list[TrialTask] = Field(min_length=1)

    @model_validator(mode="after")
    def _named_apart(self) -> Self:
        if len({task.name for task in self.tasks}) < len(self.tasks):
            raise ValueError("Two tasks have one name. Give each its own")
        return self


def load_tasks(path: Path) -> list[TrialTask]:
    return documents.load(TaskSet, path).tasks


@dataclass(frozen=True)
class Arm:
    """One configuration, as the options of a run."""

    name: str
    options: Options


class Attempt(Record):
    v: int = 1
    arm: str
    task: str
    repeat: int
    passed: bool
    """By the hidden checks. A task that has none passes if it was delivered, which takes its checks."""
    status: str
    cost_usd: float | None
    tokens: int
    seconds: float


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
        self.arms, self.budget, self.repeat = arms, budget, repeat
        self.id = digest(project.root, self.tasks, arms, sorted(budget.items()), repeat, label)
        self._bench = Bench(project, state_home() / "trials" / self.id)

    @property
    def size(self) -> int:
        return len(self.tasks) * len(self.arms) * self.repeat

    async def run(self, on_attempt: Callable[[Attempt], None] = lambda _: None) -> list[Attempt]:
        """The arms take turns, so that a provider's bad hour falls on all alike."""
        refuse_agents()
        self._bench.folder.mkdir(parents=True, exist_ok=True)
        if (lock := try_lock(self._bench.folder / "lock")) is None:
            raise BusyError("This trial is already running.", "Wait for it.")
        try:
            stand_in, attempts = self._bench.prepare(self.tasks[0].base), []
            for arm in self.arms:  # A mistake in the last arm must not cost the attempts of the first.
                runs.preview(self.tasks[0].goal, self._options(arm, self.tasks[0]))
            for repeat in range(1, self.repeat + 1):
                for task in self.tasks:
                    for arm in self.arms:
                        attempts.append(await self._attempt(stand_in, arm, task, repeat))
                        on_attempt(attempts[-1])
            return attempts
        finally:
            os.close(lock)

    def discard(self) -> None:
        self._bench.remove()

    def _options(self, arm: Arm, task: TrialTask) -> Options:
        given = cast(Options, {**arm.options, **self.budget, "checks": task.checks, "base": task.base})
        return self._bench.options(given)

    async def _attempt(self, stand_in: Project, arm: Arm, task: TrialTask, repeat: int) -> Attempt:
        record = self._bench.folder / f"{digest(arm.name, task.name, repeat)}.json"
        if saved := read_json(record):
            return Attempt.model_validate(saved)
        result = await self._result(stand_in, arm, task, record.with_suffix(".run"))
        ended = state_of(folder := stand_in.run(result.run)).ended
        if not ended or not (ended.final or ended.status == "exhausted"):
            problem = f"The trial stopped at '{task.name}' under '{arm.name}'. {result.reason or ''}"
            raise RecifError(problem, "Run it again to go on from there.")
        attempt = Attempt(
            arm=arm.name,
            task=task.name,
            repeat=repeat,
            passed=await _score(stand_in, folder, task) if task.hidden else result.status == "delivered",
            **result.model_dump(include={"status", "cost_usd", "tokens", "seconds"}),
        )
        self._bench.forget_refs()
        write_atomic(record, attempt.model_dump_json(), durable=True)
        return attempt

    async def _result(self, stand_in: Project, arm: Arm, task: TrialTask, pointer: Path) -> Result:
        def remember(event: Event) -> None:
            if isinstance(event, RunStarted):
                write_atomic(pointer, event.charter.run, durable=True)

        attendance = Attendance(remember, modules=arm.options.get("modules", ()))
        if pointer.exists() and RunFolder(stand_in.root, begun := pointer.read_text()).journal.exists():
            return await runs.resume(begun, {}, attendance, stand_in.root)
        return await runs.start(task.goal, self._options(arm, task), attendance)


def _commit(project: Project, task: TrialTask) -> str:
    if not (commit := project.repository.resolve(task.base or "HEAD")):
        problem = f"The task '{task.name}' starts from '{task.base or 'HEAD'}', which is no commit here."
        raise InputError(problem, "Commit your work, or correct its `base`.")
    return commit


async def _score(stand_in: Project, folder: RunFolder, task: TrialTask) -> bool:
    state, repository = state_of(folder), stand_in.repository
    commit = repository.with_texts(state.head, task.files, "Hidden files") if task.files else state.head
    executor = LocalExecutor(repository, folder, state.charter)
    try:
        for command in task.hidden:
            done, _ = await executor.command(job_for(Check(command=command), commit, state.charter.config))
            if done.exit_code != 0:
                return False
        return True
    finally:
        executor.stop()
        await executor.close()
