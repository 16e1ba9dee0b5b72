"""Puts a candidate skill or role on trial, and before the curator."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import cast

from pydantic import Field

from recif.app.ask_model import ask_model
from recif.app.memory.facade import Memory
from recif.app.options import LimitOptions, Options
from recif.app.project import Project, state_of
from recif.app.settings import layered
from recif.app.trials.tasks import TrialTask
from recif.app.trials.trial import Arm, Trial
from recif.core.errors import InputError, RecifError
from recif.core.formats.text import digest, headline
from recif.core.model import Document
from recif.core.prompts import render
from recif.core.secrets.leaks import without_leaks
from recif.kernel.folder import RunFolder
from recif.memory.records import now
from recif.memory.skills import Candidate, Score, Skills, TrialRecord
from recif.memory.writer import MemoryWriter
from recif.reports.comparison import Attempt
from recif.teams import catalogue
from recif.teams.folder import load

WITHOUT, WITH = "without", "with"


class SkillReview(Document):
    model_config = Document.model_config | {"extra": "ignore"}

    sound: bool = Field(description="Whether it is fit to be given to agents.")
    reason: str = Field("", description="In one or two sentences.")


def skills_of(memory: Memory | MemoryWriter | None = None) -> Skills:
    """Opens the candidate skills and roles. `promote`, `reject` and `rollback` are a person's."""
    memory = memory if isinstance(memory, MemoryWriter) else (memory or Memory()).library
    entries = reversed(catalogue.entries(memory.root))
    built_in = {entry.name: entry.folder for entry in entries if entry.scope == "template"}
    folders = {**built_in, **memory.teams}

    @cache
    def staff_of(team: str) -> dict[str, str]:
        with suppress(InputError, KeyError):
            return dict(load(folders[team]).manifest.staff.items())
        return {}

    return Skills(memory, built_in, staff_of)


def _replayable(project: Project, candidate: Candidate) -> Iterator[tuple[bool, TrialTask]]:
    """Whether its checks were green to begin with, and the task, newest first."""
    learned_on, source = "", RunFolder(project.root, candidate.run)
    with suppress(InputError, OSError):
        learned_on = state_of(source).charter.brief.goal
    for folder in reversed(RunFolder.all(project.root)):
        with suppress(InputError):
            state = state_of(folder)
            charter, concluded = state.charter, state.concluded
            # The task that it was learned on would flatter it.
            if charter.brief.goal == learned_on or not concluded or charter.context or charter.out:
                continue
            checks = [
                f"cd {shlex.quote(check.folder)} && {check.command}" if check.folder else check.command
                for check in concluded.checks
                if check.origin != "model"
            ]
            if checks and project.repository.resolve(charter.base):
                task = TrialTask(name=folder.run, goal=charter.brief.goal, checks=checks, base=charter.base)
                yield False not in concluded.passed_before, task


def past_tasks(skills: Skills, candidate: Candidate) -> list[TrialTask]:
    """Recent tasks that had checks. Those that began red come first, since only they can show a gain."""
    wanted, found = skills.memory.settings.trial_tasks, dict[str, tuple[bool, TrialTask]]()
    for green, task in _replayable(Project.find(skills.memory.root), candidate):
        found.setdefault(task.goal, (green, task))
        if len(found) >= 5 * wanted:
            break
    return [task for _, task in sorted(found.values(), key=lambda each: each[0])[:wanted]]


def _with_its_team(skills: Skills, candidate: Candidate, options: Options) -> Options:
    team = skills.memory.teams.get(candidate.team) or candidate.team
    return {**options, "team": str(team)} if team and not options.get("team") else options


def plan_trial(
    skills: Skills, candidate: Candidate, tasks: Sequence[TrialTask], options: Options, repeat: int = 1
) -> Trial:
    """Plans a trial, sharing the loop's budget equally among the attempts and the review."""
    if candidate.status != "candidate":
        raise InputError(
            f"The {candidate.kind} {candidate.name} is {candidate.status}.", "See: recif skill list"
        )
    if not tasks:
        raise InputError(
            "No other past run had checks, so there is nothing to replay.", "Give tasks with --tasks FILE."
        )
    settings, shares = skills.memory.settings, 2 * len(tasks) * repeat + 1
    budget: LimitOptions = {
        "budget_usd": settings.loop_budget_usd / shares,
        "max_tokens": max(1, settings.loop_max_tokens // shares),
        "max_time": settings.loop_max_time / shares,
    }
    options = _with_its_team(skills, candidate, options)
    arms = [
        Arm(
            name,
            {**options, "settings": layered(options.get("settings", {}), {"memory": {"candidate": chosen}})},
        )
        for name, chosen in ((WITHOUT, ""), (WITH, candidate.id))
    ]
    return Trial(
        Project.find(skills.memory.root), tasks, arms, budget, repeat, digest(skills.incumbent(candidate))
    )


async def review(skills: Skills, candidate: Candidate, options: Options) -> Candidate:
    """Has a candidate reviewed by a fresh session that has seen nothing of the author's."""
    prompt = render("memory/skill_review", candidate=candidate, diff=skills.diff(candidate))
    said = await ask_model("skill-review", prompt, SkillReview, options.get("project_dir"), options)
    skills.record_review(candidate, "model", said.sound, without_leaks(headline(said.reason, 400)))
    return skills.find(candidate.id)


async def run_trial(
    skills: Skills, candidate: Candidate, trial: Trial, on_attempt: Callable[[Attempt], None] = lambda _: None
) -> Candidate:
    """Records the result. A gain goes on to the review and, if the policy says so, to promotion."""
    incumbent, attempts = digest(skills.incumbent(candidate)), await trial.run(on_attempt)

    def passes(task: TrialTask, arm: str) -> int:
        return sum(each.passed for each in attempts if (each.task, each.arm) == (task.name, arm))

    scores = [
        Score(
            task=task.name,
            tries=trial.repeat,
            passed_without=passes(task, WITHOUT),
            passed_with=passes(task, WITH),
            used=any(each.used_candidate for each in attempts if each.task == task.name),
        )
        for task in trial.tasks
    ]
    # The ledger is committed, and a problem may quote a hidden check.
    dumped = [attempt.model_dump(exclude={"v", "problem"}) for attempt in attempts]
    record = TrialRecord(
        time=now(), candidate=candidate.id, incumbent=incumbent, scores=scores, attempts=dumped
    )
    skills.record_trial(record)
    trial.discard()
    candidate = skills.find(candidate.id)
    if record.verdict == "gain" and not candidate.last("review"):
        with suppress(RecifError):  # It then still lacks a review, and says so.
            candidate = await review(
                skills, candidate, cast(Options, {**trial.arms[0].options, **trial.budget})
            )
    may_write = not skills.memory.store.holds_back
    if skills.memory.settings.promote == "gain" and may_write and not skills.obstacles(candidate):
        return skills.promote(candidate.id, by="policy")
    return candidate
