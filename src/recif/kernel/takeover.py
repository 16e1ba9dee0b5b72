"""Has an agent wait while a person does its work, and go on from what they leave."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from recif.core.brief import Charter
from recif.core.events import Asked, Event, Noted, Rejected
from recif.core.formats.text import listing
from recif.core.latest_work import latest_work
from recif.core.translation import stored
from recif.kernel.agent import Agent
from recif.kernel.hooks import Work
from recif.workspace.pool import Pool
from recif.workspace.selection import SizeLimits

_NUMBERED = re.compile(r"(.+)-(\d+)(?:\.\d+)?(?::\w+)?")


def stop_key(takeover: Asked) -> str:
    """Names the record which says that the agent has stopped."""
    return f"{takeover.question}:stopped"


def folder_mark(run: str, takeover: Asked) -> str:
    """Names the claim on the person's folder."""
    return f"{run}/{takeover.question}"


def folder_ref(charter: Charter, takeover: Asked) -> str:
    return charter.ref(takeover.agent, takeover.question.rpartition(":")[2])


def _restart(agent: Agent, before: Sequence[Event]) -> None:
    """Takes the agent's state from the journal alone, since a resumed run skips the steps before this."""
    agent.counts = Counter()
    for event in before:
        path, _, step = event.key.partition(":")
        if path == agent.path and (numbered := _NUMBERED.fullmatch(step)):
            agent.counts[numbered[1]] = max(agent.counts[numbered[1]], int(numbered[2]))
    agent.attempt = 1 + sum(isinstance(event, Rejected) and event.agent == agent.path for event in before)
    agent.max_attempts = agent.attempt + agent.engine.config.max_attempts - 1
    agent.last_written, agent.shortfall = None, agent.shortfall if agent.children else ""


def _collect(agent: Agent, takeover: Asked) -> str:
    """Returns the commit of what is in the person's folder. Empty if that is gone."""
    engine, config = agent.engine, agent.engine.config
    mark = folder_mark(engine.charter.run, takeover)
    if lease := Pool(engine.repository).reclaim(lambda claim: claim.mark == mark):
        with lease:
            saved = lease.settle(
                f"[{agent.path}] By hand", SizeLimits(config.max_new_files, config.max_file_mb)
            )
            if saved and saved.left_out:
                names = listing([f"{path} ({why})" for path, why in saved.left_out.items()])
                text = stored(
                    "Left out of your work in {path}: {names}.", path=lease.worktree.path, names=names
                )
                engine.folder.post(Noted(agent=agent.path, kind="warning", text=text))
            lease.release()
    return engine.repository.resolve(folder_ref(engine.charter, takeover)) or ""


async def wait_for_person(agent: Agent, takeover: Asked) -> Work:
    """Returns what the person left, to be judged, or else the agent's own work, to go on with."""
    engine, agent.stopped_for = agent.engine, takeover
    (agent.parent or agent).queue.leave(agent)
    text = stored("A person took over the work of {agent}.", agent=agent.path)
    stopped = engine.journal.once(stop_key(takeover), Noted(agent=agent.path, kind="notice", text=text))
    before = list(takewhile(lambda event: event is not stopped, engine.journal.events))
    _restart(agent, before)
    own = latest_work(engine.charter, agent.path, before)
    answer = await agent.wait_for(takeover)
    left = await agent.derive(lambda: _collect(agent, takeover))
    if answer.approved and left:
        agent.ref = folder_ref(engine.charter, takeover)
        return Work(own.base, left, conflicts=tuple(own.conflicts))
    commit = agent.head if own.commit == agent.base else own.commit
    return Work(own.base, commit, feedback=answer.text or None, due=True)
