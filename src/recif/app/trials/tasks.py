"""The tasks of a trial: those that a file lists, and those made from commits."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from recif.core.brief import Check
from recif.core.formats import documents
from recif.core.model import Document, Record, Text, Texts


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
        return self

    @field_validator("files")
    @classmethod
    def _as_git_spells_them(cls, files: dict[str, str]) -> dict[str, str]:
        for path in map(Path, files):
            if path.is_absolute() or not path.parts or {"..", ".git"} & set(path.parts):
                raise ValueError(f"'{path}' should be a file inside the repository")
        return {Path(path).as_posix(): text for path, text in files.items()}


class Expectation(Record):
    check: Check
    tests: list[str] = []
    """Those that must pass, whatever the others do. With none, the check must exit 0."""


class CommitTask(TrialTask):
    """The task of redoing a commit. It is scored with that commit's test files put over the result."""

    commit: str
    test_files: list[str]
    expectations: list[Expectation]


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
