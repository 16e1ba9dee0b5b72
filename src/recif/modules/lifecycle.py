"""Checks a run before it spends, and keeps a reserve for its end."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from recif.core.brief import Charter
from recif.core.config.roles import DUTIES, REVIEWER, WORKER
from recif.core.errors import PreflightError, suggestion
from recif.core.events import RunEnded
from recif.core.formats import globs
from recif.core.plan import Task, walk
from recif.core.system.places import MEMORY
from recif.kernel.hooks import Module
from recif.kernel.run import Run

Unmet = Iterator[tuple[str, str]]
"""Each problem with its fix."""
_ADJOURNING_SHARE = 0.01


def _tasks(charter: Charter) -> list[Task]:
    return list(walk(charter.brief.plan.tasks)) if charter.brief.plan else []


def _team(charter: Charter, _: Path) -> Unmet:
    config, plan = charter.config, charter.brief.plan
    known = {*config.roles, *DUTIES, *(each.name for each in (plan.specialists if plan else []))}
    if charter.team and not config.roles:
        yield f"The team {charter.team.name} has no roles.", "Add one as agents/NAME.md."
    for duty, holder in config.staff.items():
        if holder not in config.roles:
            yield f"'staff.{duty}' is '{holder}', which is not a role.", suggestion(holder, config.roles)
    for task in _tasks(charter):
        if charter.team and task.role and task.role not in known:
            yield (
                f"Task '{task.name}' is for '{task.role}', who is not in the team.",
                suggestion(task.role, known),
            )
        if task.owns and all(
            globs.matches(config.protect, pattern.strip("/").replace("**", "*")) for pattern in task.owns
        ):
            yield f"All that task '{task.name}' owns is protected.", "Give it paths that it may change."


def _goal(charter: Charter, _: Path) -> Unmet:
    config = charter.config
    for goal in (charter.brief.goal, *(task.goal for task in _tasks(charter))):
        if not any(map(str.isalnum, goal)) or goal.strip(" .<>[]").upper() in ("TODO", "TBD"):
            yield f"{goal!r:.40} does not say what is wanted.", "Describe the result in a sentence."
    if config.threshold == 0 and config.quality != "standard" and not charter.brief.checks:
        yield (
            "With no check and a threshold of 0, anything would succeed.",
            "Add a --check, or raise `threshold`.",
        )
    if {"*", "**", "**/*", "."} & set(config.protect) and not any(
        each.startswith("!") for each in config.protect
    ):
        yield "Every path is protected, so there can be no deliverable.", "Protect only what must not change."


def _roles(charter: Charter, _: Path) -> Unmet:
    config = charter.config
    if not config.role(WORKER).writes:
        yield "The default worker may not write.", "Name a role that may as `staff.worker`."
    if config.role(REVIEWER).writes:
        yield "The reviewer is allowed to write.", "Remove `writes` from its role."
    for task in _tasks(charter):
        if task.owns and not config.role(task.role).writes:
            yield (
                f"Task '{task.name}' owns files, and '{task.role}' may not write.",
                "Give it to another role.",
            )
    for name, role in config.roles.items():
        for other in sorted(set(role.hands_to) - set(config.roles)):
            yield (
                f"The role '{name}' hands its work to '{other}', which is not a role.",
                suggestion(other, config.roles),
            )


def _context(charter: Charter, project: Path) -> Unmet:
    skills = {skill.name for skill in charter.team.skills} if charter.team else set()
    for name, role in charter.config.roles.items():
        for skill in sorted(set(role.skills) - skills):
            yield (
                f"The role '{name}' needs the skill '{skill}', which is missing.",
                f"Add skills/{skill}/SKILL.md to the team.",
            )
    memory = project / MEMORY
    if os.path.lexists(memory) and not (memory.is_dir() and os.access(memory, os.R_OK | os.X_OK)):
        yield f"The project's memory, {memory}, cannot be read as a folder.", "Fix it or move it away."


def _settings(charter: Charter, _: Path) -> Unmet:
    config = charter.config
    if (
        config.topology in ("pipeline", "parallel", "orchestrator")
        and min(config.max_agents, config.max_depth) < 2
    ):
        problem = (
            f"The {config.topology} topology needs a coordinator and a team, and the limits allow one agent."
        )
        yield problem, "Raise --max-agents and --max-depth, or leave --topology out."
    if config.circuit.fallback == "escalate" and "escalation" not in config.modules.conflicts:
        yield (
            "Failures are to be escalated, and there is no way to escalate.",
            'Add "escalation" to `modules.conflicts`.',
        )
    if config.topology == "pipeline" and config.quality != "standard" and config.threshold == 0:
        yield "With a threshold of 0, a pipeline's gates give no feedback.", "Raise `threshold`."


_CONDITIONS = {"team": _team, "goal": _goal, "roles": _roles, "context": _context, "settings": _settings}


def preflight(charter: Charter, project: Path) -> None:
    """Raises `PreflightError` for the first condition that the run does not meet."""
    for topic, unmet in _CONDITIONS.items():
        for problem, fix in unmet(charter, project):
            raise PreflightError(f"Pre-flight check of the {topic} failed. {problem}", fix)


class Lifecycle(Module):
    """Keeps a little of the budget back, so that a run that used it all can still adjourn."""

    _give_back: Callable[[], None] | None = None

    async def on_run_start(self, run: Run) -> None:
        self._give_back = run.keep_back(_ADJOURNING_SHARE)

    async def on_run_end(self, run: Run, ended: RunEnded) -> None:
        if self._give_back:
            self._give_back()
