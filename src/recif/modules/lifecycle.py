"""Checks a run before it spends, and keeps a reserve for its end."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from recif.core.brief import Charter
from recif.core.config.roles import DUTIES, REVIEWER, WORKER
from recif.core.errors import PreflightError, suggestion
from recif.core.events import RunEnded
from recif.core.formats import globs
from recif.core.formats.text import unaccented
from recif.core.plan import Task, walk
from recif.core.system.places import MEMORY
from recif.core.translation import stored
from recif.kernel.hooks import Module
from recif.kernel.run import Run

Unmet = Iterator[tuple[str, str]]
"""Each problem with its fix."""
_ADJOURNING_SHARE = 0.01
_GOAL = "(goal|task|objective|objectif|but|tache|texte?)"
_BLANK = re.compile(
    r"to ?do|tbd|x{3,}|lorem ipsum( dolor sit amet)?|a (faire|completer|definir|remplir|preciser|venir)"
    rf"|((describe|enter|insert|write|decri\w+|ecri\w+|indique\w*|insere\w*|saisi\w+) )?(ici )?"
    rf"((your|votre|ton|ta) {_GOAL}( here| ici)?|(l )?{_GOAL} (goes here|here|ici|a completer|a definir))"
)


def _tasks(charter: Charter) -> list[Task]:
    return list(walk(charter.brief.plan.tasks)) if charter.brief.plan else []


def _team(charter: Charter, _: Path) -> Unmet:
    config, plan = charter.config, charter.brief.plan
    known = {*config.roles, *DUTIES, *(each.name for each in (plan.specialists if plan else []))}
    if charter.team and not config.roles:
        yield (
            stored("The team {team} has no roles.", team=charter.team.name),
            stored("Add one as agents/NAME.md."),
        )
    for duty, holder in config.staff.items():
        if holder not in config.roles:
            yield (
                stored("'staff.{duty}' is '{holder}', which is not a role.", duty=duty, holder=holder),
                suggestion(holder, config.roles),
            )
    for task in _tasks(charter):
        if charter.team and task.role and task.role not in known:
            yield (
                stored(
                    "Task '{task}' is for '{role}', who is not in the team.", task=task.name, role=task.role
                ),
                suggestion(task.role, known),
            )
        if task.owns and all(
            globs.matches(config.protect, pattern.strip("/").replace("**", "*")) for pattern in task.owns
        ):
            yield (
                stored("All that task '{task}' owns is protected.", task=task.name),
                stored("Give it paths that it may change."),
            )


def _is_placeholder(goal: str) -> bool:
    """Tells whether a goal is empty, or is only the blank of a form or an example, in English or French."""
    return not any(map(str.isalnum, goal)) or bool(
        _BLANK.fullmatch(" ".join(re.findall(r"\w+", unaccented(goal))))
    )


def _goal(charter: Charter, _: Path) -> Unmet:
    config = charter.config
    for goal in (charter.brief.goal, *(task.goal for task in _tasks(charter))):
        if _is_placeholder(goal):
            yield (
                stored("{goal} does not say what is wanted.", goal=f"{goal!r:.40}"),
                stored("Describe the result in a sentence."),
            )
    if config.threshold == 0 and config.quality != "standard" and not charter.brief.checks:
        yield (
            stored("With no check and a threshold of 0, anything would succeed."),
            stored("Add a --check, or raise `threshold`."),
        )
    if {"*", "**", "**/*", "."} & set(config.protect) and not any(
        each.startswith("!") for each in config.protect
    ):
        yield (
            stored("Every path is protected, so there can be no deliverable."),
            stored("Protect only what must not change."),
        )


def _roles(charter: Charter, _: Path) -> Unmet:
    config = charter.config
    if not config.role(WORKER).writes:
        yield stored("The default worker may not write."), stored("Name a role that may as `staff.worker`.")
    if config.role(REVIEWER).writes:
        yield stored("The reviewer is allowed to write."), stored("Remove `writes` from its role.")
    for task in _tasks(charter):
        if task.owns and not config.role(task.role).writes:
            yield (
                stored(
                    "Task '{task}' owns files, and '{role}' may not write.", task=task.name, role=task.role
                ),
                stored("Give it to another role."),
            )
    for name, role in config.roles.items():
        for other in sorted(set(role.hands_to) - set(config.roles)):
            yield (
                stored(
                    "The role '{name}' hands its work to '{other}', which is not a role.",
                    name=name,
                    other=other,
                ),
                suggestion(other, config.roles),
            )


def _context(charter: Charter, project: Path) -> Unmet:
    skills = {skill.name for skill in charter.team.skills} if charter.team else set()
    for name, role in charter.config.roles.items():
        for skill in sorted(set(role.skills) - skills):
            yield (
                stored(
                    "The role '{name}' needs the skill '{skill}', which is missing.", name=name, skill=skill
                ),
                stored("Add skills/{skill}/SKILL.md to the team.", skill=skill),
            )
    memory = project / MEMORY
    if os.path.lexists(memory) and not (memory.is_dir() and os.access(memory, os.R_OK | os.X_OK)):
        yield (
            stored("The project's memory, {memory}, cannot be read as a folder.", memory=memory),
            stored("Fix it or move it away."),
        )


def _settings(charter: Charter, _: Path) -> Unmet:
    config = charter.config
    if (
        config.topology in ("pipeline", "parallel", "orchestrator")
        and min(config.max_agents, config.max_depth) < 2
    ):
        problem = stored(
            "The {topology} topology needs a coordinator and a team, and the limits allow one agent.",
            topology=config.topology,
        )
        yield problem, stored("Raise --max-agents and --max-depth, or leave --topology out.")
    if config.circuit.fallback == "escalate" and "escalation" not in config.modules.conflicts:
        yield (
            stored("Failures are to be escalated, and there is no way to escalate."),
            stored('Add "escalation" to `modules.conflicts`.'),
        )
    if config.topology == "pipeline" and config.quality != "standard" and config.threshold == 0:
        yield (
            stored("With a threshold of 0, a pipeline's gates give no feedback."),
            stored("Raise `threshold`."),
        )


_CONDITIONS = {
    stored("Pre-flight check of the team failed."): _team,
    stored("Pre-flight check of the goal failed."): _goal,
    stored("Pre-flight check of the roles failed."): _roles,
    stored("Pre-flight check of the context failed."): _context,
    stored("Pre-flight check of the settings failed."): _settings,
}


def preflight(charter: Charter, project: Path) -> None:
    """Raises `PreflightError` for the first condition that the run does not meet."""
    for failure, unmet in _CONDITIONS.items():
        for problem, fix in unmet(charter, project):
            raise PreflightError(f"{failure} {problem}", fix)


class Lifecycle(Module):
    """Keeps a little of the budget back, so that a run that used it all can still adjourn."""

    _give_back: Callable[[], None] | None = None

    async def on_run_start(self, run: Run) -> None:
        self._give_back = run.keep_back(_ADJOURNING_SHARE)

    async def on_run_end(self, run: Run, ended: RunEnded) -> None:
        if self._give_back:
            self._give_back()
