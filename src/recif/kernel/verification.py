"""Decides whether a commit is fit to deliver: its paths, then its checks, then each module's verdict."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from recif.core.events import CheckRan, Judged
from recif.core.formats import globs
from recif.core.formats.manifests import declares_dependencies
from recif.core.plan import walk
from recif.core.prompts import render
from recif.core.system.places import OWN_FOLDER
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.hooks import Work
from recif.kernel.signals import NoReply
from recif.workspace.commands import named_files
from recif.workspace.repository import Change

UNJUDGED = "no verdict"
"""Stands for a judge that gave none. That is no pass, but more work would not help."""
_MARKER = re.compile(r"(?m)^(<{7}|>{7}) [0-9a-f]{40}")


def _names(agents: Sequence[Agent], path: str) -> bool:
    checks = {check for agent in agents for check in agent.checks if check.origin != "model"}
    return any(
        fnmatchcase(path, name) or path == name
        for check in checks
        for name in named_files(check.command, check.folder)
    )


def _is_named_by_a_check(agent: Agent, change: Change) -> bool:
    engine, lineage = agent.engine, list(agent.lineage())
    if change.status == "A":
        return False
    granted = [pattern for each in lineage if each.brief.from_user for pattern in each.brief.owns]
    if agent.brief.from_user and agent.brief.plan:
        granted += [pattern for task in walk(agent.brief.plan.tasks) for pattern in task.owns]
    if globs.owned(granted, change.path):
        return False
    if _names(lineage, change.path):
        return True
    return (
        _names(list(engine.agents.values()), change.path)
        and engine.repository.read(engine.charter.base, change.path) is not None
    )


def _out_of_scope(agent: Agent, change: Change) -> str | None:
    path = change.path
    if path.lower().partition("/")[0] == OWN_FOLDER or globs.matches(agent.engine.config.protect, path):
        return "it is protected"
    if _is_named_by_a_check(agent, change):
        return "it is protected, because a check names it"
    for each in agent.lineage():
        if each.brief.owns and not globs.owned(each.brief.owns, path) and not declares_dependencies(path):
            return f"it is outside what {each.path} owns ({', '.join(each.brief.owns)})"
    return None


def _inspect(agent: Agent, work: Work) -> Judged:
    repository = agent.engine.repository
    verdict = Judged(agent=agent.path, judge="scope", commit=work.commit, passed=False)
    marked = [path for path in work.conflicts if _MARKER.search(repository.read(work.commit, path) or "")]
    if marked:
        feedback = stored("Conflict markers remain in: {files}", files=", ".join(marked))
        return verdict.model_copy(update={"judge": "conflict", "feedback": feedback})
    changes = repository.changes(work.base, work.commit)
    if agent.children:  # What they changed was judged under their own briefs.
        own = {change.path for change in repository.changes(agent.head, work.commit)}
        changes = [change for change in changes if change.path in own]
    elif not changes and work.base == agent.base and _must_change_something(agent):
        return verdict.model_copy(
            update={"feedback": stored("No file was changed, so there is nothing to deliver.")}
        )
    allowed = work.base
    if (start := agent.engine.charter.head_start) and start.accepted and work.base == agent.base:
        allowed = start.accepted  # A person may have changed what an agent may not.
        changes = [
            each for each in repository.changes(allowed, work.commit) if each.path not in start.conflicts
        ]
    if trespasses := {change.path: why for change in changes if (why := _out_of_scope(agent, change))}:
        restored = repository.restore(
            work.commit, allowed, list(trespasses), f"[{agent.path}] Undo what is out of scope"
        )
        return verdict.model_copy(
            update={"feedback": render("trespass", paths=trespasses), "restart_from": restored}
        )
    return verdict.model_copy(update={"passed": True})


def _must_change_something(agent: Agent) -> bool:
    """A task may find its work already done, but then a check of its own has to say so."""
    writes = bool(agent.role().writes) and not agent.engine.charter.is_round
    return writes and not (agent.parent and agent.brief.checks)


def failures(results: Sequence[CheckRan]) -> str:
    failed = [result for result in results if not result.passed]
    return render("failed_checks", failed=failed) if failed else ""


async def verify(agent: Agent, work: Work) -> Judged:
    """The first verdict against the work, or else the last for it."""
    key = agent.next_key("scope")
    verdict = await agent.engine.journal.step(key, Judged, lambda: in_thread(_inspect, agent, work))
    if not verdict.passed:
        return verdict
    results: list[CheckRan] = []
    for quick in (True, False):
        results += await agent.check([each for each in agent.all_checks if each.quick == quick], work.commit)
        if feedback := failures(results):
            return agent.verdict("checks", work.commit, False, feedback)
    work = replace(work, conflicts=(), checks=tuple(results))
    for module in agent.engine.modules:
        try:
            verdict = await module.judge(agent, work) or verdict
        except NoReply as silence:
            verdict = agent.verdict(UNJUDGED, work.commit, False, silence.reason)
        if not verdict.passed:
            break
    return verdict
