"""Keeps lock files in step with manifests, outside the agent's sandbox."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace

from recif.core.events import SessionEnded
from recif.core.formats.manifests import LOCK_FILES
from recif.core.prompts import render
from recif.core.system.threads import in_thread
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.hooks import Module, Request, Work
from recif.workspace.listing import Listing
from recif.workspace.repository import Repository

_ASKS_FOR_SETUP = re.compile(r"(?im)^\W*RECIF: run setup\W*$")


def _is_lock(path: str) -> bool:
    return posixpath.basename(path) in LOCK_FILES


def _locks_behind(repository: Repository, base: str, commit: str) -> list[str]:
    """The nearest lock file above each manifest that changed."""
    locks = set()
    for change in repository.changes(base, commit):
        folder, name = posixpath.split(change.path)
        kinds = [lock for lock, (manifest, _) in LOCK_FILES.items() if manifest == name]
        if name == "go.mod":  # Go builds nothing without its lock file, which is always beside it.
            locks |= {posixpath.join(folder, "go.sum")} if change.status != "D" else set()
        elif kinds:
            places = Listing(repository, commit, folder).upwards()
            found = [
                posixpath.join(place.folder, lock) for place in places for lock in kinds if lock in place
            ]
            locks.update(found[:1])
    return sorted(locks)


async def _relock(agent: Agent, base: str, commit: str) -> tuple[str, str]:
    """The new commit, and the output of whatever failed."""
    trouble = ""
    for lock in await in_thread(_locks_behind, agent.run.repository, base, commit):
        folder, name = posixpath.split(lock)
        manifest, command = LOCK_FILES[name]
        ran = await agent.update_files(commit, command, folder, [lock, posixpath.join(folder, manifest)])
        commit, trouble = ran.commit, trouble + ("" if ran.passed else f"{ran.command}\n{ran.output}\n")
    return commit, trouble


class Dependencies(Module):
    """Regenerates lock files, and runs the set-up when an agent asks for it."""

    def __init__(self) -> None:
        self._trouble: dict[str, str] = {}
        """Why the lock files of each agent's latest work could not be regenerated."""

    async def on_brief(self, agent: Agent, request: Request) -> None:
        charter = agent.run.charter
        if request.step == "work" and charter.config.setup != "" and not charter.out:
            request.sections.append(render("dependencies"))

    async def on_session_end(self, agent: Agent, request: Request, ended: SessionEnded) -> Request | None:
        if request.schema or not _ASKS_FOR_SETUP.search(ended.result.reply):
            return None
        commit, trouble = await _relock(agent, agent.base, ended.commit)
        return replace(
            request, commit=commit, fresh_setup=True, feedback=render("setup_ran", trouble=trouble)
        )

    async def amend(self, agent: Agent, work: Work) -> Work:
        repository = agent.run.repository
        clashing = [path for path in work.conflicts if _is_lock(path)]
        if clashing:
            commit = await agent.derive(
                lambda: repository.restore(work.commit, work.base, clashing, "Take the accepted lock files")
            )
            work = replace(
                work, commit=commit, conflicts=tuple(path for path in work.conflicts if path not in clashing)
            )
        if work.due or (agent.children and work.commit == agent.head):
            return work
        commit, self._trouble[agent.path] = await _relock(agent, work.base, work.commit)
        return replace(work, commit=commit)

    async def judge(self, agent: Agent, work: Work) -> None:
        """Only now, since a lock file that fails the checks is the agent's to fix, not the user's."""
        if trouble := self._trouble.pop(agent.path, ""):
            agent.note(
                "warning",
                stored(
                    "The lock files of {agent} may be out of date: {trouble}",
                    agent=agent.path,
                    trouble=trouble[-300:],
                ),
            )
